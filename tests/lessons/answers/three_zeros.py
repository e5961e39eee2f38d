CASES = [
    "(x - 2.5) ** 2",
    "3.0 * np.sign(x)",
    "3.0 * (x > 0)",
    "gw.relu(1 - x)",
    "0.5 * np.floor(x).astype(int)",
    "gw.relu(np.ceil(x))",
]


def kinds(words, order=list):
    return "six_zeros", f"KINDS = {dict(order(list(zip(CASES, words.split(), strict=True))))}"


def binary(result):
    return "straight_through", f"def binary(w):\n    return {result}"


WRONG = [
    (*kinds("computed symbolic none computed symbolic symbolic"), "The dtype decides"),
    (*kinds("computed none none computed none none"), "The dtype decides"),
    (*kinds("computed symbolic none symbolic none symbolic"), "due to an op, or to this x"),
    (*kinds("computed symbolic none computed none zero"), "one of"),
    (*binary("w + gw.stop_gradient(np.sign(w) - w)"), "also outside"),
    (*binary("np.clip(w, -1, 1)"), "smooth function's value"),
    (*binary("np.sign(np.clip(w, -1, 1))"), "No gradient gets through"),
]
RIGHT = [
    kinds("computed symbolic none computed none symbolic", reversed),
    binary("np.sign(w) + (w - gw.stop_gradient(w)) * (np.abs(w) < 1)"),
    (
        "straight_through",
        """
        binary = gw.custom_vjp(np.sign)
        binary.defvjp(lambda w: (np.sign(w), w), lambda w, upstream: upstream * (np.abs(w) <= 1))
        """,
    ),
]
