from dataclasses import replace

import numpy as np
import pytest

import flowtell
from flowtell.clustering.roles import cluster_names
from flowtell.features.clustered import ReferenceClusters
from flowtell.features.preparation import prepare
from flowtell.features.settings import FeatureSettings
from tests.projects import airfoil


@pytest.fixture(scope="module")
def flow():
    return flowtell.read(airfoil())


def test_parts_of_an_airfoils_flow_get_an_engineers_names(flow):
    (x, y), pressure = flow.centers.T, flow.fields["p"]
    at_wall = np.isin(np.arange(len(x)), flow.mesh.owner[flow.boundaries["wall"].faces])
    head = pressure + 0.5 * (flow.fields["U"] ** 2).sum(axis=1)
    parts = {
        "free stream": np.hypot(x, y) > 20,
        "stagnation, front, below the wall": pressure > 0.7 * pressure.max(),
        "boundary layer, middle, above the wall": at_wall & (abs(x - 0.5) < 0.15) & (y > 0),
        "boundary layer, rear, below the wall": at_wall & (abs(x - 0.85) < 0.1) & (y < 0),
        "accelerated flow, front, above the wall": (abs(x - 0.1) < 0.1) & (abs(y - 0.15) < 0.05),
        "wake, downstream": (abs(x - 1.5) < 0.3) & (head < 0.9 * np.median(head)),
    }
    names = cluster_names(flow, np.select([*parts.values()], range(len(parts)), -1))
    assert [name[: len(part)] for name, part in zip(names, parts, strict=True)] == list(parts)


def test_flow_against_the_stream_is_separated(flow):
    x, y = flow.centers.T
    bubble = (abs(x - 0.8) < 0.15) & (y > 0) & (y < 0.06)
    velocity = np.where(bubble[:, None], -0.1, 1) * flow.fields["U"]
    stalled = replace(flow, fields={**flow.fields, "U": velocity})
    assert cluster_names(stalled, bubble - 1)[0].startswith("separated flow, rear")
    assert not cluster_names(flow, bubble - 1)[0].startswith("separated")


@pytest.mark.parametrize("case", ["airnaca/cases/0012.flow", "nosepat/cases/p1_healthy.flow"])
def test_no_two_clusters_share_a_name(case):
    reference = prepare(flowtell.read(airfoil().parents[2] / case))
    fitted = ReferenceClusters.fit(reference, FeatureSettings())
    labels = fitted.on_reference(reference, ())["cluster"].labels
    names = cluster_names(reference.flow, labels)
    assert len(set(names)) == labels.max() + 1 > 6
    assert any("inlet" in name for name in names) == ("nose" in case)
