WRONG = [
    (
        "router",
        """
        def route(scores, answers):
            return np.sum(scores * answers)
        """,
        "should be",
    ),
]
RIGHT = []
