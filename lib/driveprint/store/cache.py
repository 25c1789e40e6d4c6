"""Stored summaries and models. Both can be made again, so a write that fails is no error."""

import json
import zlib
from collections.abc import Collection
from contextlib import suppress
from typing import NamedTuple

from driveprint.store.database import UnwritableError
from driveprint.store.store import Store, StoredTrip

# Vehicles that learn from one trip may differ in their settings.
_SUMMARIES_KEPT = 3
# A trip under way may ask for its model again after newer ones were fitted.
_VERSIONS_KEPT = 4
_MODELS_KEPT_OF_A_LINEAGE = 32


class ModelKey(NamedTuple):
    lineage: str
    """Names the app, its version, the settings that matter and the vehicles that it serves."""
    signals: tuple[str, ...]
    trips: str
    """A hash of the trips that it learned from, with their people and labels."""


class CachedModel(NamedTuple):
    key: ModelKey
    id: str | None
    """None if the trips were too few for a model."""


class Cache:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._database = store.database

    def summary(self, trip: StoredTrip, app: str, recipe: str) -> bytes | None:
        query = "SELECT data FROM summaries WHERE trip = ? AND app = ? AND recipe = ?"
        for (data,) in self._database.read(query, trip.key, app, recipe):
            with suppress(zlib.error):
                return zlib.decompress(data)
        return None

    def put_summary(self, trip: StoredTrip, app: str, recipe: str, summary: bytes) -> None:
        data = zlib.compress(summary)
        with suppress(UnwritableError), self._store.transaction():
            self._database.write(
                "REPLACE INTO summaries SELECT trip, ?, ?, ? FROM signals WHERE trip = ?",
                *(app, recipe, data, trip.key),
            )
            self._keep_newest("summaries", _SUMMARIES_KEPT, trip=trip.key, app=app)

    def models(self, lineage: str) -> list[CachedModel]:
        """The newest first."""
        query = "SELECT signals, trips, id FROM models WHERE lineage = ? ORDER BY rowid DESC"
        return [
            CachedModel(ModelKey(lineage, tuple(json.loads(signals)), trips), model_id)
            for signals, trips, model_id in self._database.read(query, lineage)
        ]

    def has_model(self, model_id: str) -> bool:
        return bool(self._database.read("SELECT 1 FROM models WHERE id = ?", model_id))

    def packed_model(self, model_id: str) -> bytes | None:
        rows = self._database.read("SELECT data FROM models WHERE id = ? LIMIT 1", model_id)
        return bytes(rows[0]["data"]) if rows else None

    def put_model(
        self, model: CachedModel, data: bytes | None, vehicles: Collection[str], erasures: int
    ) -> bool:
        """Store a model of `vehicles`' trips, unless something was erased since `erasures`."""
        lineage, signals = model.key.lineage, json.dumps(model.key.signals)
        with suppress(UnwritableError), self._store.transaction():
            if self._store.erasures() != erasures:
                return False
            self._database.write(
                "REPLACE INTO models VALUES (?, ?, ?, ?, ?, ?)",
                *(lineage, signals, model.key.trips, json.dumps(sorted(vehicles)), model.id, data),
            )
            self._keep_newest("models", _VERSIONS_KEPT, lineage=lineage, signals=signals)
            self._keep_newest("models", _MODELS_KEPT_OF_A_LINEAGE, lineage=lineage)
            return True
        return False

    def _keep_newest(self, table: str, count: int, **columns: object) -> None:
        alike = " AND ".join(f"{name} = ?" for name in columns)
        self._database.write(
            f"DELETE FROM {table} WHERE rowid IN"
            f" (SELECT rowid FROM {table} WHERE {alike} ORDER BY rowid DESC LIMIT -1 OFFSET ?)",
            *columns.values(),
            count,
        )
