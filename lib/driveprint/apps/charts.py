"""How an app declares charts of its decisions. The dashboard and the reports draw them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

# Okabe and Ito's palette, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, VERMILION = "#0072b2", "#e69f00", "#009e73", "#d55e00"
PURPLE, SKY, GREY, INK = "#cc79a7", "#56b4e9", "#6b7280", "#14213a"
SERIES = (BLUE, ORANGE, GREEN, VERMILION, PURPLE, SKY, GREY)
_NUMBER = int | float


@dataclass(frozen=True)
class Line:
    """A number in the decisions, over time. A key that holds a dict gives a line for each entry.

    Args:
        key: The decision's key. Where it is missing or null, the line has a gap.
        label: Its name in the legend; by default the key.
        scale: What the values are multiplied by, such as 100 for a percentage.
        dashed: Whether it is a reference, and not a result.
        when: A key and a value. Only the decisions that have them are drawn.
    """

    key: str
    label: str = ""
    scale: float = 1
    dashed: bool = False
    when: tuple[str, Any] | None = None

    def values(self, decision: Mapping[str, Any]) -> dict[str, float]:
        """What one decision adds to the chart, by the name in the legend.

        >>> Line("share", "air", scale=100).values({"share": 0.5})
        {'air': 50.0}
        """
        value = decision.get(self.key)
        if value is None or (self.when and decision.get(self.when[0]) != self.when[1]):
            return {}
        named = value if isinstance(value, dict) else {self.label or self.key: value}
        return {n: own * self.scale for n, own in named.items() if isinstance(own, _NUMBER)}


@dataclass(frozen=True)
class Band:
    """A word in the decisions, such as a status, drawn as a coloured strip over time.

    Args:
        key: The decision's key. It may hold a word, a list of words, or a flag.
        label: The strip's name, in up to seven letters. Apps that use the same one share a strip.
        words: How a value is written, with {} in its place. For a flag, it is the whole text.
        alert: Whether it is drawn however brief it was, and flagged on the live page.
        colours: CSS colours, by what is written. The others are chosen for you.
    """

    key: str
    label: str
    words: str = "{}"
    alert: bool = False
    colours: Mapping[str, str] = field(default_factory=dict)

    def values(self, decision: Mapping[str, Any]) -> list[str]:
        """What one decision adds to the strip.

        >>> Band("alert", "Alerts", "{} driving").values({"alert": "drowsy"})
        ['drowsy driving']
        """
        if not (value := decision.get(self.key)):
            return []
        if isinstance(value, list):
            return [self.words.format(str(name).replace("_", " ")) for name in value]
        return [self.words.format(value)]


class Meters(NamedTuple):
    """Shows the latest value of each line as a number, beside a bar that is full at `top`."""

    number: str = "{:.2f}"
    top: float | None = 1
    """None leaves the bar out."""


@dataclass(frozen=True)
class Chart:
    """One chart over a trip's time. An app lists its own in `App.charts`.

    Args:
        caption: A sentence that says what it shows.
        unit: What the vertical axis measures.
        lines: The numbers to draw. Of more than seven lines, the seven that end highest are drawn.
        bands: The words to draw beneath them.
        limit: A label and a level, drawn as a dashed line.
        measured: Also draws the car's "speed" in km/h, or its "time_gap" to the car ahead in s.
        colours: CSS colours, by a line's name. The others are chosen for you.
        live: How the live page shows it: as a "chart", as `Meters` of the latest values, or on
            the picture of the "road", for lines that are time gaps in seconds.

    >>> sorted(Chart("The score.", "points", [Line("score")], [Band("status", "Style")]).keys)
    ['score', 'status']
    """

    caption: str
    unit: str = ""
    lines: Sequence[Line] = ()
    bands: Sequence[Band] = ()
    limit: tuple[str, float] | None = None
    measured: Literal["speed", "time_gap"] | None = None
    colours: Mapping[str, str] = field(default_factory=dict)
    live: Literal["chart", "road"] | Meters = "chart"

    @property
    def keys(self) -> set[str]:
        """The keys of a decision that it reads."""
        keys = {line.key for line in self.lines} | {band.key for band in self.bands}
        return keys | {line.when[0] for line in self.lines if line.when}


class Headline(NamedTuple):
    """The large words at the top of the live page."""

    tone: Literal["undecided", "likely", "known", "learning", "stranger", "alarm"]
    title: str
    detail: str
