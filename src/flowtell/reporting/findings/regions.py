"""Where an answer comes from: regions' shares and departures, spread over their cells."""

import re
from collections.abc import Iterable, Iterator, Mapping

import numpy as np
import pandas as pd

from flowtell.base.arrays import Bools, Floats, Ints
from flowtell.features.cells.patches import wall_piece
from flowtell.flow.flow import Flow
from flowtell.models.inputs.columns import is_field, split_name, values_of
from flowtell.reporting.words import region_name

CLUSTERS = "cluster"
# A column that varies by less than this share of its size is constant but for rounding.
_CONSTANT = 1e-6
_MOST_LEADING, _LEAST_SHARE = 3, 0.005
_MINOR = 0.25  # Of the share of the set that an answer rests on most.


class Layout:
    """Sets of regions on one mesh. The bands over a piece of wall, too thin to see, count as one.

    Args:
        sets: For each, its regions' names, and each cell's index into them or -1.
        clusters: What each region of the set `CLUSTERS` is, in words.
    """

    def __init__(
        self,
        flow: Flow,
        sets: Mapping[str, tuple[Iterable[str], Ints]],
        clusters: Iterable[str] = (),
    ) -> None:
        self._roles = dict(zip(sets.get(CLUSTERS, [()])[0], clusters, strict=False))
        self._sets = [(name, [*map(wall_piece, own)], at) for name, (own, at) in sets.items()]
        for name, pieces, labels in list(self._sets):
            # A mean over a whole wall has no cells of its own, and takes its stations'.
            if (wholes := [*map(_whole_wall, pieces)]) != pieces:
                self._sets.append((name, wholes, labels))
        walls = {name: part for name, part in flow.boundaries.items() if part.kind == "wall"}
        self._walls = {name: flow.mesh.owner[part.faces] for name, part in walls.items()}

    def summed(self, shares: pd.Series) -> Floats:
        """For each cell, the sum of the shares of the regions that hold it."""
        own = by_piece(shares)
        held = np.sort([np.append(rows, -1)[labels] for rows, labels in self._rows(own)], axis=0)
        # Two sets may have one piece of wall in common.
        held[1:][held[1:] == held[:-1]] = -1
        return np.append(own.to_numpy(float), 0)[held].sum(axis=0)

    def painted(self, values: pd.Series, shares: pd.Series) -> Floats:
        """Regions' values over their cells, or NaN, from the sets that `shares` mostly rest on.

        Where those overlap, a set that covers few cells lies on top.
        """
        values, layers = values.groupby(wall_piece).agg(_farthest), []
        weights = by_piece(shares).reindex(values.index, fill_value=0).to_numpy()
        for rows, labels in self._rows(values):
            spread = np.append(values.to_numpy(float), np.nan)[np.append(rows, -1)[labels]]
            layers.append((weights[np.unique(rows[rows >= 0])].sum(), spread))
        least, found = _MINOR * max(weight for weight, _ in layers), np.nan * layers[0][1]
        for weight, spread in sorted(layers, key=lambda x: (np.isnan(x[1]).mean() > 0.5, x[0])):
            if weight >= least:
                found = np.where(np.isnan(spread), found, spread)
        return found

    def name_of(self, piece: str) -> str:
        """In words: with a cluster's role, or with its wall's name if there are several."""
        words = region_name(piece)
        if role := self._roles.get(piece):
            return f"{words}: {role}"
        if "wall" in words.split() and len(self._walls) > 1:
            cells = self.cells_of(piece)
            touching = pd.Series({name: cells[own].sum() for name, own in self._walls.items()})
            if touching.max() > 0.5 * touching.sum():
                return f"{touching.idxmax()}: {words}"
        return words

    def cells_of(self, piece: str) -> Bools:
        sets = self._rows(pd.Series({piece: 1.0}))
        return np.any([np.append(rows == 0, False)[labels] for rows, labels in sets], axis=0)

    def _rows(self, by_name: pd.Series) -> Iterator[tuple[Ints, Ints]]:
        """For each set, its regions' rows in a series or -1, and each cell's region."""
        row = {name: i for i, name in enumerate(by_name.index)}
        for name, pieces, labels in self._sets:
            # A set whose regions' names were taken has its own before them.
            own = [row.get(f"{name}_{piece}", row.get(piece, -1)) for piece in pieces]
            yield np.array(own, np.int32), labels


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


def _whole_wall(station: str) -> str:
    return re.sub(r"^(?:body|wall)(\d+)(?:_\d+)?_at\d+$", r"surface\1", station)


def _farthest(values: pd.Series) -> float:
    return float(values.iloc[np.abs(values.to_numpy()).argmax()])
