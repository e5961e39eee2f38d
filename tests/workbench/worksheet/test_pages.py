"""A sheet prints well, and gives no answer away."""

import math
import re

import numpy as np
import pypdf
import pytest
from sheets import text_of, worksheet

import gradwalk as gw
from gradwalk.worksheet.document import Heading, documents
from gradwalk.worksheet.problem import problem_of


def written(folder, *walks, title="Title", seed="0"):
    """The path of each walk's sheet and key."""
    files = documents(list(map(problem_of, walks)), Heading(title, "source.py", seed))
    paths = [folder / f"{number}.pdf" for number in range(len(files))]
    for path, contents in zip(paths, files, strict=True):
        path.write_bytes(contents)
    return paths


def texts(page):
    """Each piece of text on a page, with its place and its size in points."""
    found = []

    def note(text, page_matrix, text_matrix, font, size):
        a, b, _, _, x, y = pypdf.mult(text_matrix, page_matrix)
        found.extend([(text.strip(), x, y, size * math.hypot(a, b))] if text.strip() else [])

    page.extract_text(visitor_text=note)
    return found


def boxes(page):
    """The corners of every path on a page."""
    return [tuple(map(float, x)) for x, operator in page.get_contents().operations if operator in (b"re", b"m", b"l")]


def network(W1, b1, W2):
    hidden_activations = np.tanh(np.arange(8.0).reshape(2, 4) @ W1 + b1)
    return gw.cross_entropy((hidden_activations + hidden_activations**2) @ W2, np.array([0, 9]))


def test_pages_are_a4_fit_letter_and_have_black_legible_text(tmp_path):
    rng = np.random.default_rng(0)
    sheet, key = written(tmp_path, gw.walk(network, *(rng.normal(size=x) for x in [(4, 3), 3, (3, 10)])))
    sheets, keys = (pypdf.PdfReader(path).pages for path in (sheet, key))
    assert len(sheets) > 2 and "Name:" in text_of(sheet) and "Variant 1" in text_of(sheet)
    for page in *sheets, *keys:
        assert (round(page.mediabox.width), round(page.mediabox.height)) == (595, 842)
        assert all(36 < x < 559 and 55 < y < 787 and size >= 7.9 for _, x, y, size in texts(page))
        colours = [x for x, operator in page.get_contents().operations if operator in (b"rg", b"RG")]
        assert {float(part) for colour in colours for part in colour} == {0, 1}
    assert all(set(boxes(filled)) <= set(boxes(blank)) for blank, filled in zip(sheets, keys, strict=False))


def test_a_sheet_holds_no_number_but_those_given(tmp_path):
    sheet, key = written(tmp_path, gw.walk(lambda x, y: (x * y + x) * y, 17.0, 23.0))
    answers = {"391", "408", "9384", "552", "799"}
    assert answers <= set(re.findall(r"\d+", text_of(key)))
    assert set(re.findall(r"\d+", text_of(sheet))) == {"17", "23", "1", "2"}  # The last two number its parts.
    about = pypdf.PdfReader(sheet).metadata
    assert (about.title, set(about)) == ("Title: Variant 1", {"/Title", "/Producer", "/Checksum"})


def test_a_pruned_node_looks_like_a_live_one(tmp_path):
    def loss_with(op):
        return lambda x, y: op(x * y) * y + y

    live, _, flat, _ = written(tmp_path, *(gw.walk(loss_with(op), 1.5, 3.0) for op in (np.cosh, np.ceil)))
    task = r" You may need .* places\."
    assert re.sub(task, "", text_of(live)).replace("cosh", "ceil") == text_of(flat).replace("Variant 2", "Variant 1")
    assert [len(boxes(x)) for x in pypdf.PdfReader(live).pages] == [len(boxes(x)) for x in pypdf.PdfReader(flat).pages]


