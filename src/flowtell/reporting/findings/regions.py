"""Where an answer comes from: regions' shares and departures, spread over their cells."""

from collections.abc import Iterable, Iterator, Mapping

import numpy as np
import pandas as pd

from flowtell.base.arrays import Bools, Floats, Ints
from flowtell.features.cells.patches import wall_piece
from flowtell.models.inputs.columns import is_field, split_name, values_of
from flowtell.reporting.words import region_name

CLUSTERS = "cluster"
# A column that varies by less than this share of its size is constant but for rounding.
_CONSTANT = 1e-6
_MOST_LEADING, _LEAST_SHARE = 3, 0.005


class Layout:
    """Sets of regions on one mesh. The bands over a piece of wall, too thin to see, count as one.

    Args:
        sets: For each, its regions' names, and each cell's index into them or -1.
        clusters: What each region of the set `CLUSTERS` is, in words.
    """

    def __init__(
        self, sets: Mapping[str, tuple[Iterable[str], Ints]], clusters: Iterable[str] = ()
    ) -> None:
        self._roles = dict(zip(sets.get(CLUSTERS, [()])[0], clusters, strict=False))
        self._sets = {name: ([*map(wall_piece, own)], at) for name, (own, at) in sets.items()}

    @property
    def labels(self) -> dict[str, Ints]:
        return {name: labels for name, (_, labels) in self._sets.items()}

    def summed(self, shares: pd.Series) -> Floats:
        """For each cell, the sum of the shares of the regions that hold it."""
        return np.nansum([*self._spread(by_piece(shares))], axis=0)

    def largest(self, values: pd.Series) -> Floats:
        """For each cell, its regions' value that is farthest from zero; NaN if it has none."""
        spread = np.array([*self._spread(values.groupby(wall_piece).agg(_farthest))])
        chosen = np.nan_to_num(np.abs(spread), nan=-1).argmax(axis=0)
        return np.take_along_axis(spread, chosen[None], 0)[0]

    def name_of(self, piece: str) -> str:
        role = self._roles.get(piece)
        return f"{region_name(piece)}: {role}" if role else region_name(piece)

    def cells_of(self, piece: str) -> Bools:
        return self.summed(pd.Series({piece: 1.0})) > 0

    def _spread(self, by_name: pd.Series) -> Iterator[Floats]:
        known = by_name.to_dict()
        for name, (pieces, labels) in self._sets.items():
            # A set whose regions' names were taken has its own before them.
            own = [known.get(f"{name}_{piece}", known.get(piece, np.nan)) for piece in pieces]
            yield np.array([*own, np.nan])[labels]


def by_piece(shares: pd.Series) -> pd.Series:
    """The shares of regions, and of whole pieces of wall."""
    return shares.groupby(wall_piece).sum()


def leading(shares: pd.Series) -> pd.Series:
    """The few largest of those."""
    top = by_piece(shares).nlargest(_MOST_LEADING)
    return top[top >= _LEAST_SHARE]


def departures(case: pd.DataFrame, usual: pd.DataFrame) -> pd.DataFrame:
    """How one case's averages of fields differ from those of the usual cases.

    By region and quantity: its `value`, their median as `usual`, and the `departure` between
    these in their standard deviations.
    """
    columns = list(filter(is_field, usual.columns))
    others = pd.DataFrame(values_of(usual, columns))
    value, median, spread = values_of(case, columns)[0], others.median(), others.std()
    departure = (value - median) / spread.where(spread > _CONSTANT * median.abs())
    table = pd.DataFrame({"value": value, "usual": median, "departure": departure})
    names = pd.DataFrame(map(split_name, columns), columns=["region", "quantity"])
    return names.join(table).dropna()


def most_unusual_field(table: pd.DataFrame, case: str, others: Iterable[str]) -> str:
    """Of the speed, the pressure and these other fields, that in which a case departs most."""
    names = {"speed": "U", "p": "p"} | {name: name for name in others}
    shown = table[[column for column in table.columns if split_name(column)[1] in names]]
    found = departures(shown.loc[[case]], shown)
    return names[found["quantity"][found["departure"].abs().idxmax()]] if len(found) else "U"


def _farthest(values: pd.Series) -> float:
    return float(values.iloc[np.abs(values.to_numpy()).argmax()])
