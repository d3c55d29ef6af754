"""Columns of the labels that are no target: identifiers, groups, and copies of an input."""

import re
from collections.abc import Iterable, Mapping
from decimal import Decimal

import numpy as np
import pandas as pd

from flowtell.base.errors import InputError, quoted
from flowtell.io.refusals import naming
from flowtell.io.tables.numerals import PLAIN
from flowtell.models.kinds import MEASURES, as_numbers, infer_kind, is_whole, words_of
from flowtell.study.inputs import LabelSettings

_SERIALS = {"id", "no", "nr", "num", "number", "index", "idx", "uuid", "serial", "name"}
_RUNS = {"id", "case", "job", "run", "row", "seed", "sim", "simulation", "slurm", "unnamed"}
_SUBJECTS = {"patient", "subject", "participant", "donor", "specimen", "person", "animal"}
_SHAPES = {"geometry", "geom", "geo", "design", "shape", "mesh", "model", "group", "family"}
# No fluid's kinematic viscosity is above this in m2/s, and no Nusselt number is below it.
MOST_VISCOUS = 0.01


def named_like(names: Iterable[str], targets: Iterable[str]) -> list[str]:
    """The names that are a target's, but for letter case and punctuation."""
    taken = {_bare(target) for target in targets}
    return [name for name in names if _bare(name) in taken]


def _bare(name: str) -> str:
    # One letter is a symbol, whose case matters: a thickness t is no temperature T.
    return re.sub(r"[\W_]", "", name).casefold() if len(name) > 1 else name


def checked_kinds(table: pd.DataFrame, settings: LabelSettings) -> Mapping[str, str | None]:
    """Each target's kind, once it is clear that no other column of the study gives it away."""
    inputs = [name for name in settings.inputs if name in table or name in settings.conditions]
    used = [*settings.targets, *settings.conditions, settings.group]
    used += [scale for scale in (settings.speed, settings.length) if isinstance(scale, str)]
    with naming(settings.labels or str(settings.label_pattern)):
        for name in used:
            if name and name not in table:
                raise InputError(f"no column {name!r}. It has {quoted(table.columns, 20)}.")
        kinds = {
            name: kind or infer_kind(table[name], table) for name, kind in settings.targets.items()
        }
        _require_plain(table, kinds, used)
        for name in kinds:
            copies = copied_from(table[name], table[inputs])
            if settings.group and table[name].equals(table[settings.group]):
                copies.append(settings.group)
            if copies:
                raise InputError(
                    f"the target {name!r} only repeats {quoted(copies)}, which the study is "
                    "given. Choose another target, or do not give that."
                )
    return kinds


def is_identifier(column: pd.Series) -> bool:
    """Whether a column only tells runs or subjects apart, by its name or by its numbers."""
    words, values = words_of(column.name), column.dropna()
    numbers = as_numbers(values)
    if not is_whole(numbers.dropna()).all():
        return False
    if words & (_RUNS | _SUBJECTS) and words <= _RUNS | _SUBJECTS | _SERIALS:
        return True
    if "id" in words or (words and words <= _SERIALS | _SHAPES) or column.name == "#":
        return values.nunique() > max(len(values) / 2, 2)
    if MEASURES & words or not values.is_unique or numbers.isna().any():
        return False
    # Serial numbers count the rows, or are large, close together, and not round.
    counts = numbers.min() in (0, 1) and np.ptp(numbers) == len(numbers) - 1 > 10
    return bool(counts or (numbers.min() > max(1000, 20 * np.ptp(numbers)) and any(numbers % 10)))


def may_be_viscosity(column: pd.Series) -> bool:
    """Whether it is named `nu` in any letter case, and its values are no Nusselt numbers."""
    return str(column.name).casefold() == "nu" and as_numbers(column).max() <= MOST_VISCOUS


def names_groups(column: pd.Series, labels: pd.DataFrame) -> bool:
    """Whether it names subjects, or many things that each have several cases and one label."""
    words, values = words_of(column.name), column.dropna()
    count = values.nunique()
    if words & _SUBJECTS and words <= _SUBJECTS | _SERIALS:
        return 1 < count < len(values)
    is_numbered = words & _SERIALS or values.str.fullmatch(r"[^\W\d]\D*\d+").all()
    fewest = 5 if words & _SHAPES else 8 if is_numbered else np.inf
    settled = (labels.groupby(column).nunique().max() == 1) & (labels.nunique() > 1)
    return bool(fewest <= count <= len(values) / 1.5 and settled.any())


