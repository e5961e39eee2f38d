def rule(shares):
    return "rule", f"def matmul_pullback(saved, g):\n    a, b = saved\n    return {shares}"


def whole(grad_w1, grad_w2="h.T @ (2 * y)"):
    code = f"""
        def gradients(w1, w2, x):
            z = x @ w1
            h = np.tanh(z)
            y = h @ w2
            grad_h = 2 * y @ w2.T
            return {grad_w1}, {grad_w2}
    """
    return "whole", code


WRONG = [
    (*rule("g @ b, a @ g"), "need transposing"),
    (*rule("g @ b.T, g @ a.T"), "The order matters"),
    (*rule("g @ b.T, g.T @ a"), "the transpose of the right share"),
    (*rule("g * b, g * a"), "several paths"),
    (*rule("g @ a.T, b.T @ g"), "the other input"),
    (*rule("gw.vjp(np.matmul, a, b)[1](g)"), "without `gw`"),
    (*whole("x.T @ grad_h"), "tanh is missing"),
    (*whole("x.T @ (grad_h * (1 - z**2))"), "its result `h`"),
    (*whole("x.T @ (grad_h * (1 - h**2))", "h.T @ y"), "half"),
]
RIGHT = [
    rule("np.einsum('ij,pj->ip', g, b), (g.T @ a).T"),
    whole("sum(np.outer(row, g) for row, g in zip(x, grad_h / np.cosh(z) ** 2))"),
]
