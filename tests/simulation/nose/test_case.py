from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

from flowtell.base.errors import InputError
from flowtell.features.expert import expert_regions
from flowtell.features.preparation import Frame, prepare
from flowtell.features.settings import Sections
from flowtell.io.reading import read
from flowtell.simulation import openfoam
from flowtell.simulation.jobs import is_solved
from flowtell.simulation.nose import case as nose_case
from flowtell.simulation.nose.airways import Airway
from flowtell.simulation.nose.patients import Patient
from flowtell.simulation.nose.plan import landmarks, plan
from flowtell.simulation.nose.settings import Inspiration, NoseSet

ROOT = Path(__file__).parents[3]
STUDIES = ("nosepat", "nosereal")


def bundled(study):
    conf = yaml.safe_load((ROOT / "conf/base/parameters_simulation.yml").read_text())
    return NoseSet(**conf["simulations"][study]), ROOT / "data/01_raw" / study


def euler_number(mesh):
    """Of the boundary: its points, less its edges, plus its faces."""
    sizes = np.diff(mesh.face_offsets)
    corners = mesh.face_points[np.repeat(mesh.neighbour < 0, sizes)]
    return len(np.unique(corners)) - len(corners) // 2 + len(mesh.boundary)


@pytest.mark.openfoam
@pytest.mark.skipif(not openfoam.available(), reason="needs OpenFOAM")
def test_the_air_drawn_passes_through_both_sides_and_less_through_the_swollen_one(tmp_path):
    patient = Patient("small", seed=0, size=0.92, cycle=0.5)
    settings = Inspiration(cell_size=1.3e-3, transient=0.004, averaging=0.006)
    flow = Airway(patient).solve(settings, tmp_path)
    assert (flow.turbulence, flow.info["turbulence_model"]) == ("les", "WALE")
    assert flow.fields["nut"].max() > 0
    assert 0.55 < flow.info["flow_split"] < 0.76
    assert 3 < flow.info["pressure_drop"] < 15

    rotation, shift = patient.pose()
    upright = flow.transformed(rotation.T, -rotation.T @ shift)
    x, y, _ = (upright.centers - patient.built(np.array([45.0, 0.0, 15.0]))).T
    length = 10 * settings.cell_size
    carried = upright.fields["U"][:, 0] * upright.volumes * (np.abs(x) < length / 2) / length
    assert carried.sum() == pytest.approx(settings.flow_rate, rel=0.03)
    assert carried[y < 0].sum() / carried.sum() == pytest.approx(flow.info["flow_split"], abs=0.02)


@pytest.mark.parametrize("study", STUDIES)
def test_the_bundled_noses_are_those_of_the_plan(study):
    settings, folder = bundled(study)
    jobs = plan(settings)
    labels = pd.read_csv(folder / "labels.csv", keep_default_na=False)
    assert labels.to_dict("records") == [{"case": job.id, **job.row} for job in jobs]
    assert all(is_solved(job, folder / "cases" / f"{job.id}.flow") for job in jobs)
    stored = pd.read_csv(folder / "landmarks.csv")
    pd.testing.assert_frame_equal(stored, landmarks(settings), atol=2e-6)


@pytest.mark.parametrize("study", STUDIES)
def test_the_bundled_meshes_are_sound_and_the_sections_cut_both_passages(study):
    _, folder = bundled(study)
    sections = Sections(
        start="olfactory_start", end="olfactory_end", left="nostril_left", right="nostril_right"
    )
    for case, rows in pd.read_csv(folder / "landmarks.csv").groupby("case"):
        flow = read(folder / "cases" / f"{case}.flow")
        assert flow.volumes.min() > 0, case
        assert euler_number(flow.mesh) == 2, case
        marks = dict(zip(rows.landmark, rows[["x", "y", "z"]].to_numpy(), strict=True))
        regions = expert_regions(prepare(flow, Frame(landmarks=marks), marks), {"s": sections})
        assert (regions.weights > 0).sum(axis=1).min() > 25, case


def test_a_diverged_flow_is_refused(monkeypatch, tmp_path):
    flow = read(bundled("nosepat")[1] / "cases" / "p1_healthy.flow")
    flow.fields["U"][100] = 40.0
    monkeypatch.setattr("flowtell.io.reading.read", lambda _: flow)
    for step in ("write_mesh", "walls_touch", "start_steadily", "simulate_eddies"):
        monkeypatch.setattr(f"flowtell.simulation.nose.case.{step}", lambda *_: None)
    with pytest.raises(InputError, match="diverged, to 40 m/s"):
        Airway(Patient("any", seed=0)).solve(Inspiration(), tmp_path)


def test_a_mesh_that_fails_or_diverges_is_made_again_finer(monkeypatch, tmp_path):
    sizes = []

    def mesh(*arguments):
        sizes.append(arguments[-1])
        if len(sizes) == 1:
            raise InputError("snappyHexMesh failed")

    def flow(*_):
        if len(sizes) == 2:
            raise InputError("the flow diverged")
        return "solved"

    monkeypatch.setattr(nose_case, "write_mesh", mesh)
    monkeypatch.setattr(nose_case, "walls_touch", lambda _: False)
    monkeypatch.setattr(nose_case, "_mean_flow", flow)
    assert nose_case.solve(tmp_path, None, None, None, Inspiration(cell_size=1e-3)) == "solved"
    assert sizes == pytest.approx([1e-3, 0.92e-3, 0.84e-3])
