"""Grouping and counting on real driving. The figures of docs/discover.md are held to two points."""

from statistics import fmean

import pytest

import driveprint
from driveprint.evaluation.discovery import evaluate_discovery
from driveprint.recordings.datasets import load_dataset

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("name", "grouped", "counted"),
    [
        ("kia", 100, [100, 90, 83, 83]),
        ("drivers/colt", 100, [100, 100, 100]),
        ("drivers/dcrnn", 98, [80, 100, 100, 100]),
        ("drivers/elastic", 85, [67, 33, 0]),
        ("drivers/tehran", 52, [90, 23, 7, 0]),
    ],
)
def test_trips_are_grouped_and_drivers_counted_as_published(real_data, name, grouped, counted):
    scores = evaluate_discovery(load_dataset(real_data / name))
    households = [score for score in scores if score.drivers <= 4]
    assert 100 * scores[-1].grouped_rightly == pytest.approx(grouped, abs=2)
    assert [100 * score.count_found for score in households] == pytest.approx(counted, abs=2)
    if name == "kia":
        found = fmean(score.count_found for score in households)
        assert fmean(own.count_confidence for own in households) == pytest.approx(found, abs=0.15)


def test_a_shared_cars_folder_gives_its_three_drivers(real_data):
    found = driveprint.discover(real_data / "drivers/colt")
    assert {(trip.recording.split("/")[-2], trip.group) for trip in found.trips} == {
        (f"driver{number}", number) for number in (1, 2, 3)
    }


@pytest.mark.parametrize("car", ["kit", "etios"])
def test_months_of_one_owners_driving_are_one_group(real_data, car):
    assert driveprint.discover(real_data / "owners" / car).drivers == 1
