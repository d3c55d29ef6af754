"""Which of a case's times and files belong to its latest run.

A case that is solved again in place keeps the later times of the earlier run. The log, the
controls and the files' modification times all tell of that, but a copy has lost the last.
"""

from functools import cached_property
from math import isclose
from pathlib import Path

import numpy as np

from flowtell.base.errors import InputError
from flowtell.io.openfoam.entries import unless_unevaluated
from flowtell.io.openfoam.layout import Layout, Part, Store, velocity_files
from flowtell.io.openfoam.settings import Settings

_SHORTEST_RUN = 0.2  # seconds
_SLOWEST_COPY = 5e6  # bytes a second


class History:
    """The order in which a case was written, as far as it can be told from that of a copy."""

    def __init__(self, layout: Layout, settings: Settings) -> None:
        self._layout, self._settings = layout, settings
        self._dates: dict[float, float] = {}

    def last_time(self) -> float:
        """The last time of the latest run."""
        last, log = self._layout.times[-1], self._settings.log
        ends = self._earlier_ends()
        written = {time: self._written(time) for time in self._layout.times if time or time == last}
        if not written[last]:
            return last
        newest = max(written, key=lambda time: (written[time], time))
        is_logged = log is not None and log.end is not None and _same(log.end, last)
        if self._is_later(written[newest], written[last]):
            if log and is_logged and not self._is_later(written[newest], _modified(log.file)):
                return last
            if newest in ends:
                return newest
            if not is_logged:
                raise _two_runs(newest, last, "was written later")
        elif not is_logged:
            for time, evidence in ends.items():
                if not self._is_later(written[last], written[time]):
                    raise _two_runs(time, last, evidence)
        return last

    def converged(self, time: float) -> bool | None:
        """What the log says, if it speaks of that time."""
        log, times = self._settings.log, self._layout.times
        if log is None or self._is_later(self._written(time), _modified(log.file)):
            return None
        if log.end is None:
            return log.converged if time == times[-1] else None
        is_last_saved = time < log.end and not any(time < other <= log.end for other in times)
        return (
            log.converged if _same(time, log.end) or (is_last_saved and not log.converged) else None
        )

    def newest_copy(self, time: float) -> list[Store]:
        """The stores to read a time from. A reconstructed copy wins, unless it is out of date."""
        copies = self._layout.copies(time)
        dated = [(s, _modified(f)) for s in copies for f in [self._velocity(s, time)] if f]
        if not dated:
            return copies[-1]
        stores, written = max(dated, key=lambda copy: copy[1])
        return stores if self._is_later(written, dated[0][1]) else dated[0][0]

    def check_mesh(self, part: Part) -> None:
        """Refuse fields from before the mesh was made."""
        points = part.mesh_file("points")
        velocity = velocity_files([part.store], part.time).get(part.region)
        if points and velocity and self._is_later(_modified(points), _modified(velocity)):
            raise InputError(
                f"{points} was written after the fields of time {part.time:g}, so they may belong "
                f"to an earlier mesh. Solve it again. If it is the same mesh, give "
                f"time={part.time:g} (--time), or run `touch` on {velocity}."
            )

    def series(self, last: float) -> list[float]:
        """The times of the run that ended at `last`, without its start and other runs' times."""
        start = unless_unevaluated(self._settings.control.number, "startTime")
        times = [time for time in self._layout.times if time <= last]
        times = times[times[0] in (0.0, start) :]
        kept, latest = [], self._run_start(last)
        for time in times:
            if (written := self._written(time)) and not self._is_later(latest, written):
                kept.append(time)
                latest = max(latest, written)
        return kept if kept[-1:] == [last] else [time for time in times if self._written(time)]

    def current_files(self, part: Part) -> dict[str, Path]:
        """A part's files, without those that only an earlier run wrote."""
        files, start = part.field_files(), self._run_start(part.time)
        earlier = [time for time in self._layout.times if time < part.time]
        velocity = self._velocity([part.store], part.time)
        marks = [start, *map(self._written, earlier[-1:])]
        mark = max((m for m in marks if velocity and m < _modified(velocity)), default=0.0)
        return {n: file for n, file in files.items() if not self._is_later(mark, _modified(file))}

    def _run_start(self, time: float) -> float:
        """When the mesh of the run that wrote a time was made."""
        store = self._layout.copies(time)[-1][0]
        meshes = store.folder.glob("constant/polyMesh/points*")
        made = max(map(_modified, meshes), default=0.0)
        return made if made < self._written(time) else 0.0

    def _earlier_ends(self) -> dict[float, str]:
        """Saved times before the last at which a run has ended, each with what shows it."""
        times, control, log = self._layout.times, self._settings.control, self._settings.log
        ends: dict[float, str] = {}

        def setting(key: str) -> float | None:
            return unless_unevaluated(control.number, key)

        def is_set(key: str, *values: str) -> bool:
            return unless_unevaluated(control.word, key) in values

        interval = setting("writeInterval")
        is_counted = is_set("writeControl", "timeStep", "runTime") and setting("deltaT") == 1
        if interval and is_counted and is_set("startFrom", "startTime", "firstTime"):
            start = setting("startTime") or 0.0
            odd = (time for time in times if time > start and (time - start) % interval > 0)
            ends |= {
                t: "lies between regular writes, as a run's end does" for t in odd if t % interval
            }
        end = setting("endTime")
        if end and is_set("stopAt", "endTime") and not is_set("startFrom", "latestTime"):
            ends |= {time: "is the endTime in controlDict" for time in times if _same(time, end)}
        # A run that converges writes its last time. If that is not here, the log is another case's.
        if log and log.end is not None and (log.end in times or not log.converged):
            reached = [time for time in times if time <= log.end or _same(time, log.end)]
            ends |= dict.fromkeys(reached[-1:], f"is the last in {log.file.name}")
        return {
            t: why for t, why in reversed(ends.items()) if 0 != t < times[-1] and self._written(t)
        }

    def _velocity(self, stores: list[Store], time: float) -> Path | None:
        return next(iter(velocity_files(stores, time).values()), None)

    def _written(self, time: float) -> float:
        """When the solver wrote a time; 0 if it has no velocity. Reconstruction comes later."""
        if time not in self._dates:
            files = [self._velocity(stores, time) for stores in self._layout.copies(time)]
            whole, *shares = [_modified(file) for file in files if file] or [0.0]
            self._dates[time] = max(shares, default=whole)
        return self._dates[time]

    def _is_later(self, later: float, earlier: float) -> bool:
        """Whether one thing was written after another, and not just copied after it.

        A copy goes from file to file without a pause, and most ways of copying take `system` last.
        """
        if later - earlier <= _SHORTEST_RUN or later < self._set_up:
            return False
        return any(earlier <= start and end <= later for start, end in self._pauses)

    @cached_property
    def _set_up(self) -> float:
        return min(map(_modified, (self._settings.case / "system").glob("*")), default=0.0)

    @cached_property
    def _pauses(self) -> list[tuple[float, float]]:
        """The spans in which no file was written, and that copying the next one would not fill."""
        stats = (file.stat() for file in self._settings.case.rglob("*") if file.is_file())
        dates, sizes = np.array(sorted((stat.st_mtime, stat.st_size) for stat in stats)).T
        gaps = np.diff(dates)
        tick = 2.0 if not (dates % 1).any() else 0.0  # Some file systems keep no fractions.
        usual = tick + _SHORTEST_RUN + 10 * np.median(gaps) + sizes[1:] / _SLOWEST_COPY
        return [(dates[i], dates[i + 1]) for i in np.flatnonzero(gaps > usual)]


def _modified(file: Path) -> float:
    return file.stat().st_mtime if file.exists() else 0.0


def _same(a: float, b: float) -> bool:
    return isclose(a, b, rel_tol=1e-6)


def _two_runs(time: float, last: float, evidence: str) -> InputError:
    return InputError(
        f"it seems to hold two runs: time {time:g} {evidence}, yet there is a time {last:g}. "
        f"Delete the earlier run's times, or choose with time={time:g} or time={last:g} (--time)."
    )
