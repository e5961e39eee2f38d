"""Three ways to run a graph: NumPy calls, Numba kernels on the CPU, and the same loops on CUDA.

The compiler is a row of small passes: simplify.py, lowering.py, and schedule.py, which finds the turns of loops and
fuses each kind of turn. Then plan.py in cpu/ or cuda/ makes kernels of the result. docs/backends.md lists them all.
"""
