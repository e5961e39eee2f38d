import json
import math
import subprocess
import sys

from helpers import gradwalk

from gradwalk import lessons


def test_the_lesson_prints_its_story_with_the_right_numbers():
    story = subprocess.run([sys.executable, lessons.path("integers")], capture_output=True, text=True, check=True)
    first = 1 / (1 + math.exp(-0.2))
    slope = 2 * (first + 4 * (1 - first) - 3.5) * -3 * first * (1 - first)
    assert "scores.grad  = None" in story.stdout
    assert f"scores.grad  = [ {slope:.3f} {-slope:.3f}]" in story.stdout
    assert story.stderr == ""


def test_the_lesson_shows_its_finding_and_its_repair_clears_it():
    faulty, repaired = (json.loads(gradwalk("explain", "integers", "--json", "--call", n).stdout) for n in (1, 2))
    assert [finding["title"] for finding in faulty["findings"]] == ["scores gets no gradient"]
    assert repaired["findings"] == []


def test_lessons_are_listed():
    assert "integers    Integers cut the walk" in gradwalk("lessons").stdout
