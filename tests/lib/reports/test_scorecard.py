"""Each formula of docs/journal.md, on trips whose answers can be worked out by hand."""

import json

import numpy as np
import polars as pl
import pytest

import driveprint
from driveprint_cli.main import main

# 60 s at rest with the engine on, up to 20 m/s, a harsh stop, and up again.
SECONDS = np.arange(601)
SPEED = np.interp(SECONDS, [60, 80, 300, 304, 320, 340], [0, 20, 20, 0, 0, 20])
KM = SPEED[:-1].sum() / 1000


@pytest.fixture
def add(tmp_path):
    def write(start, scale=1.0, step=1, driver=None, vehicle="default", engine=True):
        times = np.datetime64(start) + SECONDS.astype("timedelta64[s]")
        table = pl.DataFrame({"time": times.astype(str), "speed (m/s)": SPEED * scale})
        if engine:
            limit = pl.Series("speed_limit (m/s)", np.where(SECONDS < 400, 25.0, 15.0))
            table = table.with_columns(pl.Series("engine speed (rpm)", 800 + 80 * SPEED), limit)
        table.gather_every(step).write_csv(path := tmp_path / f"{start}.csv")
        (trip,) = driveprint.add_trips(path, vehicle=vehicle).added
        if driver:
            driveprint.assign_trips(trip.id, driver=driver)

    return write


def test_one_trips_card(add):
    add("2025-03-14T21:55:00")
    (card,) = driveprint.scorecard().drivers
    assert (card.name, card.trips, card.duration_s) == (None, 1, 600)
    assert card.distance_km == pytest.approx(KM, abs=0.001)
    expected = {"idle_s": 78, "standing_s": 78, "night_s": 283, "speeding_s": 200}
    assert {key: card.values[key] for key in expected} == expected
    assert card.values["harsh_braking_per_100km"] == pytest.approx(100 / KM, abs=0.001)
    assert card.values["pke_mps2"] == pytest.approx(2 * 20**2 / (1000 * KM), abs=0.001)


def test_what_was_not_measured_is_null_and_dilutes_no_rate(add):
    add("2025-03-14T08:00:00", driver="Ann")
    add("2025-03-15T08:00:00", 1.2, step=5, driver="Ann", vehicle="van", engine=False)
    cards = driveprint.scorecard()
    (ann,), (_, van) = cards.drivers, cards.vehicles
    assert ann.distance_km == pytest.approx(2.2 * KM, rel=0.005)
    assert ann.values["harsh_braking_per_100km"] == pytest.approx(100 / KM, abs=0.001)
    assert ann.measured_km["harsh_braking_per_100km"] == pytest.approx(KM, abs=0.001)
    for key in ("harsh_braking_per_100km", "idle_s", "speeding_s", "pke_mps2"):
        assert van.values[key] is None


def test_periods_and_trends(add, capsys, tmp_path):
    for day, scale in (("02-24", 1.0), ("03-02", 1.1), ("03-03", 1.3)):
        add(f"2025-{day}T08:00:00", scale, driver="=Ann")
    assert main(["scorecard", "--by", "week", "--json", "--table", str(tmp_path / "t.csv")]) == 0
    (card,) = json.loads(capsys.readouterr().out)["drivers"]
    assert [(p["period"], p["trips"]) for p in card["periods"]] == [
        ("2025-02-24", 2),
        ("2025-03-03", 1),
    ]
    assert card["trend"]["distance_km"] == pytest.approx((1.3 - 2.1) * KM, abs=0.01)
    assert (card["confirmed_trips"], card["inferred_trips"]) == (3, 0)
    assert pl.read_csv(tmp_path / "t.csv")["name"].to_list() == ["'=Ann"] * 2 + ["default"] * 2
    (card,) = driveprint.scorecard(by="month").drivers
    assert [(p.period, p.trips) for p in card.periods] == [("2025-02-01", 1), ("2025-03-01", 2)]
    assert main(["scorecard", "--by", "month"]) == 0
    assert "2025-03-01" in capsys.readouterr().out


def test_an_empty_journal_has_no_cards(home):
    assert driveprint.scorecard(by="week").to_json() == {
        "drivers": [],
        "vehicles": [],
        "by": "week",
    }
    assert not home.exists()


def test_distances_and_times_agree_with_an_independent_sum(real_data):
    """Trapezoids straight from the files, without the gaps in which nothing was logged."""
    files = sorted(real_data.glob("drivers/colt/*/*.csv"))
    km = seconds = 0
    for file in files:
        table = pl.read_csv(file, infer_schema_length=None).drop_nulls("speed (km/h)")
        times, speeds = (table[:, place].to_numpy() for place in (0, 1))
        steps = np.diff(times)
        km += ((speeds[1:] + speeds[:-1]) / 2 * steps)[steps <= 8].sum() / 3600
        seconds += steps[steps <= 180].sum()
    driveprint.add_trips(*files)
    (card,) = driveprint.scorecard().drivers
    assert (card.distance_km, card.duration_s) == pytest.approx((km, seconds), rel=0.005)
