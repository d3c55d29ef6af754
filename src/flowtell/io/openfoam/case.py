"""OpenFOAM cases, whole or decomposed.

A polyMesh already is faces between owners and neighbours, so it is read directly: at full
precision, with no marker file written into the case, and with every fault in view.
"""

import re
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from flowtell.base.arrays import Floats
from flowtell.base.errors import InputError, listed
from flowtell.flow.boundaries import BoundaryKind
from flowtell.flow.physics import Physics
from flowtell.io.openfoam import layout
from flowtell.io.openfoam.entries import matches
from flowtell.io.openfoam.fields import Snapshot, kind_of_type
from flowtell.io.openfoam.history import History
from flowtell.io.openfoam.layout import Layout, Part
from flowtell.io.openfoam.mesh import PolyMesh, mesh_files
from flowtell.io.openfoam.physics.forces import Forces
from flowtell.io.openfoam.physics.statements import declared
from flowtell.io.openfoam.settings import Settings
from flowtell.io.solution import Patch, Series, Solution, Statements, choose_time

_PRESSURE = re.compile(r"p($|Mean|_r?gh)")
_CUTS: dict[str, BoundaryKind] = {"axis": "symmetry", "overlap": "periodic"}


def read_case(case: Path, time: float | None, region: str | None = None) -> Solution:
    """The case's fluid at a time, or at the last of its latest run."""
    run = _Run(case, time)
    reader = _Reader(run, _choose_region(run, region))
    times = run.series(reader.settings)
    solution = reader.at(run.time)
    return replace(solution, series=Series(times, reader.at)) if len(times) > 1 else solution


def with_settings(solution: Solution, case: Path) -> Solution:
    """An export, with what the case that it lies in says of its physics."""
    settings = Settings(case)
    types = settings.read(case / "constant/polyMesh/boundary")
    patches = {
        name: replace(patch, kind=patch.kind or kind_of_type(types.section(name).word("type")))
        for name, patch in solution.patches.items()
    }
    return declared(replace(solution, patches=patches), settings)[0]


def settings_files(case: Path) -> list[Path]:
    """The files that `with_settings` depends on."""
    return [*Settings(case).all_files(), case / "constant/polyMesh/boundary"]


def source_files(case: Path, time: float | str | None) -> list[Path]:
    """The files that reading the case depends on. With no `time`, those of its whole series."""
    run = _Run(case, None if time is None or isinstance(time, str) else time)
    files = []
    for region in run.velocities or [""]:
        settings = run.settings.of_region(region, None)
        files += settings.all_files()
        for each in {run.time, *(run.series(settings) if time in (None, "mean") else [])}:
            for part in run.parts(each, region):
                files += [*mesh_files(part), *run.history.current_files(part).values()]
                files += (part.folder / "uniform").glob("*Properties*")
    return files


class _Run:
    """The run of a case that is to be read, and its time."""

    def __init__(self, case: Path, time: float | None) -> None:
        self.layout, self.is_chosen = Layout(case), time is not None
        if not self.layout.times:
            raise InputError("the case has no time folder, so no solution. Run the solver first.")
        self.settings = Settings(case)
        self.history = History(self.layout, self.settings)
        self.time = (
            self.history.last_time() if time is None else choose_time(self.layout.times, time)
        )
        self.velocities = self.fluids(self.time)

    def fluids(self, time: float) -> dict[str, Path]:
        return layout.velocity_files(self.history.newest_copy(time), time)

    def parts(self, time: float, region: str) -> list[Part]:
        return layout.parts(self.history.newest_copy(time), time, region)

    def series(self, settings: Settings) -> list[float]:
        """The saved times of an unsteady run, as far back as its cells stay the same."""
        if self.is_chosen or not settings.is_unsteady:
            return []
        part = self.parts(self.time, settings.region)[0]
        times = [time for time in self.history.series(self.time) if time >= part.mesh_time]
        return [time for time in times if settings.region in self.fluids(time)]


