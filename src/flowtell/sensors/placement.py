"""Choosing the places whose noisy readings say most about the targets.

Sensors are added one by one, and then exchanged until no exchange helps (Fedorov's algorithm). A
set is judged by closed forms: for a number, the error left by linear regression, over all the
cases and within neighbourhoods of similar ones; for a class, the error of discriminants.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence

import numpy as np
from scipy.spatial import KDTree

from flowtell.base.arrays import Bools, Floats, Ints
from flowtell.base.errors import InputError
from flowtell.models.training_set import TrainingSet
from flowtell.sensors.components import (
    MAX_RANK,
    filled,
    neighbourhoods,
    principal_axes,
    similarity,
)
from flowtell.sensors.fitting import InnerFolds, Task
from flowtell.sensors.noise import Errors
from flowtell.sensors.settings import Sensor

_NEIGHBOURHOODS, _CASES_A_NEIGHBOURHOOD, _OVERLAP = 12, 20, 1.0
_GLOBAL_SHARE = 0.3
_MOST_SIGNALS, _FEWEST_JUDGED = 2_000_000, 40
_POOLING = 0.03
# Odds fall as this power of the distance, and softly, or the luck of a few cases would decide.
_FREEDOM, _TAIL, _TEMPERATURE = 5, 9, 3
_EXCHANGES = 4
_SKETCHED, _TRIAL_PLACES = 200, 12


def place(
    data: TrainingSet, sensors: Sequence[Sensor], counts: Iterable[int], spacing: float = 0.0
) -> dict[int, Ints]:
    """For each of some rising counts of places, the columns of the sensors there.

    Args:
        data: Its table holds what the sensors read, and then any known conditions.
        sensors: Those that are `placed` are the candidates. The others are there already.
        spacing: The least distance from a new place to any other sensor.
    """
    search, found = _Search(data, sensors, spacing), {}
    chosen: list[int] = []
    for count in counts:
        while len(chosen) < count:
            if not np.isfinite(losses := search.losses(chosen)).any():
                raise InputError(
                    f"Only {len(chosen)} sensors find room, {spacing:g} apart, at places that "
                    "every case has. Ask for fewer, lower the spacing, or allow more places."
                )
            chosen.append(int(losses.argmin()))
        for _ in range(_EXCHANGES):
            before = set(chosen)
            for i in range(count):
                chosen[i] = int(search.losses(chosen[:i] + chosen[i + 1 :]).argmin())
            if set(chosen) == before:
                break
        columns = search.columns[sorted(chosen)].ravel()
        found[count] = columns[columns >= 0]
    return found


class _Search:
    """The candidates by place.

    Attributes:
        columns: (n_places, n_quantities) their columns; -1 where a place lacks a quantity.
    """

    def __init__(self, data: TrainingSet, sensors: Sequence[Sensor], spacing: float) -> None:
        clean = data.table.to_numpy()
        errors = Errors.of(sensors, clean.shape[1] - len(sensors))
        places: dict[tuple[float, ...], list[int]] = {}
        for i, sensor in enumerate(sensors):
            if sensor.placed:
                places.setdefault(sensor.point, []).append(i)
        width = max(map(len, places.values()))
        self.columns = np.array([own + [-1] * (width - len(own)) for own in places.values()])
        self._points, self._spacing = np.array(list(places)), spacing
        self._open: Bools = ~np.append(np.isnan(clean).any(axis=0), False)[self.columns].any(axis=1)
        if given := [sensor.point for sensor in sensors if not sensor.placed]:
            self._open &= KDTree(given).query(self._points)[0] >= spacing

        # In units of the noise. The last rows are the shared errors, and no cases.
        n, clean = len(clean), filled(clean)
        mean = clean.mean(axis=0)
        x = np.vstack([clean - mean, errors.offsets, errors.gains * mean]) / errors.floored(clean)
        slots, self._criteria = self.columns.T.ravel(), []
        fixed = np.setdiff1d(np.arange(x.shape[1]), slots)
        trial = np.union1d(fixed, self.columns[:: -(-len(places) // _TRIAL_PLACES)])
        trial = trial[trial >= 0]
        is_mixed = len({sensor.quantity for sensor in sensors}) > 1
        inner = InnerFolds(data, clean[:, trial], errors.on(trial)) if is_mixed else None
        for task in Task.all_of(data):
            used = ~np.isin(errors.quantities, inner.best_shape(task).ignored if inner else ())
            known = x[:, fixed] * used[fixed]
            if len(fixed) > MAX_RANK:
                known = known @ principal_axes(known, MAX_RANK)
            own = np.hstack([x[:, slots] * (used[slots] & (slots >= 0)), known])
            kind = _Classes if task.is_class else _Numbers
            self._criteria.append(kind(own[:n], task.y, own[n:], self.columns.shape))

    def losses(self, chosen: list[int]) -> Floats:
        """For each place, the loss if it joins these; infinite if it may not."""
        count, width = self.columns.shape
        taken = [i + count * j for i in chosen for j in range(width)]
        losses = sum(criterion.losses(taken) for criterion in self._criteria)
        allowed = self._open.copy()
        for i in chosen:
            allowed &= ((self._points - self._points[i]) ** 2).sum(axis=1) >= self._spacing**2
        allowed[chosen] = False
        return np.where(allowed, losses, np.inf)


class _Criterion(ABC):
    """A task's loss, from views of its cases. Each has weights, a covariance C and some signals b.

    The sensors S give `b[S] @ inv(C[S, S] + I) @ b[S]`: the variance of a number that they explain,
    if b is its covariance with the readings; or a case's squared distance from a class, if b is its
    departure from that class's mean.

    Attributes:
        groups: (n_cases, n_groups) indicators. C is of departures from each group's mean.
        weights, signals: (n_views, n_cases) and (n_views, n_signals, n_columns).
    """

    groups: Floats
    weights: Floats
    signals: Floats

    def __init__(self, x: Floats, y: Floats, shared: Floats, shape: tuple[int, ...]) -> None:
        known = ~np.isnan(y).any(axis=1)
        x, y = (x, y) if known.all() else (x[known], y[known])
        self._x, self._shared, self._shape = x, shared, shape
        self._columns: dict[int, Floats] = {}
        self.lay_views(x, y)
        slots = np.hsplit(x[:, : shape[0] * shape[1]], shape[1])
        common = np.hsplit(shared[:, : shape[0] * shape[1]], shape[1])
        self._blocks = {
            (a, b): self._paired(slots[a], slots[b])
            + (common[a] * common[b]).sum(axis=0)
            + (a == b)
            for a in range(shape[1])
            for b in range(a, shape[1])
        }

    @abstractmethod
    def lay_views(self, x: Floats, y: Floats) -> None:
        """Set `groups`, `weights` and `signals`."""

    @abstractmethod
    def loss(self, gained: Floats, volumes: Floats) -> Floats:
        """For each place, from each view's gain on each signal, and its log det(C[S, S] + I)."""

    def losses(self, taken: list[int]) -> Floats:
        """For each place, the loss once it has joined these columns and those that were given."""
        (count, width), n_views = self._shape, len(self.weights)
        taken = [*range(count * width, self._x.shape[1]), *taken]
        rows = np.empty((n_views, len(taken), self._x.shape[1]))
        for i, column in enumerate(taken):
            rows[:, i] = self._covariances(column)
        root = np.linalg.inv(np.linalg.cholesky(rows[:, :, taken] + np.eye(len(taken))))
        volumes = -2 * np.log(root.diagonal(axis1=1, axis2=2)).sum(axis=1, keepdims=True)
        rows, seen = root @ rows, self.signals[:, :, taken] @ root.mT
        left = self.signals - seen @ rows
        signals, rows_of = (np.split(a[..., : count * width], width, axis=2) for a in (left, rows))
        blocks = {
            (a, b): block - np.einsum("vkp,vkp->vp", rows_of[a], rows_of[b])
            for (a, b), block in self._blocks.items()
        }
        # A place's quantities join one after another, by Gaussian elimination.
        gained = (seen**2).sum(axis=2, keepdims=True)
        for a in range(width):
            pivot = np.maximum(blocks[a, a], 1.0)
            volumes = volumes + np.log(pivot)
            gained = gained + signals[a] ** 2 / pivot[:, None]
            for b in range(a + 1, width):
                signals[b] -= signals[a] * (blocks[a, b] / pivot)[:, None]
                for c in range(b, width):
                    blocks[b, c] -= blocks[a, b] * blocks[a, c] / pivot
        return self.loss(gained, volumes)

    def _covariances(self, column: int) -> Floats:
        """(n_views, n_columns) with one column."""
        if column not in self._columns:
            own = self._departures(self._x[:, [column]])[:, 0] @ self._x
            self._columns[column] = own + self._shared[:, column] @ self._shared
        return self._columns[column]

    def _departures(self, values: Floats) -> Floats:
        """(n_views, n_columns, n_cases) weighted departures from the mean of each case's group."""
        members = self.weights[:, None] * self.groups.T
        means = members @ values / members.sum(axis=2, keepdims=True)
        return (values - self.groups @ means).mT * self.weights[:, None]

    def _paired(self, a: Floats, b: Floats) -> Floats:
        """(n_views, n_columns) the covariance of each column of one with the same of the other."""
        members = self.weights[:, None] * self.groups.T
        between = (members @ a) * (members @ b) / members.sum(axis=2, keepdims=True)
        return self.weights @ (a * b) - between.sum(axis=1)


