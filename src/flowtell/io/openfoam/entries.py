"""The entries of an OpenFOAM dictionary, and their values in SI units."""

import math
import re
from collections.abc import Callable
from contextlib import suppress

from flowtell.base.errors import InputError

UNKNOWN = "#unknown"  # stands for what only OpenFOAM can compute

_MASS, _LENGTH, _TIME = (1, 0, 0), (0, 1, 0), (0, 0, 1)
_VISCOSITY, _DYNAMIC_VISCOSITY, _PRESSURE = (0, 2, -1), (1, -1, -1), (1, -1, -2)
# Each unit's size, and its powers of mass, length, time, temperature, moles and current.
_SIZES: dict[tuple[int, ...], dict[str, float]] = {
    (): {"1": 1, "dimless": 1, "rad": 1, "deg": math.pi / 180, "rot": 2 * math.pi, "%": 0.01},
    _MASS: {"kg": 1, "mass": 1, "g": 1e-3},
    _LENGTH: {"m": 1, "length": 1, "km": 1e3, "cm": 1e-2, "mm": 1e-3, "um": 1e-6},
    _TIME: {"s": 1, "time": 1, "ms": 1e-3, "us": 1e-6, "min": 60, "hr": 3600},
    _VISCOSITY: {"kinematicViscosity": 1, "St": 1e-4, "cSt": 1e-6},
    _DYNAMIC_VISCOSITY: {"dynamicViscosity": 1, "P": 0.1, "cP": 1e-3},
    _PRESSURE: {"Pa": 1, "pressure": 1, "kPa": 1e3, "MPa": 1e6, "bar": 1e5, "atm": 101325},
    (0, 0, 0, 1): {"K": 1, "temperature": 1},
    (0, 0, 0, 0, 1): {"kmol": 1},
    (0, 0, 0, 0, 0, 1): {"A": 1},
    (0, 0, -1): {"Hz": 1, "rate": 1, "rpm": math.pi / 30},
    (0, 2): {"area": 1},
    (0, 3): {"volume": 1},
    (0, 1, -1): {"velocity": 1},
    (0, 1, -2): {"acceleration": 1},
    (0, 2, -2): {"kinematicPressure": 1},
    (1, -3): {"density": 1},
    (1, 1, -2): {"N": 1, "force": 1},
    (1, 2, -2): {"J": 1, "energy": 1},
    (1, 2, -3): {"W": 1, "power": 1},
}
_UNITS = {name: (size, powers) for powers, sizes in _SIZES.items() for name, size in sizes.items()}
_FACTOR = re.compile(r"\s*([*/]?)\s*([A-Za-z%]+|1)(?:\^(-?\d))?\s*")
_SWITCHES = {
    **dict.fromkeys(("true", "yes", "on", "y", "t", "any"), True),
    **dict.fromkeys(("false", "no", "off", "n", "f", "none"), False),
}


class UnevaluatedError(InputError):
    """A value hangs on code, a unit, a variable or a file that only OpenFOAM knows."""


