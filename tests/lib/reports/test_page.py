import base64
import re

from driveprint.reports.page import Page
from driveprint.reports.timeline import Curve, Ribbon, Timeline

NAME = '"><script>$x$ Zoë'


def test_whatever_a_page_is_given_stays_text():
    page = Page(NAME, NAME)
    for add in (page.heading, page.subheading, page.paragraph, page.caution):
        add(NAME)
    page.headline({NAME: NAME})
    page.table([NAME], [[NAME]], NAME)
    lines, ribbons = [Curve(NAME, "red", {0: 1})], [Ribbon(NAME, {NAME: "red"}, {0: NAME})]
    page.timeline(Timeline(0, 60, 1, NAME, lines, ribbons), NAME)
    with page.chart(NAME) as figure:
        figure.subplots().set_title(NAME)
    html = page.html()
    drawing = base64.b64decode(re.search(r'svg\+xml;base64,([^"]+)', html)[1]).decode()
    for text in (html, drawing):
        assert "<script" not in text
        assert "&lt;script&gt;$x$ Zoë" in text


def test_a_page_names_no_other_file_or_host():
    page = Page("Title")
    with page.chart("A chart") as figure:
        figure.subplots().plot([1, 2])
    targets = re.findall(r'(?:src=|href=|url\()"?([^:]*)', page.html())
    assert set(targets) == {"data"}
