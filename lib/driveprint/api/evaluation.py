"""`evaluate`, for Python: any task, with the caller's own estimators among the contestants."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import msgspec

from driveprint.errors import DriveprintError
from driveprint.evaluation.estimators import LEAK_MARK, Estimators, Row, named_estimators
from driveprint.recordings.datasets import Dataset, load_dataset
from driveprint.recordings.inputs import MappingInput
from driveprint.recordings.trip import DEFAULT_VEHICLE
from driveprint.tabular import Tabular

if TYPE_CHECKING:
    from pathlib import Path

    from driveprint.reports.page import Page

Task = Literal["identity", "impostor", "state", "cruise", "comfort"]


class FoldTrips(NamedTuple):
    """The trips that teach and the trips that are tested in one fold, by their ids."""

    name: str
    training: list[str]
    test: list[str]


@dataclass(frozen=True, repr=False)
class Evaluation(Tabular):
    """What `evaluate` measured. `to_frame` gives "scores", "predictions" or "folds".

    Attributes:
        task: The task that was evaluated.
        scores: A row for each method and condition. `leaks` marks those under shuffled windows.
        predictions: A row for each method and tested trip.
        folds: Which trips taught and which were tested.
        figures: Everything that the command's `--json` prints.
        report: Makes the page of the command's `--report`; its `html()` is the text.
    """

    task: str
    scores: list[Row]
    predictions: list[Row]
    folds: list[FoldTrips]
    figures: dict[str, Any]
    report: Callable[[], "Page"]


class _Request(NamedTuple):
    dataset: Any
    reading: dict[str, Any]
    models: Estimators
    shuffled_windows: bool
    baselines: bool
    settings: Mapping[str, Any]
    households: Sequence[int] | None
    protocols: Sequence[str] | None


def evaluate(
    task: Task,
    dataset: Any = None,
    *,
    models: Any = None,
    shuffled_windows: bool = False,
    baselines: bool = True,
    settings: Mapping[str, Any] | None = None,
    households: Sequence[int] | None = None,
    protocols: Sequence[str] | None = None,
    vehicle: str = DEFAULT_VEHICLE,
    dbc: "str | Path | None" = None,
    mapping: MappingInput = None,
) -> Evaluation:
    """Measure Driveprint, its baselines and your own models on driving that none of them has seen.

    Nothing is stored, and your estimators are not changed: each fold fits a clone.

    Args:
        task: "identity", "impostor", "state", "cruise" or "comfort".
        dataset: What the `evaluate` command takes, a table with a `driver` column, or a dict from
            each driver's name to their recordings. For "state", a label file, or its rows as a
            list of dicts. "comfort" simulates its drivers, and takes none.
        models: A scikit-learn or aeon estimator, a list of them, or a dict of them by name.
            They are classifiers, but regressors for "cruise" and "comfort".
        shuffled_windows: Also measure your models with shuffled windows, where training and test
            overlap. Those figures hold for no new trip, and are marked as the leak that they are.
        baselines: False leaves out the slower baselines of "identity", "impostor" and "state".
        settings: For the app of those three tasks, as for `configure`.
        households: The sizes of household to test, for "identity" and "impostor".
        protocols: For "state": any of "new_driver", "other_road" and "blocked". By default, all.
        vehicle: The name of the car.
        dbc: The DBC file, for CAN logs.
        mapping: Which column or CAN signal is which: a TOML file, or a dict.

    Examples:
        >>> from sklearn.naive_bayes import GaussianNB
        >>> found = driveprint.evaluate("identity", "drivers", models=GaussianNB(), baselines=False)
        >>> sorted(set(found.to_frame()["method"]))
        ['GaussianNB', 'driveprint']
    """
    if not isinstance(task, str) or task not in _TASKS:
        raise DriveprintError(f"the first argument is the task, one of: {', '.join(_TASKS)}")
    run, applicable = _TASKS[task]
    options = {"settings": settings, "households": households, "protocols": protocols}
    given = {name for name, value in (options | {"dataset": dataset}).items() if value is not None}
    given |= {"shuffled_windows"} if shuffled_windows else set()
    if extra := given - set(applicable.split()):
        raise DriveprintError(f"the task {task} takes no {min(extra)}")
    if dataset is None and "dataset" in applicable:
        raise DriveprintError(f"the task {task} needs a dataset")
    own = named_estimators(models)
    if shuffled_windows and not own and task != "state":
        raise DriveprintError("shuffled_windows shows what the leak does to your models; give one")
    reading = {"vehicle": vehicle, "dbc": dbc, "mapping": mapping}
    chosen = shuffled_windows, baselines, settings or {}, households, protocols
    return run(_Request(dataset, reading, own, *chosen))


def _drivers(task: str, request: _Request) -> Evaluation:
    from driveprint.evaluation.identity import impostors, naming, report
    from driveprint.evaluation.identity.own_models import contestants, trip_predictions
    from driveprint.evaluation.splits import comparable, trip_folds

    sole_driver, predictions = "owner" if task == "impostor" else None, list[Row]()
    dataset = load_dataset(request.dataset, sole_driver=sole_driver, **request.reading)
    if sole_driver and len(dataset.drivers) == 1 and not request.models:
        return _history(dataset, request.settings)
    options: dict[str, Any] = {
        "with_baselines": request.baselines,
        "others": contestants(request.models, leaky_too=request.shuffled_windows),
        "record": lambda results: predictions.extend(trip_predictions(results)),
    }
    if request.households is not None:
        options["sizes"] = [size for size in request.households if size > (task == "identity")]
    if task == "identity":
        named = naming.evaluate_identity(dataset, request.settings, **options)
        figures, page = msgspec.to_builtins(named), partial(report.naming_page, named)
        scores = figures["accuracy"]
    else:
        told = impostors.evaluate_impostor(dataset, request.settings, **options)
        figures, page = msgspec.to_builtins(told), partial(report.impostor_page, told)
        scores = [_without(row, "false_alarms", "misses") for row in figures["trade_offs"]]
    folds = [
        FoldTrips(str(number), *([trip.info.id for trip in side] for side in fold))
        for number, fold in enumerate(trip_folds(comparable(dataset)), 1)
    ]
    return Evaluation(task, _marked(scores), _marked(predictions), folds, figures, page)


def _history(dataset: Dataset, settings: Mapping[str, Any]) -> Evaluation:
    """A sole owner's false alarms, on the trips that came after the enrolled ones."""
    from driveprint.evaluation.identity.history import evaluate_history, in_time_order
    from driveprint.evaluation.identity.report import history_page

    found = evaluate_history(dataset, settings)
    figures, ours = msgspec.to_builtins(found), {"method": "driveprint"}
    scores = _marked(
        ours | {"of_trips": key} | figures[key] for key in ("alarms", "unwatched", "named")
    )
    predictions = _marked(ours | trip for trip in figures["later_trips"])
    enrolled = [trip.info.id for trip in in_time_order(dataset.trips)[: found.enrolled]]
    folds = [FoldTrips("history", enrolled, [trip.trip for trip in found.later_trips])]
    return Evaluation("impostor", scores, predictions, folds, figures, partial(history_page, found))


