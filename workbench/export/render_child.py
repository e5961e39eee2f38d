"""The child process of render.py: draw each .gv file in the current folder. It starts fast, as it imports no NumPy."""

import sys
from pathlib import Path

import pygraphviz

if __name__ == "__main__":
    format, engine = sys.argv[1:]
    for path in Path().glob("*.gv"):
        graph = pygraphviz.AGraph(string=path.read_text(encoding="utf-8"))
        path.with_suffix(".out").write_bytes(graph.draw(format=format, prog=engine))
