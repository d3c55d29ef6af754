"""The cases of AirNACA and AirDEF, in an order of which every beginning is a fair sample."""

from dataclasses import asdict, replace
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from flowtell.base.errors import InputError
from flowtell.simulation.airfoil.settings import AirfoilSet, NacaSet
from flowtell.simulation.airfoil.shapes import DEFECTS, REFERENCE, Airfoil, Defect
from flowtell.simulation.airfoil.solver import solve
from flowtell.simulation.jobs import Job

# Raise this whenever a change to the shapes, the mesher or the case changes the results.
RECIPE = 1
_PRECISION = {"field_bits": 20, "point_bits": 14}


def plan(settings: AirfoilSet) -> list[Job]:
    """A study's jobs, the first being its reference, the intact NACA 0012."""
    if isinstance(settings, NacaSet):
        airfoils = [REFERENCE, *_draw(settings, settings.cases - 1)]
        digits = ("camber", "position", "thickness")
        return [job_for(a, a.code, {d: getattr(a, d) for d in digits}, settings) for a in airfoils]

    unlabelled = {"base": REFERENCE.code} | dict.fromkeys(asdict(REFERENCE.defect), "")
    jobs = [job_for(REFERENCE, REFERENCE.code, unlabelled, settings)]
    for base, defect in product(_draw(settings, settings.bases), DEFECTS):
        row = {"base": base.code, **asdict(defect)}
        jobs.append(
            job_for(replace(base, defect=defect), f"{base.code}_{defect.code}", row, settings)
        )
    return jobs


def airfoil_of(job: Job) -> Airfoil:
    """The airfoil that a job solves."""
    shape = job.spec["airfoil"]
    return Airfoil(**shape | {"defect": Defect(**shape["defect"])})


def _draw(settings: AirfoilSet, count: int) -> list[Airfoil]:
    """Distinct airfoils from the ranges, without the reference."""
    ranges = (settings.camber, settings.position, settings.thickness)
    shapes = dict.fromkeys(
        Airfoil(camber, position, thickness) if camber and position else Airfoil(0, 0, thickness)
        for camber, position, thickness in product(*(range(low, high + 1) for low, high in ranges))
    )
    others = [airfoil for airfoil in shapes if airfoil != REFERENCE]
    if count > len(others):
        raise InputError(
            f"The ranges of camber, position and thickness hold {len(others)} airfoils besides "
            f"NACA {REFERENCE.code}, and {count} are needed. Widen them, or ask for fewer."
        )
    return [
        others[i] for i in np.random.default_rng(settings.seed).permutation(len(others))[:count]
    ]


def job_for(airfoil: Airfoil, name: str, row: dict[str, Any], settings: AirfoilSet) -> Job:
    """The job that solves an airfoil in a set's freestream, on its mesh."""
    spec = {
        "recipe": RECIPE,
        "airfoil": asdict(airfoil),
        "freestream": settings.freestream.model_dump(),
        "preset": settings.preset,
    }
    solver = partial(solve, airfoil, settings.freestream, settings.preset)
    return Job(name, row, spec, solver, _PRECISION)
