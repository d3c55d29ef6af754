"""Which airways a set holds, in what order, and where their landmarks are."""

from dataclasses import asdict
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from flowtell.simulation.jobs import Job
from flowtell.simulation.nose.airways import (
    Airway,
    DeformedAirway,
    IrregularAirway,
    posed_landmarks,
)
from flowtell.simulation.nose.deformations import PATHOLOGIES, catalogue
from flowtell.simulation.nose.patients import population
from flowtell.simulation.nose.settings import N_IRREGULAR_PATIENTS, N_PATIENTS, NoseSet

if TYPE_CHECKING:
    import pandas as pd

# Raise this whenever a change of the code would change a stored flow.
RECIPE = 3
_PRECISION = {"field_bits": 11, "point_bits": 9}


def plan(settings: NoseSet) -> list[Job]:
    """The healthy flows, then the others, any start being balanced in patients and pathologies."""
    shared = {"recipe": RECIPE, "flow": settings.flow.model_dump()}
    return [
        Job(
            name,
            {"patient": airway.patient.name, "pathology": airway.label},
            shared | asdict(airway),
            partial(airway.solve, settings.flow),
            _PRECISION,
        )
        for name, airway in airways(settings).items()
    ]


def landmarks(settings: NoseSet) -> pd.DataFrame:
    """A row per case and landmark: `case`, `landmark`, `x`, `y`, `z` (m).

    They are placed once, on the healthy airway, so they tell nothing of a case's pathology.
    """
    import pandas as pd

    patients = {name: airway.patient for name, airway in airways(settings).items()}
    placed = {patient: posed_landmarks(patient) for patient in set(patients.values())}
    rows = [
        (name, landmark, *point.round(6))
        for name, patient in patients.items()
        for landmark, point in placed[patient].items()
    ]
    return pd.DataFrame(rows, columns=["case", "landmark", "x", "y", "z"])


def airways(settings: NoseSet) -> dict[str, Airway]:
    """The set's airways by case id."""
    if settings.kind == "nosereal":
        patients = population("r", N_IRREGULAR_PATIENTS, settings.seed)[: settings.n_cases]
        return {p.name: IrregularAirway(p, PATHOLOGIES[i % 2]) for i, p in enumerate(patients)}

    patients = population("p", N_PATIENTS, settings.seed)
    random = np.random.default_rng(settings.seed)
    shuffled = [
        [options[i] for i in random.permutation(len(options))]
        for options in map(catalogue, PATHOLOGIES)
    ]
    found = {f"{patient.name}_healthy": Airway(patient) for patient in patients}
    for index in range(settings.n_cases):
        turn, who = divmod(index, N_PATIENTS)
        # Patients start at different places, so that a small set spans many deformations.
        options = shuffled[(turn + who) % 2]
        deformation = options[(turn // 2 + 3 * who) % len(options)]
        patient = patients[who]
        found[f"{patient.name}_{turn + 1:02}"] = DeformedAirway(patient, patients[0], deformation)
    return found
