"""Integers cut the walk

Why a router that uses argmax never learns, and what a cast does to a gradient.
"""

from types import ModuleType

import numpy as np
import gradwalk as gw
from gradwalk import Array

lesson = gw.Lesson(__doc__)
scores, answers = np.array([0.6, 0.4]), np.array([1.0, 4.0])
target = 3.5


def routed(scores: Array, answers: Array) -> Array:
    winner = np.argmax(scores)
    return (answers[winner] - target) ** 2


lesson.page("A router")
lesson.say(f"""
    Two experts answer {lesson.brief(answers)}, and the target is {target}. A router gives them the scores
    {lesson.brief(scores)}. `np.argmax` returns the position of the best score, and only that expert is heard.
""")
lesson.code(routed)
walk = gw.walk(routed, scores, answers)
lesson.predict(
    "Which of the two inputs gets a gradient?",
    " and ".join(name for name in ("scores", "answers") if walk.find(name).grad is not None),
    "A small nudge to a score leaves the winner as it is, so the loss does not move.",
    choices=["scores", "answers", "scores and answers"],
)
lesson.show(routed, scores, answers, caption="argmax cuts the walk before it reaches scores")


@lesson.task(
    "Revive the router",
    "Change `route` so that the scores get a gradient.",
    start="""
        def route(scores, answers):
            return answers[np.argmax(scores)]
    """,
    hints=["Which function turns scores into weights that add up to 1?", "Multiply the answers by gw.softmax(scores)."],
    solution="""
        def route(scores, answers):
            return np.sum(gw.softmax(scores) * answers)
    """,
    explanation="Weights are floats, so a nudge to a score moves the result.",
)
def router(work: ModuleType) -> None:
    walk = lesson.show(work.route, scores, answers, caption="Your router")
    assert walk.find("scores").grad is not None, walk.why("scores")
    weights = np.exp(scores) / np.exp(scores).sum()
    lesson.expect("route's result", work.route(scores, answers), weights @ answers)
