"""One case's airway, from its patient and pathology to its solved flow."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from flowtell.base.arrays import Floats
from flowtell.flow.flow import Flow
from flowtell.simulation.nose import anatomy, case
from flowtell.simulation.nose.deformations import Deformation, deformed, drawn
from flowtell.simulation.nose.irregular import irregular_growth
from flowtell.simulation.nose.patients import Patient
from flowtell.simulation.nose.settings import N_PATIENTS, Inspiration
from flowtell.simulation.nose.surface import Surface, placed_landmarks

if TYPE_CHECKING:
    from flowtell.morphing.surface import ClosestPoints
    from flowtell.morphing.surfaces.remesh import Remesh

_IN_THE_PHARYNX = np.array([80.0, 0.0, 9.0])


@dataclass(frozen=True)
class Airway:
    """A healthy patient's airway, which subclasses give a pathology."""

    patient: Patient

    @property
    def label(self) -> str:
        """The pathology's name; empty if there is none."""
        return ""

    def wall(self) -> Surface:
        """The wall in the standard head."""
        return healthy_wall(self.patient)

    def solve(self, settings: Inspiration, folder: Path) -> Flow:
        """The mean flow in the patient's pose. The case left in `folder` is upright."""
        wall, built = self.wall(), self.patient.built
        flow = case.solve(
            folder, built(wall.points), wall.patches(), built(_IN_THE_PHARYNX), settings
        )
        return flow.transformed(*self.patient.pose())


@dataclass(frozen=True)
class DeformedAirway(Airway):
    """A patient with a deformation that was drawn on the reference."""

    reference: Patient
    deformation: Deformation

    @property
    def label(self) -> str:
        return self.deformation.pathology

    def wall(self) -> Surface:
        distances = drawn(self.deformation, self.reference, healthy_wall(self.reference))
        if self.patient != self.reference:
            distances = counterparts(self.patient, self.reference).of(distances)
        level = anatomy.airway(self.patient)
        return deformed(healthy_wall(self.patient), level, self.deformation, distances)


@dataclass(frozen=True)
class IrregularAirway(Airway):
    """A patient whose tissues have grown into a pathology of their own."""

    pathology: str

    @property
    def label(self) -> str:
        return self.pathology

    def wall(self) -> Surface:
        growth = irregular_growth(self.patient, self.pathology)
        return Surface.around(anatomy.airway(self.patient, growth))


@lru_cache(maxsize=N_PATIENTS)
def healthy_wall(patient: Patient) -> Surface:
    """The patient's wall without a pathology."""
    return Surface.around(anatomy.airway(patient))


@lru_cache(maxsize=N_PATIENTS)
def counterparts(patient: Patient, reference: Patient) -> ClosestPoints:
    """The place on the reference's wall of each point of a patient's, by functional maps."""
    from flowtell.morphing.surface_map import surface_map

    ours, theirs = (np.array([*_landmarks(each).values()]) for each in (patient, reference))
    return surface_map(_prepared(patient), _prepared(reference), (ours, theirs))


def posed_landmarks(patient: Patient) -> dict[str, Floats]:
    """The landmarks in the frame of the patient's stored flows (m)."""
    rotation, shift = patient.pose()
    return {name: rotation @ point + shift for name, point in _landmarks(patient).items()}


def _landmarks(patient: Patient) -> dict[str, Floats]:
    return placed_landmarks(patient, healthy_wall(patient))


@lru_cache(maxsize=2)
def _prepared(patient: Patient) -> Remesh:
    from flowtell.morphing.surface_map import prepare

    wall = healthy_wall(patient)
    return prepare(patient.built(wall.points), wall.triangles)
