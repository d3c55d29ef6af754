"""An unsteady flow's mean over its saved times after the start-up, read a time at a time."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from flowtell.base.arrays import Floats
from flowtell.base.errors import InputError
from flowtell.flow.fields import STANDARD, FieldKind, LazyFields
from flowtell.flow.flow import Flow
from flowtell.io.fields.recipes import fluctuation_size

_PROBES = 1000
_FEWEST_TIMES = 2
_RIPPLE = 0.1  # A change in the fluctuations' size that is no start-up.
# Changes over the times used, as shares of the fields: no drift, and no unsteadiness at all.
_STILL, _STEADY = 1e-2, 1e-3


class _Moments:
    """A running weighted mean and, if asked for, covariance, by West's update."""

    def __init__(self, *, spread: bool = False) -> None:
        self.spread, self.weight = spread, 0.0
        self.mean: Floats = np.zeros(())
        self.squares: Floats = np.zeros(())

    def add(self, values: Floats, weight: float) -> None:
        change, share = values - self.mean, weight / (self.weight + weight)
        self.weight += weight
        self.mean = self.mean + share * change
        if self.spread:
            flat = change.reshape(len(change), -1)
            outer = (flat[:, :, None] * flat[:, None]) if change.ndim == 2 else (flat**2).sum(1)
            outer *= share
            outer += self.squares
            outer *= 1.0 - share
            self.squares = outer


def time_mean(last: Flow, times: Sequence[float], at: Callable[[float], Flow]) -> Flow:
    """The mean, with `X_rms` for U, p and each quantity X, and the velocity's covariance.

    Args:
        last: The flow at the last time, which tells the fields.
        times: The saved times.
        at: Reads the flow at one of them.
    """
    varying = [name for name in ("U", "p", *last.quantities) if name in last.fields]

    def flow_at(time: float) -> Flow:
        return last if time == times[-1] else at(time)

    watched = [name for name in varying if name != "p"] or varying
    first, is_settled = start_up(np.array([_probed(flow_at(t), last, watched) for t in times]))
    used = times[first:]
    weights = np.gradient(used).tolist() if len(used) > 1 else [1.0]

    names = list(last.loaded(varying).fields)
    cells = {name: _Moments(spread=name in varying) for name in names}
    walls = {
        (key, name): _Moments()
        for key, part in last.named_boundaries.items()
        for name in names
        if name in part.fields
    }
    forces = _Moments()
    for time, weight in zip(used, weights, strict=True):
        flow = flow_at(time)
        # These are left out while they are uniform. Others may be written at some times only.
        uniform = {"rho": flow.physics.density, "nu": flow.nu or 0.0, "U_normal": 0.0}
        for name in list(cells):
            if name in flow.fields:
                cells[name].add(_in_units_of(last, flow, name, flow.fields), weight)
            elif name in uniform:
                cells[name].add(np.full(flow.mesh.n_cells, uniform[name]), weight)
            elif name in STANDARD:
                raise InputError(
                    f"it has no {name} at time {time:g}, so no mean over time. Have the solver "
                    "write it at every time, or read one with time= (--time)."
                )
            else:
                del cells[name]
        for (key, name), moments in walls.items():
            if (part := flow.named_boundaries.get(key)) and name in part.fields:
                moments.add(_in_units_of(last, flow, name, part.fields), weight)
        if len(flow.physics.driving_forces) == len(last.physics.driving_forces):
            forces.add(np.array([f.acceleration for f in flow.physics.driving_forces]), weight)
        del flow

    def later(name: str) -> Floats:
        moments = _Moments()
        for time, weight in zip(used, weights, strict=True):
            if name in (fields := flow_at(time).fields):
                moments.add(fields[name], weight)
        return moments.mean

    fields = LazyFields({name: partial(later, name) for name in last.fields})
    kinds = dict(last.kinds)
    kinds |= {name: replace(last.kind(name), role="derived") for name in names if name not in cells}
    for name, moments in cells.items():
        fields[name] = moments.mean
        if moments.spread:
            fields[f"{name}_rms"] = fluctuation_size(moments.squares)
            kinds[f"{name}_rms"] = FieldKind(last.kind(name).dimensions)
    if "U" in cells and len(used) > 1:
        fields["U_covariance"] = cells["U"].squares
    boundaries = {
        key: replace(
            part, fields={n: m.mean for (k, n), m in walls.items() if k == key and n in cells}
        )
        for key, part in last.named_boundaries.items()
    }
    driving = zip(last.physics.driving_forces, forces.mean.tolist(), strict=True)
    physics = replace(
        last.physics,
        driving_forces=tuple(replace(force, acceleration=tuple(mean)) for force, mean in driving),
    )
    info = {key: value for key, value in last.info.items() if key != "converged"}
    info |= {"time_kind": "mean", "times": [float(time) for time in used], "settled": is_settled}
    return replace(
        last, fields=fields, kinds=kinds, named_boundaries=boundaries, physics=physics, info=info
    )


def start_up(history: Floats) -> tuple[int, bool]:
    """How many rows of (n_times, n_probes) values are the start-up, and whether that ended.

    It is White's marginal standard error rule (MSER), which drops as many as make the mean of the
    rest most certain, here up to three quarters. It is applied to the values and to their
    fluctuations' size, which shows a quiet start. If it drops all that it may, it is applied again.
    Of a flow that has become steady, only the last row is kept.
    """
    first, is_settled = 0, False
    while not is_settled and len(rest := history[first:]) > _FEWEST_TIMES:
        most = min(3 * len(rest) // 4, len(rest) - _FEWEST_TIMES)
        sizes = np.linalg.norm(rest - rest[most:].mean(axis=0), axis=1, keepdims=True)
        dropped = max(
            _least_error(rest, most), _least_error(sizes, most, _RIPPLE * sizes[most:].mean())
        )
        first += dropped
        is_settled = dropped < most
    change = np.linalg.norm(history[first:] - history[-1], axis=1).max()
    size = np.linalg.norm(history[-1])
    if change <= _STEADY * size:
        return len(history) - 1, True
    return first, bool(is_settled or change <= _STILL * size)


def _probed(flow: Flow, last: Flow, names: Sequence[str]) -> Floats:
    """A few cells' values in one row, each field in units of its spread at the last time."""
    cells, parts = slice(None, None, -(-last.mesh.n_cells // _PROBES)), []
    for name in names:
        final = last.fields[name][cells]
        level = 0.0 if name == "U" else final.mean()
        spread = np.linalg.norm(final - level) or np.inf
        parts.append(((flow if name in flow.fields else last).fields[name][cells] - level) / spread)
    return np.concatenate(parts, axis=None)


def _least_error(values: Floats, most: int, noise: float = 0.0) -> int:
    """The number of first rows, up to `most`, without which the mean's standard error is least."""
    backwards, counts = (values - values[-1])[::-1], np.arange(1, len(values) + 1)
    squares = np.cumsum((backwards**2).sum(axis=1))
    squares -= (np.cumsum(backwards, axis=0) ** 2).sum(axis=1) / counts
    return int(np.argmin((squares / counts**2 + noise**2 / counts)[::-1][: most + 1]))


def _in_units_of(last: Flow, flow: Flow, name: str, fields: Mapping[str, Floats]) -> Floats:
    """Each time's pressure was divided by that time's own mean density."""
    return fields[name] * (flow.physics.density / last.physics.density if name == "p" else 1.0)
