"""What people can do on the page. Each form becomes one request on the bus."""

from abc import abstractmethod
from typing import Annotated, Any, Literal

import msgspec

from driveprint.apps.base import Label
from driveprint.apps.registry import load_app
from driveprint.errors import DriveprintError
from driveprint.names import checked_name
from driveprint.store.entries import TripEntry
from driveprint.words import clock, counted
from driveprint_proto import messages as m

Minutes = Annotated[float, msgspec.Meta(ge=0, le=1e6)]


class Action(msgspec.Struct, tag_field="do", kw_only=True):
    vehicle: str = ""
    trip: str = ""

    @abstractmethod
    def request(self) -> m.Request[Any]: ...

    def outcome(self, result: Any) -> str:
        """What to tell the person. Nothing, where the page itself shows the change."""
        return ""


class NameDriver(Action, tag="name"):
    """Enrols, confirms or corrects."""

    driver: str

    def request(self) -> m.Confirm:
        driver = checked_name(self.driver, of="driver")
        return m.Confirm(vehicle=self.vehicle, trip=self.trip, driver=driver)

    def outcome(self, result: str) -> str:
        return result


class ConfirmTrips(Action, tag="confirm"):
    driver: str
    trips: list[str]

    def request(self) -> m.ConfirmTrips:
        if not self.trips:
            raise DriveprintError("no trip is ticked; tick those that this person drove")
        driver = checked_name(self.driver, of="driver")
        return m.ConfirmTrips(vehicle=self.vehicle, ids=self.trips, driver=driver)

    def outcome(self, result: list[TripEntry]) -> str:
        return f"Confirmed {counted(len(result), 'trip')} as {result[0].driver}'s."


class DismissAlarm(Action, tag="dismiss"):
    def request(self) -> m.DismissAlarms:
        return m.DismissAlarms(vehicle=self.vehicle, ids=[self.trip])

    def outcome(self, result: list[TripEntry]) -> str:
        return "The alarm is dismissed. It stays on record in the history."


class LabelStretch(Action, tag="label"):
    """From a minute to another, or the `last` minutes before that other."""

    app: str
    value: str
    to: Minutes
    start: Minutes = 0
    last: Minutes | None = None

    @property
    def _label(self) -> Label:
        start = self.start if self.last is None else max(self.to - self.last, 0)
        if start >= self.to:
            raise DriveprintError("a stretch must end after it starts")
        if self.value not in load_app(self.app).label_values:
            raise DriveprintError(f"{self.app} has no label {self.value!r}")
        return Label(self.app, 60 * start, 60 * self.to, self.value)

    def request(self) -> m.LabelStretch:
        return m.LabelStretch(vehicle=self.vehicle, trip=self.trip, label=self._label)

    def outcome(self, result: None) -> str:
        stretch = f"{clock(self._label.start_s)} to {clock(self._label.end_s)}"
        return f"Labelled {stretch} of this trip as {self.value}."


class ForgetDriver(Action, tag="forget"):
    driver: str

    def request(self) -> m.ForgetDriver:
        return m.ForgetDriver(driver=self.driver)

    def outcome(self, result: None) -> str:
        return f"{self.driver} is forgotten."


class ArmAlarm(Action, tag="arm"):
    armed: bool

    def request(self) -> m.Configure:
        return m.Configure(vehicle=self.vehicle, app="identity", changes={"armed": self.armed})

    def outcome(self, result: dict[str, Any]) -> str:
        return f"The alarm is {'armed' if result['armed'] else 'off'} from the next trip on."


class Steer(Action, tag="steer"):
    move: str = "speed"
    speed: float | Literal["own"] = "own"
    driver: str = ""

    def request(self) -> m.Steer:
        action = "driver" if self.driver else self.move
        speed = None if self.speed == "own" else self.speed
        fields = {"action": action, "speed": speed, "driver": self.driver or None}
        return msgspec.convert(fields, m.Steer)


class Scale(Action, tag="scale"):
    accelerators: int

    def request(self) -> m.Scale:
        return m.Scale(accelerators=self.accelerators)

    def outcome(self, result: None) -> str:
        return f"Running {counted(self.accelerators, 'accelerator')}."


def parse_action(form: dict[str, Any]) -> tuple[Action, m.Request[Any]]:
    kinds = (
        NameDriver
        | ConfirmTrips
        | DismissAlarm
        | LabelStretch
        | ForgetDriver
        | ArmAlarm
        | Steer
        | Scale
    )
    try:
        action: Action = msgspec.convert(form, kinds, strict=False)
        return action, action.request()
    except msgspec.ValidationError as error:
        raise DriveprintError(f"the form is not filled in rightly: {error}") from None