class _Reader:
    """One region's mesh, and its solution at any time on that mesh."""

    def __init__(self, run: _Run, region: str) -> None:
        self._run, self._region = run, region
        self.settings = run.settings.of_region(region, run.velocities.get(region))
        parts = run.parts(run.time, region)
        if not run.is_chosen:
            run.history.check_mesh(parts[0])
        self._mesh = PolyMesh(parts)
        self._copies = {parts[0].store: self._mesh}

    def at(self, time: float) -> Solution:
        parts, flat = self._run.parts(time, self._region), self._mesh.flat
        if parts[0].store not in self._copies:  # Only some times were reconstructed.
            self._copies[parts[0].store] = self._mesh.copy_in(parts)
        files = [self._run.history.current_files(part) for part in parts]
        snapshot = Snapshot(parts, files, self._copies[parts[0].store])
        if not any(map(_PRESSURE.match, snapshot.arrays)) and self.settings.solves_pressure:
            raise InputError(f"{parts[0].folder / 'p'} is missing. Copy it again.")
        is_moving = bool(self.settings.is_unsteady) and "meshPhi" in parts[0].field_files()
        converged = self._run.history.converged(time)
        stated = Statements(
            info={"time": time, "region": self._region or None, "converged": converged},
            physics=Physics(axis=flat.axis, other_forces=("moving mesh",) * is_moving),
            relative_velocity=snapshot.is_relative,
        )
        cells = Solution(flat.mesh, flat.axes, snapshot.arrays, stated)
        solution, forces = declared(cells, self.settings, snapshot)
        if snapshot.is_relative and not forces.frames:
            raise InputError(
                "its only velocity is Urel, and SRFProperties does not give the frame's rotation "
                "in plain numbers. Write them there, or have the solver write U."
            )
        patches = {}
        for name, patch in snapshot.mesh.patches.items():
            arrays = snapshot.on_patch(patch)
            if forces.frames and "U" in arrays and not snapshot.is_relative:
                turning = partial(self._patch_velocity, name, snapshot, forces)
                arrays["U"] = replace(arrays["U"], load=turning)  # type: ignore[arg-type]
            patches[name] = Patch(patch.faces, snapshot.kind(patch), arrays)
        for name, faces in self._mesh.cuts.items():
            if len(faces):
                patches[name + "_" * (name in patches)] = Patch(faces, _CUTS[name])
        return replace(solution, patches=patches)

    def _patch_velocity(self, name: str, snapshot: Snapshot, forces: Forces) -> Floats | None:
        """A no-slip wall in a rotating zone turns with it, though its file has no values."""
        patch, flat = snapshot.mesh.patches[name], self._mesh.flat
        values = snapshot.patch_values("U", patch)
        # From version 11, the Foundation has MRFnoSlip for that.
        if values is None or snapshot.condition("U", patch) != "noSlip":
            return values
        if (self.settings.version or 0) >= 11:
            return values
        names = (name, *patch.entry.words("inGroups"))
        places = flat.mesh.face_centers[patch.faces] @ flat.axes
        for frame, fixed in zip(forces.frames, forces.fixed_patches, strict=True):
            if not any(matches(pattern, each) for pattern in fixed for each in names):
                zone = forces.zones[frame.zone].load() if frame.zone else np.ones(flat.mesh.n_cells)
                inside = zone[flat.mesh.owner[patch.faces]] > 0
                values[inside] = np.cross(frame.omega, places[inside] - frame.origin)
        return values


def _choose_region(run: _Run, region: str | None) -> str:
    """The one region that has a velocity, or the one that is asked for."""
    fluids = list(run.velocities) or [""]
    if region in fluids or (region is None and len(fluids) == 1):
        return region or fluids[0]
    if fluids == [""]:
        raise InputError("it has no regions to choose among. Leave out region= (--region).")
    raise InputError(
        f"its fluid regions are {listed(fluids)}. Choose one of them with region= (--region)."
    )
