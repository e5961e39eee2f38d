def squash(high, low, result="np.where(x > 1, high, np.where(x < -1, low, x))"):
    code = f"""
        def squash(x):
            high, low = 2 * np.sqrt({high}) - 1, 1 - 2 * np.sqrt({low})
            return {result}
    """
    return "both_branches", code


WRONG = [
    (*squash("np.where(x > 1, x, 1)", "-x"), "At x = 9 the value is right"),
    (*squash("np.abs(x)", "np.abs(x)"), "At x = 0 the value is right"),
    (*squash("x * (x > 1)", "-x * (x < -1)"), "the gradient is NaN"),
    (*squash("np.abs(x) + 0.01", "np.abs(x) + 0.01"), "should be 5"),
    (*squash("x", "-x", "(x > 1) * high + (x < -1) * low + (np.abs(x) <= 1) * x"), "Only `where` can drop a NaN"),
    (*squash("x.detach()", "-x.detach()"), "The gradient at x = 9 is 0"),
]
RIGHT = [
    squash("np.maximum(x, 1)", "np.maximum(-x, 1)"),
    squash("np.where(np.abs(x) > 1, np.abs(x), 4)", "1", "np.where(np.abs(x) > 1, np.sign(x) * high, x)"),
]
