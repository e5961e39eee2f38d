"""docs/ops.md lists what the registry holds."""

import runpy
from pathlib import Path

DOCS = Path(__file__).parents[2] / "docs"


def test_the_tables_are_current():
    page = (DOCS / "ops.md").read_text(encoding="utf-8")
    assert page == runpy.run_path(str(DOCS / "make_ops.py"))["current_page"](), "run: python docs/make_ops.py"
    assert "`linalg.eigh`" in page
