"""Units as people spell them, and their factors to the catalogue's SI units."""

# ruff: noqa: RUF001  Some spellings are Cyrillic or Turkish.

import math
import re
import unicodedata
from functools import lru_cache

STANDARD_GRAVITY = 9.80665

_DEGREE = math.pi / 180
# UTF-8 that was once read as Windows-1252 has an Â before each ° and ².
_SYMBOLS = str.maketrans({"%": "percent", "°": "deg", "μ": "u", "ı": "i", "â": ""})

# For each SI unit, the factor of each group of spellings. The very first is the likeliest.
_SPELLINGS = {
    "s": {
        "s sec secs second seconds sek сек с": 1.0,
        "ms msec millis milliseconds": 1e-3,
        "us usec micros microseconds": 1e-6,
        "ns nanos nanoseconds": 1e-9,
        "min minutes": 60.0,
        "h hours": 3600.0,
    },
    "m/s": {
        "km/h kph kmph km/hr km/hour km/u km/t km/sa км/ч км/год Unit_KiloMeterPerHour": 1 / 3.6,
        "m/s mps m/sec meters/second metres/second м/с": 1.0,
        "mph mi/h miles/hour миль/ч": 0.44704,
        "kn kt kts knots": 1852 / 3600,
    },
    "m/s²": {
        "m/s² m/s/s mps2 m/sec2 м/с² Unit_MeterPerSeconSquar": 1.0,
        "g Unit_ForceOfGravi": STANDARD_GRAVITY,
        "ft/s² ft/sec2": 0.3048,
    },
    "m": {"m meters metres": 1.0, "cm": 0.01, "ft feet": 0.3048},
    "rad": {"deg degree degrees °Grad Unit_DegreOfArc": _DEGREE, "rad radians": 1.0},
    "rad/s": {
        "deg/s deg/sec dps degrees/second": _DEGREE,
        "deg/sek °Grad/s Grad/sec Unit_DegreOfArcPerSecon": _DEGREE,
        "rad/s rad/sec rad_per_s radps": 1.0,
        "rpm 1/min /min r/min rev/min U/min upm tr/min giri/min obr/min ot/min": math.pi / 30,
        "об/мин об/хв dev/dk d/dk tpm Unit_MinutInver": math.pi / 30,
    },
    "Pa": {"bar Unit_Bar": 1e5, "Pa": 1.0, "kPa": 1e3, "MPa": 1e6, "psi": 6894.757},
    "W": {"kW кВт": 1e3, "W watts": 1.0, "hp bhp": 745.69987, "PS": 735.49875},
    "Nm": {"Nm Н·м Unit_NewtoMeter": 1.0, "lb-ft ft-lb ft-lbs lbf-ft ft-lbf": 1.3558179},
    "K": {"K kelvin °C celsius": 1.0, "°F fahrenheit": 5 / 9},  # Differences only.
    "1": {"% pct Unit_PerCent": 0.01, "1 0-1 fraction ratio bool on/off": 1.0},
}


@lru_cache(maxsize=4096)
def squash(text: str) -> str:
    """Letters and digits alone, so that `Speed (km/h)` and `speed_kmh` compare equal."""
    plain = unicodedata.normalize("NFKC", text).casefold().translate(_SYMBOLS)
    return re.sub(r"[\W_]", "", plain)


_FACTORS = {
    si_unit: {squash(unit): factor for group, factor in groups.items() for unit in group.split()}
    for si_unit, groups in _SPELLINGS.items()
}
_ALL_UNITS = {unit for factors in _FACTORS.values() for unit in factors}


def factor_to(si_unit: str, unit: str) -> float | None:
    """What turns `unit` into `si_unit`, or None if it measures something else."""
    return _FACTORS[si_unit].get(squash(unit))


def usual_units(si_unit: str) -> list[str]:
    firsts: dict[float, str] = {}
    for group, factor in _SPELLINGS[si_unit].items():
        firsts.setdefault(factor, group.split()[0])
    return list(firsts.values())


def is_unit(text: str) -> bool:
    return squash(text) in _ALL_UNITS
