"""The numbers in OpenFOAM's ASCII lists. NumPy's parser would take most of a case's whole time."""

import numpy as np

from flowtell.base.kernels import kernel

END_OF_LIST = -1
_POWERS_OF_TEN = np.array([float(f"1e{power}") for power in range(309)])
_SPACE, _OPEN, _CLOSE, _PLUS, _MINUS, _POINT, _ZERO, _NINE = b" ()+-.09"
_E, _I, _N, _LOWER_CASE = *b"ein", 32


def parse_numbers(
    text: memoryview, out: np.ndarray, *, mark_ends: bool = False
) -> np.ndarray | None:
    """The numbers between spaces and brackets, in as much of `out` as they fill.

    They are exact up to 15 digits and powers of 22, and else within a few units of the last bit.
    With `mark_ends`, each closing bracket counts as `END_OF_LIST`. None if the text has anything
    else in it, or too many numbers.
    """
    count = _parse(np.frombuffer(text, np.uint8), out, mark_ends, _POWERS_OF_TEN)
    return None if count < 0 else out[:count]


@kernel
def _parse(text: np.ndarray, out: np.ndarray, mark_ends: bool, powers: np.ndarray) -> int:
    at = count = 0
    while at < len(text):
        byte = text[at]
        if byte <= _SPACE or byte == _OPEN or (byte == _CLOSE and not mark_ends):
            at += 1
            continue
        if count == len(out):
            return -1
        if byte == _CLOSE:
            out[count], count, at = END_OF_LIST, count + 1, at + 1
            continue
        sign = -1.0 if byte == _MINUS else 1.0
        at += (byte == _MINUS) | (byte == _PLUS)
        if at < len(text) and (text[at] | _LOWER_CASE == _N or text[at] | _LOWER_CASE == _I):
            out[count], count, at = np.nan, count + 1, at + 3  # nan or inf: either is refused
            continue

        digits = n_digits = power = 0
        after_point = False
        while at < len(text):
            byte = text[at]
            if _ZERO <= byte <= _NINE:
                if digits < 10**17:
                    digits, power = 10 * digits + byte - _ZERO, power - after_point
                else:
                    power += not after_point
                n_digits += 1
            elif byte == _POINT and not after_point:
                after_point = True
            else:
                break
            at += 1
        if at + 1 < len(text) and text[at] | _LOWER_CASE == _E:
            direction, exponent = -1 if text[at + 1] == _MINUS else 1, 0
            at += 1 + ((text[at + 1] == _MINUS) | (text[at + 1] == _PLUS))
            while at < len(text) and _ZERO <= text[at] <= _NINE:
                exponent = 10 * exponent + text[at] - _ZERO if exponent < 1000 else exponent
                at += 1
            power += direction * exponent
        if n_digits == 0 or (at < len(text) and text[at] > _CLOSE):
            return -1
        scale = powers[abs(power)] if abs(power) < len(powers) else np.inf
        out[count] = sign * (digits / scale if power < 0 else digits * scale)
        count += 1
    return count
