from dataclasses import replace

import numpy as np
import pytest

import flowtell
from flowtell.features.clustered import ReferenceClusters
from flowtell.features.preparation import Frame, prepare
from flowtell.features.settings import CellFilter, FeatureSettings
from flowtell.flow.physics import Physics
from tests.projects import airfoil


def test_soft_clusters_share_out_each_kept_cell_mostly_as_hard_ones_do():
    reference = prepare(flowtell.read(airfoil()), Frame(CellFilter(min_volume=1e-5)))
    case = prepare(flowtell.read(airfoil("2513")), reference.frame)
    found = ReferenceClusters.fit(reference, FeatureSettings()).regions(
        case, ["soft", "propagated"]
    )
    shares = found["soft"].weights.toarray() / case.flow.volumes
    assert not case.kept.all()
    assert shares.sum(axis=0) == pytest.approx(1.0 * case.kept, abs=1e-7)
    assert ((shares > 0.05) & (shares < 0.95)).any()
    assert np.mean((shares.argmax(axis=0) == found["propagated"].labels)[case.kept]) > 0.7


def test_a_slice_is_clustered_on_its_fields():
    flows = [
        replace(flowtell.read(airfoil(n)), physics=Physics(extent="slice"))
        for n in ("0012", "2513")
    ]
    table = flowtell.ClusterFeatures(quantities="flow").fit_transform(flows)
    assert {name.rpartition(".")[2] for name in table} == {"U_x", "U_y", "speed", "p", "nut"}
    assert table.filter(like=".speed").iloc[0].nunique() > 3
