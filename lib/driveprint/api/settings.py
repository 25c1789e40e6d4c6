"""What a user has chosen for each app in a vehicle."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec

from driveprint.api.alarm import check_settings, settings_in_force
from driveprint.apps.registry import load_app, load_apps
from driveprint.journal import Journal
from driveprint.names import checked_name
from driveprint.recordings.trip import DEFAULT_VEHICLE
from driveprint.store import retention
from driveprint.store.store import Store, open_store


def settings(
    *, vehicle: str = DEFAULT_VEHICLE, home: str | Path | None = None
) -> dict[str, dict[str, Any]]:
    """Every app's settings, defaults included.

    Args:
        vehicle: The name of the car.
        home: The folder of the store; by default the user's.

    Examples:
        >>> driveprint.settings()["cruise"]["min_time_gap_s"]
        0.8
    """
    with open_store(home) as store:
        apps = load_apps(store.settings(vehicle := checked_name(vehicle, of="vehicle")))
        chosen = {app.name: msgspec.to_builtins(app.settings) for app in apps}
        chosen[retention.SECTION] = msgspec.to_builtins(retention.retention(store))
        return settings_in_force(store, vehicle, chosen)


def configure(
    app: str,
    changes: Mapping[str, Any] | None,
    *,
    vehicle: str = DEFAULT_VEHICLE,
    home: str | Path | None = None,
) -> None:
    """Change some of an app's settings, from the next trip on. None restores the defaults.

    Args:
        app: The app's name.
        changes: The new values, by key.
        vehicle: The name of the car.
        home: The folder of the store; by default the user's.

    Examples:
        >>> driveprint.configure("cruise", {"min_time_gap_s": 1.2})
        >>> driveprint.settings()["cruise"]["min_time_gap_s"]
        1.2
    """
    vehicle = checked_name(vehicle, of="vehicle")
    with open_store(home) as store:
        change_settings(store, vehicle, app, changes)


def change_settings(
    store: Store, vehicle: str, app: str, changes: Mapping[str, Any] | None
) -> None:
    if app == retention.SECTION:
        _change_retention(store, changes)
        return

    def chosen() -> dict[str, Any]:
        # Only what was chosen is kept, so that a later release's better defaults still apply.
        given = {} if changes is None else {**store.settings(vehicle).get(app, {}), **changes}
        checked = msgspec.to_builtins(load_app(app, given).settings)
        return {key: checked[key] for key in given}

    # A refusal must not leave a new, empty store behind.
    check_settings(store, vehicle, load_app(app, chosen()), changes or {})
    with store.transaction():
        store.set_settings(vehicle, app, chosen())


def _change_retention(store: Store, changes: Mapping[str, Any] | None) -> None:
    """It holds for every vehicle, and for the trips that are stored already."""
    held = store.settings(retention.EVERY_VEHICLE).get(retention.SECTION, {})
    given = {} if changes is None else {**held, **changes}
    checked = msgspec.to_builtins(retention.Retention.of(given))
    store.set_settings(retention.EVERY_VEHICLE, retention.SECTION, {k: checked[k] for k in given})
    Journal(store).catch_up()