def test_a_value_that_left_the_graph_is_not_shown_as_a_constant(tmp_path):
    def wavy(x):
        sine = math.sin(x)
        return sine * x

    sheet, key = map(text_of, written(tmp_path, gw.walk(wavy, 0.5)))
    assert "sine = math.sin(x)" in sheet and "0.479" not in sheet and "Constants" not in sheet
    assert "0.479" in key and "not those of the mathematics" in key


def test_names_and_titles_stay_text(tmp_path):
    name, title = '<b>&amp;"\\N]', "<table> \\G {x} & </font>"
    with gw.record():
        loss = gw.tensor(2.0, requires_grad=True, name=name) ** 2
    text = text_of(written(tmp_path, gw.walk(loss), title=title)[0])
    assert title in text and f"{name} = 2" in text


M, V = np.arange(6.0).reshape(2, 3) + 1, np.array([3.0, 1, 2])


@pytest.mark.parametrize(
    ("f", "code"),
    [
        (lambda m, v: (v[0] - (v[1] - v[2])) / (-2 * m[1, 0]), "(v[0] - (v[1] - v[2])) / (-2 * m[1, 0])"),
        (lambda m, v: np.sum(np.max(m.T[1:], axis=1, keepdims=True)), "sum(max(m.T[1:], axis=1, keepdims=True))"),
        (lambda m, v: np.mean(gw.softmax(m, 0) @ v), "mean(softmax(m, axis=0) @ v)"),
        (lambda m, v: np.sum(np.where(v > 1.5, np.roll(v, 2), 0)), "sum(where(v > 1.5, roll(v, 2), 0))"),
        (lambda m, v: np.sum(np.einsum("ij,j->i", m, v)), "sum(einsum('ij,j->i', m, v))"),
        (lambda m, v: np.var(m.reshape(3, 2), ddof=1), "var(reshape(m, shape=(3, 2)), ddof=1)"),
    ],
)
def test_the_program_is_written_from_the_graph(f, code):
    assert problem_of(gw.walk(f, M, V)).program == [f"loss = {code}"]


def test_a_seed_gives_the_same_sheets_whatever_their_number(tmp_path):
    for folder, count, seed in ("two", 2, "week 3"), ("three", 3, "week 3"), ("other", 1, "week 4"):
        source = "-e", "x * y + z", "x=1", "y=2", "z=3"
        assert worksheet(tmp_path / folder, *source, "--variants", count, "--seed", seed) == 0
    assert (tmp_path / "two/key-02.pdf").read_bytes() == (tmp_path / "three/key-02.pdf").read_bytes()
    assert text_of(tmp_path / "two/sheet-01.pdf") != text_of(tmp_path / "other/sheet-01.pdf")
    assert "x = 0.5 y = −1 z = 3" in text_of(tmp_path / "two/sheet-01.pdf")  # On every machine.


@pytest.mark.parametrize(
    ("left", "right", "rules"),
    [
        ((3,), (3,), ["∇y·b", "∇y·a"]),
        ((2, 3), (3,), ["outer(∇y, b)", "∇y @ a"]),
        ((3,), (3, 2), ["b @ ∇y", "outer(a, ∇y)"]),
        ((2, 3), (3, 2), ["∇y @ bᵀ", "aᵀ @ ∇y"]),
    ],
)
def test_a_product_behind_a_flat_op_still_has_its_rule(left, right, rules):
    def f(u, v):
        a = np.floor(u)
        b = np.floor(v)
        y = a @ b
        return np.sum(y)

    asked = {x.node.name: x for x in problem_of(gw.walk(f, np.full(left, 1.5), np.full(right, 2.5))).backward}
    assert [asked[name].shares[0].rule for name in "ab"] == rules
    np.testing.assert_allclose(asked["a"].value, np.full(left, 2.0 * math.prod(right[1:])))


def test_a_sheet_with_the_numbers_as_written_is_no_variant(tmp_path):
    sheet, key = map(text_of, written(tmp_path, gw.walk(lambda x, y: x * y, 2.0, 3.0), seed=None))
    assert "Answer key (source.py)" in key and "variant" not in (sheet + key).lower()
