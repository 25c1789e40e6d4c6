"""One HTML file, built from the top down. Whatever it is given stays text."""

import base64
import io
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple

from markupsafe import Markup

from driveprint.apps.charts import INK, SERIES
from driveprint.outputs import Output
from driveprint.reports.templates import templates
from driveprint.reports.timeline import Timeline

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_WIDTH_INCHES = 8.5
_SOFT, _LINE = "#566279", "#e1e6ee"
_CHART_STYLE: Any = {
    "axes.prop_cycle": f"cycler(color={SERIES})",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#b6bfce",
    "axes.labelcolor": _SOFT,
    "axes.titlesize": 10,
    "axes.titleweight": "bold",
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": _LINE,
    "text.color": INK,
    "xtick.color": _SOFT,
    "ytick.color": _SOFT,
    "legend.frameon": False,
    "font.size": 9,
    "svg.fonttype": "none",
    "svg.hashsalt": "driveprint",
    # A driver's name may hold dollar signs.
    "text.parse_math": False,
}


class Link(NamedTuple):
    """A table's cell that leads to an anchor, or to another view of the dashboard."""

    text: str
    anchor: str


class Flag(NamedTuple):
    """A table's cell that calls for attention."""

    text: str


class Noted(NamedTuple):
    """A value with a few small words beneath its label."""

    value: str
    note: str


class Bar(NamedTuple):
    label: str
    parts: Sequence[float]
    """They are stacked, in the order of the legend."""
    words: str


class Page:
    def __init__(self, title: str, subtitle: str = "") -> None:
        self._title = title
        self._subtitle = subtitle
        self._blocks: list[dict[str, Any]] = []

    def heading(self, text: str, anchor: str = "", *, on_demand: bool = False) -> None:
        """Begins a section. One `on_demand` is hidden until a link to its `anchor` is followed."""
        section = {"text": text, "anchor": anchor, "on_demand": on_demand}
        self._blocks.append({"kind": "heading", **section})

    def subheading(self, text: str) -> None:
        self._blocks.append({"kind": "subheading", "text": text})

    def paragraph(self, text: str) -> None:
        self._blocks.append({"kind": "paragraph", "text": text})

    def note(self, text: str) -> None:
        """Small print. Nothing, if `text` is empty."""
        if text:
            self._blocks.append({"kind": "note", "text": text})

    def bars(self, bars: Sequence[Bar], legend: Mapping[str, str], caption: str) -> None:
        """A horizontal bar for each label. `legend` gives each part's name and colour."""
        longest = max((sum(bar.parts) for bar in bars), default=0) or 1
        drawn = {"bars": bars, "legend": legend, "longest": longest, "caption": caption}
        self._blocks.append({"kind": "bars", **drawn})

    def caution(self, text: str) -> None:
        """What a reader must know before trusting the figures."""
        self._blocks.append({"kind": "caution", "text": text})

    def headline(self, figures: Mapping[str, str | Noted]) -> None:
        """A row of large values, each above its label."""
        self._blocks.append({"kind": "headline", "figures": figures})

    def facts(self, figures: Mapping[str, str | Noted]) -> None:
        """Many lesser values, each beside its label."""
        self._blocks.append({"kind": "facts", "figures": figures})

    def table(
        self,
        header: Sequence[str],
        rows: Iterable[Sequence[object]],
        caption: str = "",
        *,
        folded: bool = False,
    ) -> None:
        """A `folded` table shows only its caption, until that is clicked."""
        table = {"header": header, "rows": list(rows), "caption": caption, "folded": folded}
        self._blocks.append({"kind": "table", **table})

    def timeline(self, chart: Timeline, caption: str) -> None:
        self._blocks.append({"kind": "timeline", "chart": chart, "caption": caption})

    @contextmanager
    def chart(self, caption: str, height: float = 3.4) -> Iterator["Figure"]:
        """A matplotlib figure to draw on. Give many points `rasterized=True`."""
        # Importing it takes longer than a whole trip report, which has no need of it.
        import matplotlib
        from matplotlib.figure import Figure

        drawing = io.BytesIO()
        with matplotlib.rc_context(_CHART_STYLE), warnings.catch_warnings():
            # The browser's fonts draw the text, so matplotlib's need not have every letter.
            warnings.filterwarnings("ignore", "Glyph .* missing from")
            figure = Figure((_WIDTH_INCHES, height), layout="constrained")
            yield figure
            figure.savefig(
                drawing, format="svg", dpi=150, bbox_inches="tight", metadata={"Date": None}
            )
        svg = base64.b64encode(drawing.getvalue()).decode()
        self._blocks.append({"kind": "chart", "svg": svg, "caption": caption})

    def sections(self) -> Markup:
        """The page without its frame, for the dashboard."""
        return Markup(templates().get_template("sections.html").render(blocks=self._blocks))

    def html(self, kind: str = "a page") -> str:
        """The page names its `kind`, by which `outputs.page_kind` knows it again."""
        page = templates().get_template("page.html")
        return page.render(
            title=self._title, subtitle=self._subtitle, sections=self.sections(), kind=kind
        )

    def write(self, output: Output) -> None:
        output.write(self.html(output.kind.name))