class _Numbers(_Criterion):
    """The errors that linear regression leaves: over all the cases, and in each neighbourhood."""

    def lay_views(self, x: Floats, y: Floats) -> None:
        sketch = x[:, :: -(-x.shape[1] // _SKETCHED)]
        places = similarity(sketch @ principal_axes(sketch, MAX_RANK), y)
        count = min(_NEIGHBOURHOODS, len(x) // _CASES_A_NEIGHBOURHOOD)
        local = neighbourhoods(places, count, _OVERLAP)
        self._shares = np.append(_GLOBAL_SHARE, (1 - _GLOBAL_SHARE) * local.mean(axis=1))
        self.groups, self.weights = np.ones((len(x), 1)), np.vstack([np.ones(len(x)), local])
        self.weights /= self.weights.sum(axis=1, keepdims=True)
        departures = self._departures(y)
        self.signals, self._variances = departures @ x, (departures * y.T).sum(axis=2)

    def loss(self, gained: Floats, volumes: Floats) -> Floats:
        return self._shares @ np.sqrt(np.maximum(self._variances[..., None] - gained, 0)).sum(
            axis=1
        )


class _Classes(_Criterion):
    """The error of quadratic discriminants, each case being left out of its own class in turn.

    A class is a view, and the signals are the cases' departures from its mean. Unlike distances
    between means, this sees a fault that may shift a reading either way.
    """

    def lay_views(self, x: Floats, y: Floats) -> None:
        self.groups = y[:, y.any(axis=0)]
        counts = self.groups.sum(axis=0)
        members = self.groups.T / counts[:, None]
        self.weights = (1 - _POOLING) * members + _POOLING / len(x)
        judged = np.arange(len(x))[
            : max(_MOST_SIGNALS // (len(counts) * x.shape[1]), _FEWEST_JUDGED)
        ]
        self.signals = x[judged] - (members @ x)[:, None]
        self._own = self.groups[judged].argmax(axis=1), judged
        self._stretch = (counts / np.maximum(counts - 1, 1))[self._own[0], None]

    def loss(self, gained: Floats, volumes: Floats) -> Floats:
        # Sherman and Morrison's formula takes a case out of its class's mean and covariance.
        own = self._stretch * gained[self._own]
        rest = np.maximum(1 - self.weights[self._own][:, None] * own, 1e-9)
        gained[self._own] = self._stretch * own / rest
        # Student's tails, since a few cases tell little of a class's.
        gained = _TAIL * np.log1p(gained / _FREEDOM) + volumes[:, None]
        gained[self._own] += np.log(rest)
        odds = np.exp((gained.min(axis=0) - gained) / (2 * _TEMPERATURE))
        return (1 - odds[self._own] / odds.sum(axis=0)).mean(axis=0)
