"""The simulation's step, and the two kinds of slow change that its parts are made of."""

import math
from random import Random

RATE_HZ = 10
STEP_S = 1 / RATE_HZ


class Lag:
    """A value that follows its aim with a time constant."""

    def __init__(self, time_constant_s: float, value: float = 0.0) -> None:
        self.value = value
        self._share = 1 - math.exp(-STEP_S / time_constant_s)

    def follow(self, aim: float) -> float:
        self.value += (aim - self.value) * self._share
        return self.value


class Drift:
    """A value that wanders around 0: an Ornstein-Uhlenbeck process."""

    def __init__(
        self, chance: Random, deviation: float, time_constant_s: float, step_s: float = STEP_S
    ) -> None:
        self._uniform = chance.random
        self._kept = math.exp(-step_s / time_constant_s)
        # Uniform kicks add up to a normal spread, and cost a fifth of normal ones.
        self._kick = deviation * math.sqrt(12 * (1 - self._kept**2))
        self._value = 0.0

    def step(self) -> float:
        self._value = self._value * self._kept + (self._uniform() - 0.5) * self._kick
        return self._value
