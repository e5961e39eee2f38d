"""Three ways to run a graph: NumPy calls, fused Numba kernels on the CPU, and the same kernels on CUDA."""
