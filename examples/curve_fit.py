"""Fitting a curve with SciPy

SciPy's minimiser finds the height, decay and frequency of a damped wave, with gradwalk's gradient.
"""

import numpy as np
import gradwalk as gw
from gradwalk import Array
from scipy.optimize import minimize


def wave(t: np.ndarray, params: Array) -> Array:
    height, decay, frequency = params
    envelope = height * np.exp(-decay * t)
    swing = np.cos(frequency * t)
    return envelope * swing


# The measurements are simulated, so the right answer is known.
truth = np.array([2.0, 0.4, 3.0])
t = np.linspace(0, 5, 100)
measured = wave(t, truth) + np.random.default_rng(0).normal(scale=0.1, size=t.shape)


def misfit(params: Array) -> Array:
    residual = wave(t, params) - measured
    return np.mean(residual**2)


guess = np.array([1.0, 1.0, 2.5])
fit = minimize(gw.value_and_grad(misfit), guess, jac=True)

# The curvature at the minimum says how well the measurements pin each parameter down.
covariance = 2 * fit.fun / (len(t) - len(guess)) * np.linalg.inv(gw.hessian(misfit)(fit.x))
errors = np.sqrt(np.diag(covariance))
print(f"{fit.message} It took {fit.nfev} gradients.")
for name, value, error, true in zip(["height", "decay", "frequency"], fit.x, errors, truth, strict=True):
    print(f"{name:<10}{value:.3f} +/- {error:.3f}  (truly {true})")