class Dictionary(dict[str, "list[str] | Dictionary"]):
    """Entries by keyword: dictionaries, and lists of words without their round brackets.

    A keyword in quotes is a pattern. `is_partial` says that OpenFOAM may have found more entries.
    A look-up gives what OpenFOAM would, None or nothing if the entry is absent, and otherwise
    raises `UnevaluatedError`.
    """

    is_partial = False

    def __bool__(self) -> bool:
        return len(self) > 0 or self.is_partial

    def find(self, key: str) -> list[str] | Dictionary | None:
        """The entry of that name, or else of the last pattern that fits, known or not."""
        if key in self:
            return self[key]
        for pattern in reversed(self):
            if pattern.startswith('"') and matches(pattern, key):
                return self[pattern]
        return [UNKNOWN] if self.is_partial else None

    def section(self, *keys: str) -> Dictionary:
        """The dictionary at a path of keys; an empty one if there is none."""
        found = self
        for key in keys:
            entry = found.find(key)
            found = entry if isinstance(entry, Dictionary) else Dictionary()
            found.is_partial |= entry == [UNKNOWN]
        return found

    def sections(self) -> dict[str, Dictionary]:
        """All the dictionaries in this one."""
        if self.is_partial or [UNKNOWN] in self.values():
            raise UnevaluatedError("a dictionary has entries that flowtell does not evaluate")
        return {k: v for k, v in self.items() if isinstance(v, Dictionary) and k != "FoamFile"}

    def coefficients(self, model: str | None) -> Dictionary:
        """Where a model's settings stand: in `<model>Coeffs`, or else here."""
        entry = self.find(f"{model}Coeffs")
        return entry if isinstance(entry, Dictionary) else self

    def words(self, key: str) -> list[str]:
        entry = self.find(key)
        if not isinstance(entry, list):
            return []
        if UNKNOWN in entry:
            raise UnevaluatedError(f"{key} is set in a way that flowtell does not evaluate")
        return entry

    def word(self, key: str) -> str | None:
        words = self.words(key)
        return words[-1].strip('"') if words else None

    def switch(self, key: str, *, default: bool) -> bool:
        found = truth(self.word(key) or str(default).lower())
        if found is None:
            raise UnevaluatedError(f"{key} is neither on nor off")
        return found

    def numbers(self, key: str) -> list[float]:
        """A constant's components, after any name, and times any unit before or after them."""
        if isinstance(self.find(key), Dictionary):  # a function of time or of another variable
            function = self.section(key)
            if function.word("type") in ("constant", "uniform"):
                return function.numbers("value")
            raise UnevaluatedError(f"{key} is not a constant")
        words = self.words(key)
        size = math.prod(unit(word)[0] for word in words if word.startswith("["))
        values = [word for word in words if not word.startswith("[")]
        if len(values) > 1 and values[0].isidentifier():
            is_name = values[0] in (key, "constant", "uniform") or len(values) == 2
            values = values[1:] if is_name or words[1].startswith("[") else values
        try:
            return [size * float(value) for value in values]
        except ValueError:
            raise UnevaluatedError(f"{key} is not a constant") from None

    def number(self, key: str) -> float | None:
        values = self.numbers(key)
        if len(values) > 1:
            raise UnevaluatedError(f"{key} is not one number")
        return values[0] if values else None

    def required(self, key: str) -> float:
        value = self.number(key)
        if value is None:
            raise UnevaluatedError(f"{key} is not stated")
        return value


def unless_unevaluated[T](look_up: Callable[..., T], *arguments: object) -> T | None:
    """A value that can be done without."""
    with suppress(UnevaluatedError):
        return look_up(*arguments)
    return None


def matches(keyword: str, name: str) -> bool:
    """Whether a keyword, which is a pattern if it is in quotes, stands for a name."""
    with suppress(re.error):
        return keyword == name or (keyword[0] == '"' and bool(re.fullmatch(keyword[1:-1], name)))
    return False


def truth(word: str) -> bool | None:
    """A switch's or a number's truth; None for any other word."""
    try:
        return abs(float(word)) > 0.5
    except ValueError:
        return _SWITCHES.get(word)


def unit(text: str) -> tuple[float, tuple[float, ...]]:
    """The size and the seven SI powers of `[0 2 -1 0 0 0 0]`, `[cm^2 s^-1]` or `[m^2/s]`."""
    inside = text.strip("[]").strip()
    with suppress(ValueError):
        powers = [float(power) for power in inside.split()]
        if len(powers) in (0, 5, 7):
            return 1.0, (*powers, *[0.0] * (7 - len(powers)))
    factors = _FACTOR.findall(inside)
    if _FACTOR.sub("", inside) or any(name not in _UNITS for _, name, _ in factors):
        raise UnevaluatedError(f"flowtell does not know the unit {text}")
    size, powers = 1.0, [0.0] * 7
    for operator, name, exponent in factors:
        times = int(exponent or 1) * (-1 if operator == "/" else 1)
        size *= _UNITS[name][0] ** times
        for i, power in enumerate(_UNITS[name][1]):
            powers[i] += times * power
    return size, tuple(powers)
