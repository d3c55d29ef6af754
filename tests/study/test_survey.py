from dataclasses import replace

import numpy as np
import pytest

import flowtell
from flowtell.features.preparation import prepare
from flowtell.study.survey import survey_facts
from tests.projects import airfoil


def test_a_tensor_field_tells_cases_apart_and_has_statistics():
    flow = flowtell.read(airfoil())
    stress = np.einsum("ci,cj->cij", flow.fields["U"], flow.fields["U"])
    flows = (replace(flow, fields={**flow.fields, "sigma": size * stress}) for size in (1, 2))
    first, second = (survey_facts(prepare(own)) for own in flows)
    assert first["digest"] != second["digest"]
    assert first["statistics"]["sigma 1"] == pytest.approx(first["statistics"]["U 1"] ** 2)