def _state(request: _Request) -> Evaluation:
    from driveprint.evaluation.state import report
    from driveprint.evaluation.state.evaluation import BASELINE_TREES, evaluate_state
    from driveprint.evaluation.state.protocols import PROTOCOLS
    from driveprint.training.labelled_trips import load_labelled

    honest = [name for name in PROTOCOLS if name != "shuffled"]
    protocols = list(request.protocols or honest)
    if unknown := set(protocols) - set(honest):
        raise DriveprintError(f"{min(unknown)!r} is no protocol; choose from {', '.join(honest)}")
    protocols += ["shuffled"] * request.shuffled_windows
    labelled, predictions = load_labelled(request.dataset, **request.reading), list[Row]()
    trees = BASELINE_TREES * request.baselines
    found = evaluate_state(
        labelled,
        protocols,
        request.settings,
        trees,
        others=request.models,
        record=predictions.append,
    )
    found.notes.extend(labelled.warnings)
    scores = [
        {"protocol": protocol, "method": method, "value": own.accuracy}
        | dict(zip(("low", "high"), own.interval, strict=True))
        for protocol, methods in found.protocols.items()
        for method, own in methods.items()
    ]
    ids = [item.trip.info.id for item in labelled.trips]
    folds = [
        FoldTrips(f"{name} {number}", *(list({ids[p.trip]: 0 for p in side}) for side in fold))
        for name in found.protocols
        for number, fold in enumerate(PROTOCOLS[name].folds(labelled.trips), 1)
    ]
    figures, page = msgspec.to_builtins(found), partial(report.page, found)
    return Evaluation("state", _marked(scores), _marked(predictions), folds, figures, page)


def _cruise(request: _Request) -> Evaluation:
    from driveprint.evaluation.cruise.datasets import load_followers
    from driveprint.evaluation.cruise.report import cruise_page
    from driveprint.evaluation.cruise.scores import evaluate_cruise

    dataset = load_followers(request.dataset, **request.reading)
    found = evaluate_cruise(dataset, request.models, leaky_too=request.shuffled_windows)
    scores = [{"method": method, **own._asdict()} for method, own in found.scores.items()]
    predictions = [
        {"method": method, "follower": each.follower.name, **own._asdict()}
        | {"gaps_m": [gaps.tolist() for gaps in each.gaps[method]]}
        for each in found.followers
        for method, own in each.scores.items()
    ]
    names = [each.follower.name for each in found.followers]
    folds = [FoldTrips(name, [f"{name}, training"], [f"{name}, test"]) for name in names]
    page = partial(cruise_page, found)
    return Evaluation("cruise", _marked(scores), _marked(predictions), folds, found.summary(), page)


def _comfort(request: _Request) -> Evaluation:
    from driveprint.evaluation.comfort.learning_curves import evaluate_comfort
    from driveprint.evaluation.comfort.report import comfort_page

    found = evaluate_comfort(others=request.models)
    scores = [
        {"method": method, "driver": driver, "adjustments": count, "rmse": error}
        for driver, method, errors in found.curves
        for count, error in errors.items()
    ]
    page = partial(comfort_page, found)
    return Evaluation("comfort", _marked(scores), [], [], found.summary(), page)


def _without(row: Row, *keys: str) -> Row:
    return {key: value for key, value in row.items() if key not in keys}


def _marked(rows: Iterable[Row]) -> list[Row]:
    return [
        row | {"leaks": row["method"].endswith(LEAK_MARK) or row.get("protocol") == "shuffled"}
        for row in rows
    ]


_TASKS: dict[str, tuple[Callable[[_Request], Evaluation], str]] = {
    "identity": (partial(_drivers, "identity"), "dataset shuffled_windows settings households"),
    "impostor": (partial(_drivers, "impostor"), "dataset shuffled_windows settings households"),
    "state": (_state, "dataset shuffled_windows settings protocols"),
    "cruise": (_cruise, "dataset shuffled_windows"),
    "comfort": (_comfort, ""),
}
"""Each with the arguments that apply to it."""