def one_spelling(column: pd.Series) -> pd.Series:
    """Values that may be the same, such as M and m, or 1, 01 and 1.0, spelt as the first is."""
    values = column.dropna()
    keys = values.map(lambda v: str(Decimal(v).normalize()) if PLAIN.fullmatch(v) else v.casefold())
    return values.groupby(keys).transform("first").reindex(column.index)


def _require_plain(
    table: pd.DataFrame, kinds: Mapping[str, str | None], used: Iterable[object]
) -> None:
    """Refuse classes that may be one or two, and a column that may or may not be the viscosity."""
    for name in (name for name, kind in kinds.items() if kind == "class"):
        values = table[name].dropna()
        merged = one_spelling(values)
        if doubtful := list(values[merged.isin(merged[merged != values])].unique()):
            raise InputError(
                f"The target {name!r} has {quoted(doubtful)}, which may be one class or several. "
                "Spell them alike, or tell them apart by more than letter case or zeros."
            )
    for name in table.columns.difference(list(used)) if "nu" not in table else ():
        if may_be_viscosity(table[name]):
            raise InputError(
                f"The column {name!r} may be the viscosity, or a Nusselt number. Rename it `nu` if "
                "it is the viscosity; otherwise make it a target or a condition, or rename it."
            )


def copied_from(target: pd.Series, inputs: pd.DataFrame) -> list[str]:
    """The inputs that give a target away: the same values, in another unit or as a formula.

    A target that merely rises with an input, as a pressure drop does with the speed, is physics.
    """
    for name in inputs:
        both = pd.concat([target, inputs[name]], axis=1, keys=["y", "x"]).dropna()
        if both["y"].nunique() > 1 and _is_copy(both["y"], both["x"]):
            return [name]
    # A product of inputs and their inverses, such as a Reynolds number.
    numbers = pd.concat([inputs, target], axis=1).apply(as_numbers).dropna()
    logs = np.log(numbers.loc[:, (numbers > 0).all()]).drop_duplicates()
    if target.name not in logs or len(logs) < logs.shape[1] + 3:
        return []
    x = logs.drop(columns=target.name) - logs.drop(columns=target.name).mean()
    powers = np.linalg.lstsq(x, logs[target.name] - logs[target.name].mean())[0].round().clip(-1, 1)
    shape = np.exp(x @ powers)
    is_product = powers.any() and _fits(target[x.index], shape.to_numpy()[:, None])
    return list(x.columns[powers != 0]) if is_product else []


def _is_copy(y: pd.Series, x: pd.Series) -> bool:
    ys, xs = as_numbers(y), as_numbers(x)
    if y.str.casefold().equals(x.str.casefold()):
        return True
    if xs.isna().any():
        return False
    if ys.isna().any():
        # Classes under numbers of their own.
        return y.nunique() == xs.nunique() == len({*zip(y, xs, strict=True)}) <= len(y) / 2
    is_rounded = (
        xs.nunique() > 2 and ((xs - ys).abs() <= np.maximum(_rounding(x), _rounding(y))).all()
    )
    return bool(is_rounded or (len(y) > 4 and _fits(y, np.column_stack([xs, np.ones(len(x))]))))


def _fits(y: pd.Series, terms: np.ndarray) -> bool:
    """Whether the numbers are a sum of the terms, but for their rounding."""
    numbers = as_numbers(y).to_numpy()
    left = np.abs(numbers - terms @ np.linalg.lstsq(terms, numbers)[0])
    span = np.ptp(numbers)
    return bool((left < np.clip(2 * _rounding(y), 1e-6 * span, 0.02 * span)).all())


def _rounding(texts: pd.Series) -> float:
    """Half the last place, whether or not trailing zeros are written."""
    places = [int(Decimal(text).normalize().as_tuple().exponent) for text in texts]
    return 0.5001 * 10.0 ** float(np.median(places))
