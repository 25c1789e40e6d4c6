"""One model's styles at the speeds that the core has lately been asked about."""

import numpy as np

from driveprint.apps.base import Answer, Query
from driveprint.apps.batched_decider import Call, Task
from driveprint.apps.cruise.controller import Style
from driveprint.apps.cruise.model import TOP_SPEED, speed_code, styles_of_trips
from driveprint.learning.fixed_point import CoreModel

_AHEAD = speed_code(0.5)
"""A question costs far more than a row in it, so it also covers the next half m/s either way."""
_TOP_CODE = speed_code(TOP_SPEED)
_MOST_KNOWN = 8 * _AHEAD


class StyleTable:
    def __init__(self, model: CoreModel) -> None:
        self.model = model
        self.known: dict[int, list[float] | None] = {}
        """By speed code. One that is wanted but not yet answered has None."""
        self.wanted: list[int] = []

    def at(self, code: int) -> Style | None:
        return Style(*values) if (values := self.known.get(code)) else None

    def want(self, code: int) -> None:
        """Have the next query ask about this speed, and about the unknown ones near it."""
        known = self.known
        if known.get(code):
            del known[code]
        near = range(max(code - _AHEAD, 0), min(code + _AHEAD, _TOP_CODE) + 1)
        new = [each for each in near if each not in known]
        known.update(dict.fromkeys(new))
        self.wanted += new

    def query(self) -> Query:
        return Query(self.model.network, np.array(self.wanted, np.int16)[:, None])

    def take(self, answer: Answer) -> Task[None]:
        """Without an answer it forgets all, so that a core that has failed is never hidden."""
        if answer is None:
            self.known.clear()
        else:
            styles = yield Call(styles_of_trips, None, (self.model, answer))
            self.known.update(zip(self.wanted, styles, strict=True))
        self.wanted = []

    def trim(self) -> None:
        """Keep only the latest answers, since a fleet has thousands of tables."""
        for code in list(self.known)[:-_MOST_KNOWN]:
            del self.known[code]
