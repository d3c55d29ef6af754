import weakref
from dataclasses import replace

import numpy as np
import pytest

from flowtell.flow.boundaries import NamedFaces
from flowtell.flow.fields import FieldKind
from flowtell.flow.terms import equation
from flowtell.io.fields.time_means import start_up, time_mean
from tests import meshes

MESH = meshes.polygons(5)
TIMES = np.arange(1.0, 41.0)


def flow_at(time):
    """Waves that run through the mesh, after a start that is over by time 6."""
    flow = meshes.smooth_flow(MESH, "les", phase=time)
    fields = {name: values + 20.0 * (time < 6) for name, values in flow.fields.items()}
    fields |= {"T": fields["p"] ** 2 + 0.5, "vorticity": 2 * fields["p"]}
    side = NamedFaces(MESH.boundary, fields={"p": np.full(len(MESH.boundary), time)})
    kinds = {"vorticity": FieldKind(role="derived")}
    return replace(flow, fields=fields, kinds=kinds, named_boundaries={"side": side})


def test_means_and_fluctuations_are_numpys_after_the_start_up():
    mean = time_mean(flow_at(TIMES[-1]), TIMES, flow_at)
    assert (mean.info["times"][0], mean.info["settled"]) == (6.0, True)
    history = {
        name: np.array([flow_at(t).fields[name] for t in TIMES[5:]]) for name in flow_at(1).fields
    }
    for name, values in history.items():
        np.testing.assert_allclose(mean.fields[name], values.mean(axis=0), atol=1e-12)
    np.testing.assert_allclose(mean.fields["T_rms"], history["T"].std(axis=0))
    np.testing.assert_allclose(mean.fields["U_rms"] ** 2, history["U"].var(axis=0).sum(axis=1))
    np.testing.assert_allclose(mean.fields["U_covariance"][3], np.cov(history["U"][:, 3].T, ddof=0))
    np.testing.assert_allclose(mean.named_boundaries["side"].fields["p"], TIMES[5:].mean())
    assert sorted(mean.quantities) == ["T", "T_rms", "U_rms", "p_rms"]
    assert equation(mean)[-1] == "resolved_stress"


def test_only_one_time_is_held_beside_the_last():
    held = []

    def watched(time):
        assert not any(earlier() is not None for earlier in held)
        flow = flow_at(time)
        held.append(weakref.ref(flow.fields["U"]))
        return flow

    time_mean(flow_at(TIMES[-1]), TIMES, watched)
    assert len(held) > len(TIMES)


WAVE = np.sin(1.1 * TIMES[:, None] + np.arange(6))


@pytest.mark.parametrize(
    ("history", "least", "most", "is_settled"),
    [
        (WAVE, 0, 2, True),
        (WAVE * (TIMES > 10)[:, None], 10, 12, True),
        (WAVE + 5.0 * (TIMES <= 28)[:, None], 28, 30, True),
        (1.0 + np.exp(-TIMES / 3.0)[:, None], 39, 39, True),
        (TIMES[:, None], 30, 38, False),
        (WAVE[:2], 0, 0, False),
    ],
    ids=["periodic", "quiet start", "long start", "converging", "drifting", "two times"],
)
def test_the_start_up_is_found(history, least, most, is_settled):
    first, found = start_up(history)
    assert least <= first <= most
    assert found == is_settled


def test_a_scalar_may_be_unsteady_in_a_steady_flow():
    def carried(time):
        flow = meshes.smooth_flow(MESH)
        return replace(flow, fields=flow.fields | {"T": 300.0 + flow_at(time + 6).fields["p"]})

    mean = time_mean(carried(TIMES[-1]), TIMES, carried)
    assert not mean.fields["U_rms"].any()
    np.testing.assert_allclose(mean.fields["T_rms"], 0.5**0.5, rtol=0.05)
