from dataclasses import replace

import numpy as np
import pytest

import flowtell
from flowtell.execution.executor import ExecutionSettings
from flowtell.features.preparation import Frame
from flowtell.io.options import ReadOptions
from flowtell.io.sample import save_sample
from flowtell.study import measuring
from flowtell.study.screening import Convergence, require_balanced, require_distinct, unconverged
from flowtell.study.source import Source
from tests import meshes
from tests.projects import airfoil, airfoil_labels


def facts(path):
    source, frame = Source(str(path), ReadOptions()), Frame()
    return measuring.survey(source, frame, ExecutionSettings())


@pytest.fixture(scope="module")
def survey():
    return {name: facts(airfoil(name)) for name in airfoil_labels(12).index}


def test_a_flow_whose_pressure_has_not_settled_is_named(survey, tmp_path):
    flow = flowtell.read(airfoil())
    save_sample(
        replace(flow, fields=flow.fields | {"p": 0.4 * flow.fields["p"]}), tmp_path / "a.flow"
    )
    assert unconverged(survey) == {}
    assert list(unconverged(survey | {"early": facts(tmp_path / "a.flow")})) == ["early"]


def test_a_copy_in_another_order_and_precision_is_the_same_flow(survey, tmp_path):
    flow = meshes.shuffled(flowtell.read(airfoil()))[0]
    fields = {name: values.astype(np.float32).astype(float) for name, values in flow.fields.items()}
    save_sample(replace(flow, fields=fields), tmp_path / "a.flow")
    require_distinct(survey)
    with pytest.raises(flowtell.InputError, match="0012 = copy"):
        require_distinct(survey | {"copy": facts(tmp_path / "a.flow")})


def test_flows_that_differ_in_temperature_alone_are_distinct(tmp_path):
    flow = flowtell.read(airfoil())
    for name, power in {"a": 1, "b": 2}.items():
        heat = 300 + power * flow.fields["nut"] / flow.fields["nut"].max()
        save_sample(replace(flow, fields={**flow.fields, "T": heat}), tmp_path / f"{name}.flow")
    require_distinct({name: facts(tmp_path / f"{name}.flow") for name in "ab"})


def test_a_balance_that_cannot_be_checked_stops_nothing(survey, tmp_path):
    flow = flowtell.read(airfoil())
    physics = replace(flow.physics, other_forces=("a porous zone",))
    fields = {**flow.fields, "p": 998 * flow.fields["p"]}
    save_sample(replace(flow, fields=fields, physics=physics), tmp_path / "a.flow")
    unchecked = {"a": facts(tmp_path / "a.flow")}
    require_balanced(unchecked, {}, "")
    assert Convergence.of(unchecked).fault(survey["0012"]) == ""
