"""The discovery messages from which Home Assistant makes a device for each vehicle."""

from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

from driveprint.codec import content_id
from driveprint.recordings.trip import DEFAULT_VEHICLE

PREFIX = "homeassistant"

_Config = dict[str, Any]


def _value(key: str) -> _Config:
    """A JSON null renders as "None", which Home Assistant shows as unknown."""
    return {"value_template": f"{{{{ value_json.{key} }}}}"}


def _flag(key: str) -> _Config:
    return {"value_template": f"{{{{ 'ON' if value_json.{key} else 'OFF' }}}}"}


def _of_last_trip(key: str) -> _Config:
    return {"value_template": f"{{{{ (value_json.last_trip or {{}}).get('{key}') }}}}"}


def discovery(
    vehicle: str, topic: str, status_topic: str, drivers: Sequence[str], *, commands: bool
) -> dict[str, _Config | None]:
    """Each entity's configuration by its discovery topic. None removes an entity.

    `topic` is the vehicle's own, under which its state and its commands lie.
    """
    arm = {"name": "Arm the alarm", "command_topic": f"{topic}/armed/set", **_flag("armed")}
    confirm = {"name": "Confirm the driver", "command_topic": f"{topic}/driver/set"}
    entities: dict[tuple[str, str], _Config | None] = {
        ("sensor", "driver"): {"name": "Driver", "icon": "mdi:steering", **_value("driver")},
        ("sensor", "state"): {"name": "Driving state", "icon": "mdi:eye", **_value("state")},
        ("binary_sensor", "alarm"): {"name": "Alarm", "device_class": "safety", **_flag("alarm")},
        ("binary_sensor", "armed"): {"name": "Armed", "icon": "mdi:shield-car", **_flag("armed")},
        ("binary_sensor", "driving"): {
            "name": "Driving",
            "device_class": "moving",
            **_flag("driving"),
        },
        ("sensor", "last_trip"): {
            "name": "Last trip",
            "device_class": "timestamp",
            "json_attributes_topic": f"{topic}/state",
            "json_attributes_template": "{{ (value_json.last_trip or {}) | tojson }}",
            **_of_last_trip("ended_at"),
        },
        ("sensor", "last_trip_distance"): {
            "name": "Last trip distance",
            "device_class": "distance",
            "unit_of_measurement": "km",
            **_of_last_trip("distance_km"),
        },
        ("switch", "arm"): arm if commands else None,
        ("select", "confirm"): (
            {**confirm, "options": list(drivers), **_value("driver")}
            if commands and drivers
            else None
        ),
    }
    # A name may hold any letter, and an id only a few.
    device = f"driveprint_{content_id(topic.encode())}"
    shared = {
        "state_topic": f"{topic}/state",
        "availability_topic": status_topic,
        "qos": 1,
        "origin": {"name": "Driveprint", "sw_version": version("driveprint")},
        "device": {
            "identifiers": [device],
            "name": "Car" if vehicle == DEFAULT_VEHICLE else vehicle,
            "manufacturer": "Driveprint",
        },
    }
    return {
        f"{PREFIX}/{component}/{device}/{key}/config": config
        and {**config, **shared, "unique_id": f"{device}_{key}"}
        for (component, key), config in entities.items()
    }
