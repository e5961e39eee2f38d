def train(update, before="pass", after="pass"):
    code = f"""
        def train(compute_loss, variables, learning_rate, steps):
            for _ in range(steps):
                for v in variables:
                    {before}
                compute_loss().backward()
                with gw.no_grad():
                    for v in variables:
                        {update}
                        {after}
    """
    return "loop", code


WRONG = [
    (*train("v = v - learning_rate * v.grad"), "never changed"),
    (*train("v += learning_rate * v.grad"), "uphill"),
    (*train("v -= learning_rate * v.grad"), "the sum of two gradients"),
    (*train("v -= v.grad", after="v.grad = None"), "not scaled"),
    (*train("v -= 0.1 * v.grad", after="v.grad = None"), "result of 5 steps"),
    ("learn", "LEARNING_RATE = 0.01", "too slowly"),
    ("learn", "LEARNING_RATE = 0.5", "overshoot"),
    ("learn", "LEARNING_RATE = 100", "overshoot"),
    ("learn", "LEARNING_RATE = -0.1", "must be positive"),
]
RIGHT = [
    train("v -= learning_rate * v.grad", before="v.grad = None"),
    train("v += -learning_rate * v.grad", after="v.grad = 0 * v.grad"),
    ("learn", "LEARNING_RATE = 0.1"),
]
