def scaled_backward(attempt, shrink="scale /= 2"):
    code = f"""
        def scaled_backward(model, w, scale):
            while True:
                {attempt}
                if np.isfinite(w.grad).all():
                    return scale
                {shrink}
    """
    return "scaling", code


def assign_back(dense, sparse):
    code = f"""
        def assign_back(master, w, scale):
            g = w.grad
            master.grad = {sparse} if isinstance(g, gw.SparseGrad) else {dense}
    """
    return "assigning", code


DENSE = "g.astype(np.float32) / scale"
WRONG = [
    (*scaled_backward("(model(w) * scale).backward()"), "Is an inf left"),
    (*scaled_backward("model(w).backward(); w.grad = w.grad * scale"), "underflowed to 0"),
    (*scaled_backward("w.grad = None; (model(w) * scale).backward()", "scale /= 16"), "which is not right"),
    (
        "scaling",
        "def scaled_backward(model, w, scale):\n    (model(w) * scale).backward()\n    return scale",
        "overflowed",
    ),
    (*assign_back("(g / scale).astype(np.float32)", "None"), "division ran in float16"),
    (*assign_back("g.astype(np.float32)", "None"), "still scaled"),
    (*assign_back(DENSE, "g.to_dense().astype(np.float32) / scale"), "must stay sparse"),
    (*assign_back("...", "..."), "to fill in"),
    (*assign_back(DENSE, "g / scale"), "dtype"),
]
RIGHT = [
    scaled_backward("model(w).backward(np.float16(scale))", "scale, w.grad = scale // 2, None"),
    assign_back("g.numpy() / np.float32(scale)", "gw.SparseGrad(g.indices, np.float32(g.values), g.shape) / scale"),
]
