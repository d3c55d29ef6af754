from dataclasses import replace

import numpy as np
import pytest

import flowtell
from flowtell.features.experiments import Experiment
from flowtell.features.extractor import Extractor, settled
from flowtell.features.preparation import Frame, prepare
from flowtell.features.settings import Box, FeatureSettings
from flowtell.flow.boundaries import NamedFaces
from tests.projects import airfoil

SETTINGS = FeatureSettings(regions={"nose": Box(low=(-0.1, -0.1), high=(0.1, 0.1))})


def heated(name, **fields):
    """A solved flow with further fields that are known functions of its own."""
    flow = flowtell.read(airfoil(name))
    further = {"T": 300 + np.linalg.norm(flow.fields["U"], axis=1), "alpha.dye": flow.fields["U"]}
    return replace(flow, fields={**flow.fields, **further, **fields})


def features(reference, case, frame=None, **experiment):
    prepared = prepare(reference, frame)
    extractor = Extractor.fit(prepared, Experiment(**experiment), SETTINGS, 0)
    return extractor(prepare(case, prepared.frame))


@pytest.mark.parametrize("regions", ["expert", "propagated", "free", "morphed", "patches"])
def test_any_field_is_averaged_over_any_regions(regions):
    row = features(heated("0012"), heated("4610"), regions=regions)
    for region in {name.rpartition(".")[0] for name in row}:
        found = [row[f"{region}.T"] - 300, row[f"{region}.alpha_dye_y"]]
        expected = [row[f"{region}.speed"], row[f"{region}.U_y"]]
        assert found == pytest.approx(expected, rel=0.1, abs=1e-6, nan_ok=True)


def test_the_papers_quantities_stay_the_papers():
    flow, plain = heated("0012"), flowtell.read(airfoil())
    options = {"regions": "expert", "quantities": "table_1"}
    assert features(flow, flow, **options) == features(plain, plain, **options)


def test_fields_of_the_mesh_and_uniform_ones_are_not_taken():
    flow = flowtell.read(airfoil())
    ones = np.ones(flow.mesh.n_cells)
    flow = heated("0012", size=flow.volumes, number=ones.cumsum(), severity=0.3 * ones)
    assert prepare(flow).frame.others == ("T", "alpha.dye")


def test_a_case_that_lacks_a_field_is_refused_unless_the_study_leaves_it_out():
    reference, case = heated("0012"), flowtell.read(airfoil("4610"))
    with pytest.raises(flowtell.InputError, match=r"4610.*no field T, alpha.dye.*features.fields"):
        features(reference, case, regions="expert")
    assert "nose.T" not in features(reference, case, Frame(fields=()), regions="expert")


def test_two_sets_with_the_same_names_are_both_kept():
    flow = flowtell.read(airfoil())
    row = features(flow, flow, regions=["expert", "morphed"], quantities="p")
    assert list(row) == ["nose.p", "morphed_nose.p"]


def test_a_misspelt_name_is_refused_with_the_known_ones():
    with pytest.raises(ValueError, match=r"no regions called 'patch': use expert, .*patches"):
        settled(Experiment(regions="patch"), SETTINGS)
    with pytest.raises(flowtell.InputError, match=r"named 'Temp'.* T, alpha.dye"):
        features(heated("0012"), heated("0012"), regions="expert", quantities="Temp")


def test_a_flow_without_pressure_has_the_other_hand_crafted_features():
    flow = flowtell.read(airfoil())
    flow = replace(flow, fields={name: flow.fields[name] for name in ("U", "nut")})
    assert list(features(flow, flow, regions="expert", quantities="hand_crafted")) == ["nose.speed"]


def test_the_free_stream_scales_a_case_and_stays_known():
    flow, frame = flowtell.read(airfoil()), Frame(free_stream=True)
    slower = flow.transformed(np.eye(2), np.zeros(2), speed=3.0)
    usual, other = (features(flow, case, frame, regions="expert") for case in (flow, slower))
    speeds = [row.pop("condition.free_stream") for row in (usual, other)]
    assert speeds == pytest.approx([30, 10], rel=0.01)
    assert other == pytest.approx(usual)
    closed = replace(flow, named_boundaries={"box": NamedFaces(flow.mesh.boundary, "wall")})
    with pytest.raises(flowtell.InputError, match="no stream through a far field or an inlet"):
        prepare(closed, frame)
