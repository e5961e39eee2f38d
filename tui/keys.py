"""Every key, once. The bindings, the help page and the command palette are all made from this table."""

from __future__ import annotations

from textual.binding import Binding
from textual.geometry import Size

from gradwalk.tui.pane import Page
from gradwalk.tui.text import beside, line, wrapped


def _key(keys: str, shown: str, action: str, description: str) -> Binding:
    return Binding(keys, action, description, key_display=shown)


SECTIONS = {
    "Walk": [
        _key("right", "→", "step(1)", "Next step"),
        _key("left", "←", "step(-1)", "Previous step"),
        _key("space", "space", "play", "Play or pause"),
        _key("home", "home", "go('forward')", "Start of the forward pass"),
        _key("b", "b", "go('backward')", "Start of the backward pass"),
        _key("end", "end", "go('end')", "Last step"),
        _key("p", "p", "predict", "Predict mode: guess each step"),
    ],
    "Ask": [
        _key("up", "↑", "select(-1)", "Select the node above"),
        _key("down", "↓", "select(1)", "Select the node below"),
        _key("w", "w", "why", "Why? Light up this node's path"),
        _key("c", "c", "next_cut", "Next cut"),
        _key("f", "f", "next_finding", "Next finding"),
        _key("slash", "/", "search", "Search for a node"),
        _key("n", "n", "next_hit", "Next search hit"),
        _key("escape", "esc", "dismiss", "Deselect, or cancel a run"),
    ],
    "Experiment": [
        _key("i", "i", "experiment('what_if')", "What if: change an input"),
        _key("d", "d", "experiment('nudge')", "Nudge: a finite difference"),
        _key("x", "x", "experiment('expression')", "Type an expression"),
        _key("r", "r", "reload", "Rerun the script as saved"),
        _key("k", "k", "experiment('kernel')", "Kernel for CPU and CUDA"),
        _key("e", "e", "experiment('export')", "Export a figure or the walk"),
    ],
    "View": [
        _key("enter", "enter", "open", "Open a folded node, or guess"),
        _key("backspace", "bksp", "close", "Fold the group around a node"),
        _key("a", "a", "open_all", "Open or fold all loops, calls"),
        _key("m", "m", "mode", "Mode: all, live, backward ops"),
        _key("v", "v", "layout", "Layout: boxes or lanes"),
        _key("g", "g", "plot", "Plot of gradient size"),
        _key("t", "t", "switch_theme", "Light or dark theme"),
        _key("pageup", "pgup", "page(-1)", "Scroll up; tab picks the pane"),
        _key("pagedown", "pgdn", "page(1)", "Scroll down"),
        _key("question_mark", "?", "help", "Help; ctrl+p lists commands"),
        _key("q,ctrl+c", "q", "quit", "Quit"),
    ],
}
KEYS = [key for section in SECTIONS.values() for key in section]

INTRODUCTION = (
    "The gradient ∇ starts as 1 at the loss and walks up the graph. Each step multiplies the upstream gradient "
    "by a local derivative and hands the result downstream. Where paths meet, their shares add up."
)
MARKS = [
    "● live: a gradient reaches it     ✗ cut: the walk stops here",
    "○ pruned: behind a cut, or unused · constant",
    "▶ or a double box: this step      ▷ selected, ◆ ═ its path",
    "━ done  ─ to do  ╌ no gradient    ⊞ opens   ! has a finding",
    "∇ ±0.3: no element is larger      ∇ 2 + …: more shares to come",
    "Heat maps: ░▒▓█ low to high, · zero, ! NaN, ∞ infinite",
]


def help_page(room: Size) -> Page:
    blocks = [
        [line((name, "strong")), *(line((f"{key.key_display:<6}", "key"), key.description) for key in keys), line()]
        for name, keys in SECTIONS.items()
    ]
    columns = [blocks[0] + blocks[1], blocks[2] + blocks[3]]
    table = beside(columns, 1) if room.width >= 72 else columns[0] + columns[1]
    return Page(
        ("Help", "strong"),
        [*wrapped(INTRODUCTION, room.width), line(), *table, *map(line, MARKS)],
        ("esc closes", "faint"),
    )
