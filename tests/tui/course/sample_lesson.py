"""Squares [bold]and[/] cubes

A small lesson with one of everything.
"""

import gradwalk as gw

lesson = gw.Lesson(__doc__)


def square(x):
    doubled = 2 * x
    loss = doubled**2
    return loss


lesson.page("First [red]page")
lesson.say("Call `square` with [bold]care[/bold] and \x1b[31m no colour.")
lesson.code(square)
lesson.predict("Which way does the loss go?", "up", "It is a parabola.", choices=["down", "up", "nowhere"])
lesson.say("After the choice.")
lesson.show(square, 3.0, caption="The square")

lesson.page("Second page")
lesson.predict("What is the slope at 3?", 24, "It is 8x.")
lesson.draw("frame   one", "frame   two")

lesson.page("Long page")
for number in range(30):
    lesson.say(f"Paragraph {number}.")
lesson.predict("Still there?", "yes", "Good.", choices=["yes", "no"])
for number in range(30):
    lesson.say(f"Afterword {number}.")


@lesson.task(
    "Cube it",
    "Make `cube` return the third power.",
    start="def cube(x):\n    return x",
    hints=["How many factors?", "Use two stars."],
    solution="def cube(x):\n    return x**3",
    explanation="Three factors make a cube.",
)
def cubing(work):
    lesson.show(work.cube, 2.0, caption="Your cube")
    lesson.expect("cube(2)", work.cube(2.0), 8.0)
    lesson.say("The check applauds.")


@lesson.task(
    "Halve it", "Return half.", start="def half(x):\n    return ...", solution="def half(x):\n    return x / 2"
)
def halving(work):
    lesson.expect("half(5)", work.half(5.0), 2.5)
