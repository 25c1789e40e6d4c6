"""How the identity app's decisions are drawn, and the live page's headline."""

from driveprint.apps.base import Decision
from driveprint.apps.charts import INK, PURPLE, Band, Chart, Headline, Line, Meters

CHARTS = (
    Chart(
        "The evidence for each enrolled driver. Beneath it are the quick, provisional name and "
        "the sure one.",
        "evidence, 0 to 1",
        [Line("evidence")],
        [Band("likely", "Likely"), Band("driver", "Known")],
    ),
    Chart(
        "How unlike every enrolled driver the driving so far is.",
        "% of the limit",
        [Line("strangeness", scale=100)],
        limit=("a stranger above this", 100),
        colours={"strangeness": INK},
        live=Meters("{:.0f}% of the limit", 100),
    ),
)
BANDS = (Band("alarm", "Alerts", "impostor alarm", alert=True, colours={"impostor alarm": PURPLE}),)

_UNLIKE = "This driving is unlike that of everyone enrolled in this car."


def headline(decision: Decision, *, ended: bool) -> Headline:
    verb = "was" if ended else "is"
    if decision["alarm"]:
        return Headline("alarm", f"Alarm: a stranger {verb} driving", _UNLIKE)
    if decision["status"] == "unknown":
        return Headline("stranger", f"A stranger {verb} driving", f"{_UNLIKE} The alarm is off.")
    if decision["status"] == "known":
        sure = min(round(100 * decision["confidence"]), 99)
        detail = f"Recognised from the driving alone, with {sure}% confidence."
        if decision["confidence"] == 1 and decision["reason"]:
            detail = f"Known, since {decision['reason']}."
        return Headline("known", f"{decision['driver']} {verb} driving", detail)
    doubt = f"Not sure{'' if ended else ' yet'}: {decision['reason']}."
    if likely := decision.get("likely"):
        return Headline("likely", f"{likely} {verb} probably driving", doubt)
    closest = f" Closest match: {name}." if (name := decision["best_match"]) else ""
    return Headline("undecided", f"Who {verb} driving?", doubt + closest)
