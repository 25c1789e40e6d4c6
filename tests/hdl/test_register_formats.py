from pathlib import Path

from driveprint_hdl.register_formats import markdown_tables


def test_the_docs_show_the_present_map():
    page = (Path(__file__).parents[2] / "docs/core-interface.md").read_text(encoding="utf-8")
    assert markdown_tables() in page, "paste in `python -m driveprint_hdl.register_formats`"
