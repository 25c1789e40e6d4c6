"""Finds the events and alarms in each trip's decisions, and hands them to the trainer to store."""

from collections import deque
from collections.abc import Sequence
from itertools import islice

from cachetools import LRUCache

from driveprint.apps.base import ALARM, Decision
from driveprint.apps.registry import load_apps
from driveprint.events import Event, NotableChanges, trip_event, trip_started
from driveprint.pipeline import alarms_in, by_app
from driveprint_proto.messages import Features, KeepEvents, TripAlarm
from driveprint_proto.metrics import DROPPED
from driveprint_proto.per_trip import MAX_TRIPS
from driveprint_proto.service import Service

_AT_ONCE, _MOST_WAITING = 1000, 100_000


class EventSender:
    """One request at a time, repeated until it is answered, keeps the events whole and in order."""

    def __init__(self, service: Service) -> None:
        self._service = service
        self._apps = load_apps()
        self._trips = LRUCache[tuple[str, str, int], NotableChanges](MAX_TRIPS)
        self._waiting = deque[Event | TripAlarm]()
        self._sent = 0

    def begin(self, features: Features) -> NotableChanges:
        """For `follow`. A trip whose deciders start afresh under way has not started again."""
        if (changes := self._trips.get(features.stream)) is None:
            changes = self._trips[features.stream] = NotableChanges(self._apps)
            self._keep([trip_started(features.setup.info)])
        return changes

    def follow(
        self, features: Features, changes: NotableChanges, decisions: Sequence[Decision]
    ) -> None:
        has_alarm = False
        for decision in decisions:
            has_alarm = has_alarm or decision.get(ALARM, False)
            if changed := changes.of(decision):
                self._keep([trip_event(features.setup.info, decision["t"], n) for n in changed])
        if has_alarm:
            own = by_app(decisions)
            raised = (each for app in self._apps for each in alarms_in(app, own.get(app.name, ())))
            self._keep([TripAlarm(features.vehicle, features.trip, alert) for alert in raised])
        if features.last:
            self._trips.pop(features.stream, None)

    def _keep(self, events: Sequence[Event | TripAlarm]) -> None:
        if len(self._waiting) > _MOST_WAITING:
            DROPPED.labels("overload").inc(len(events))
        else:
            self._waiting += events
            self._send()

    def _send(self) -> None:
        self._service.details["events_waiting"] = len(self._waiting)
        if self._waiting and not self._sent:
            sent = list(islice(self._waiting, _AT_ONCE))
            request = KeepEvents(
                events=[each for each in sent if isinstance(each, Event)],
                alarms=[each for each in sent if isinstance(each, TripAlarm)],
            )
            self._sent = len(sent)
            self._service.ask(request, self._on_answer, self._on_answer)

    def _on_answer(self, error: object) -> None:
        if error:
            DROPPED.labels("failed").inc(self._sent)
        for _ in range(self._sent):
            self._waiting.popleft()
        self._sent = 0
        self._send()
