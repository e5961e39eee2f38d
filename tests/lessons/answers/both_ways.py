COLUMNS, ROWS = "np.array([forward(one) for one in np.eye(inputs)])", "np.array([*map(reverse, np.eye(outputs))])"


def jacobian(result):
    return "modes", f"def jacobian(forward, reverse, inputs, outputs):\n    return {result}"


def hessian_times(result):
    return "hessian_product", f"def hessian_times(f, w, v):\n    return {result}"


WRONG = [
    (*jacobian(f"{COLUMNS}.T"), "ran 6 passes"),
    (*jacobian(f"{COLUMNS} if inputs < outputs else {ROWS}"), "a column, not a row"),
    (*jacobian(f"{COLUMNS}.T if inputs > outputs else {ROWS}"), "ran 7 passes"),
    (*hessian_times("gw.jvp(f, (w,), (v,))[1]"), "how fast the loss changes"),
    (*hessian_times("gw.jvp(gw.grad(f), (w,), (v,))[0]"), "That is the gradient"),
    (*hessian_times("gw.jvp(gw.grad(f), (w,), (v,))"), "a tuple"),
    (*hessian_times("(gw.grad(f)(w + 1e-5 * v) - gw.grad(f)(w - 1e-5 * v)) / 2e-5"), "not exact"),
    (*hessian_times("gw.jacobian(gw.grad(f))(w) @ v"), "Two are enough"),
]
RIGHT = [
    jacobian(f"{COLUMNS}.T if inputs <= outputs else {ROWS}"),
    hessian_times("gw.grad(lambda w: gw.grad(f)(w) @ v)(w)"),
    hessian_times("gw.vjp(gw.grad(f), w)[1](v)[0]"),
    hessian_times("gw.grad(lambda w: gw.jvp(f, (w,), (v,))[1])(w)"),
]
