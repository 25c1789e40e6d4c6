"""How the state app's decisions are drawn."""

from driveprint.apps.charts import (
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    SKY,
    VERMILION,
    Band,
    Chart,
    Line,
    Meters,
)

COLOURS = {"normal": GREEN, "drowsy": BLUE, "aggressive": VERMILION}
_ALERTS = {"drowsy driving": SKY, "aggressive driving": "#7a3500"}
_EVENTS = {"harsh braking": ORANGE, "harsh acceleration": "#6a3d9a", "harsh cornering": GREY}

CHARTS = (
    Chart(
        "How much the driving looks like each state.",
        "score, 0 to 1",
        [Line("scores")],
        colours=COLOURS,
        live=Meters(),
    ),
)
BANDS = (
    Band("state", "State", colours=COLOURS),
    Band("alert", "Alerts", "{} driving", alert=True, colours=_ALERTS),
    Band("events", "Events", alert=True, colours=_EVENTS),
)
