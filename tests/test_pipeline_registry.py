from kedro_viz.integrations.kedro.data_loader import load_data

from flowtell.features.experiments import EXPERIMENTS
from flowtell.pipeline_registry import STAGES
from tests.projects import ROOT


def test_kedro_viz_sees_the_data_then_a_layer_and_a_namespace_for_each_stage():
    catalog, pipelines, _ = load_data(ROOT)
    assert set(pipelines) == {"__default__", "simulation", *STAGES}
    everything = pipelines["__default__"]
    namespaces = {node.namespace for node in everything.nodes}
    assert {f"airdef.{name}" for name in {*EXPERIMENTS, *STAGES} - {"sensing"}} <= namespaces
    assert {"airtaps.sensing", "airtaps.sensors"} <= namespaces
    data = {name for name in everything.inputs() if not name.startswith("params:")}
    assert {"airnaca.cases", "airdef.labels", "nosereal.landmarks"} <= data
    for layer, names in {"raw": data, **{s: pipelines[s].all_outputs() for s in STAGES}}.items():
        assert {catalog[name].metadata["kedro-viz"]["layer"] for name in names} == {layer}
