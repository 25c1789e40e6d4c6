"""Grouping and counting on real driving."""

from statistics import fmean

import pytest

import driveprint
from driveprint.evaluation.discovery import evaluate_discovery
from driveprint.recordings.datasets import load_dataset

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("name", "least"),
    [("kia", 0.95), ("drivers/colt", 0.95), ("drivers/dcrnn", 0.95), ("drivers/elastic", 0.8)],
)
def test_trips_are_grouped_rightly_given_the_number_of_drivers(real_data, name, least):
    (score,) = evaluate_discovery(load_dataset(real_data / name), sizes=())
    assert score.grouped_rightly >= least


def test_kia_households_of_up_to_four_are_counted(real_data):
    *scores, _ = evaluate_discovery(load_dataset(real_data / "kia"), draws=20)
    found = fmean(score.count_found for score in scores)
    assert found >= 0.75
    assert fmean(score.count_confidence for score in scores) == pytest.approx(found, abs=0.15)


def test_a_shared_cars_folder_gives_its_three_drivers(real_data):
    found = driveprint.discover(real_data / "drivers/colt")
    assert {(trip.recording.split("/")[-2], trip.group) for trip in found.trips} == {
        (f"driver{number}", number) for number in (1, 2, 3)
    }


@pytest.mark.parametrize("car", ["kit", "etios"])
def test_months_of_one_owners_driving_are_one_group(real_data, car):
    assert driveprint.discover(real_data / "owners" / car).drivers == 1
