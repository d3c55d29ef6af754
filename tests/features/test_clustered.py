from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial import KDTree

import flowtell
from flowtell.clustering.scaling import SAMPLE, ClusterSpace, sample
from flowtell.clustering.settings import PAPER, ClusteringSettings
from flowtell.features import clustered
from flowtell.features.averages import regional_averages
from flowtell.features.clustered import ReferenceClusters
from flowtell.features.preparation import Frame, prepare
from flowtell.features.settings import CellFilter, FeatureSettings
from flowtell.flow.physics import Physics
from tests.projects import airfoil


def clusters_of(reference, **settings):
    return ReferenceClusters.fit(reference, FeatureSettings(clustering=settings))


@pytest.fixture(scope="module")
def pair():
    reference = prepare(flowtell.read(airfoil()), Frame(CellFilter(min_volume=1e-5)))
    return reference, prepare(flowtell.read(airfoil("2513")), reference.frame)


@pytest.mark.parametrize("name", ["propagated", "free"])
def test_clusters_share_out_each_kept_cell(pair, name):
    reference, case = pair
    found = clusters_of(reference, weights="volume").regions(case, [name])[name]
    shares = found.weights.toarray() / case.flow.volumes
    assert not case.kept.all()
    assert shares.sum(axis=0) == pytest.approx(1.0 * case.kept)
    assert ((shares > 0.05) & (shares < 0.95)).any()


@pytest.mark.parametrize(
    "settings",
    [{}, {"temperature": 0}, {"anchor": 0}, {"window": [[-1, 2]]}, PAPER.model_dump()],
    ids=["default", "hard", "unanchored", "window", "paper"],
)
def test_averages_by_blocks_are_those_over_the_whole_regions(pair, settings, monkeypatch):
    monkeypatch.setattr(clustered, "_BLOCK", 500)
    (reference, case), sets = pair, ["propagated", "free"]
    method = clusters_of(reference, **settings)
    measured = method.measurer(sets)(case).averages
    for name, regions in method.regions(case, sets).items():
        whole = regional_averages(regions, case).values
        np.testing.assert_allclose(measured[name].values, whole, rtol=1e-8, atol=1e-10)


def test_the_papers_way_is_the_nearest_cell_in_raw_terms_and_equation_6(pair):
    reference, case = pair
    method = clusters_of(reference, **PAPER.model_dump())
    nearest = KDTree(reference.terms[reference.kept]).query(case.terms[case.kept])[1]
    labels, volumes = method.labels[nearest], case.flow.volumes[case.kept]
    expected = np.bincount(labels, volumes * case.fields["p"][case.kept]) / np.bincount(
        labels, volumes
    )
    found = method.measurer(["propagated"])(case).averages["propagated"].row(["p"])
    assert list(found.values()) == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("name", ["propagated", "free"])
def test_averages_follow_the_thickness_without_jumps(name):
    paths = sorted(airfoil().parent.glob("00*.flow"))[:6]
    flows = [prepare(flowtell.read(path)) for path in paths]
    thickness = [int(path.stem) for path in paths]

    def roughness(**settings):
        measure = clusters_of(flows[2], **settings).measurer([name])
        values = np.array([measure(flow).averages[name].values.ravel() for flow in flows])
        values = values[:, np.ptp(values, axis=0) > 0]
        residuals = np.polyfit(thickness, values, 2, full=True)[1]
        return np.median(residuals / values.var(axis=0) / len(flows))

    assert roughness() < 0.02 < 0.05 < roughness(**PAPER.model_dump())


def test_compressed_weights_do_not_depend_on_the_mesh():
    """A ring's share of them is an integral that any mesh approaches."""
    space = ClusterSpace(ClusteringSettings(), np.zeros(0), np.zeros(0), np.zeros(2), 1.0)
    for edges in (np.geomspace(0.01, 100, 300), np.linspace(0.01, 100, 3000)):
        centers = np.column_stack([(edges[1:] + edges[:-1]) / 2, 0 * edges[1:]])
        total = space.weights(np.pi * np.diff(edges**2), centers).sum()
        assert total == pytest.approx(np.pi * np.log(1 + 100**2), rel=1e-3)


def test_a_large_flow_is_fitted_on_a_sample_that_ignores_the_order_of_cells():
    centers = np.random.default_rng(0).lognormal(size=(200_000, 3))
    cells, order = np.arange(len(centers)), np.random.default_rng(1).permutation(len(centers))
    drawn = sample(cells, centers)
    assert len(drawn) == pytest.approx(SAMPLE, rel=0.02)
    assert set(order[sample(cells, centers[order])]) == set(drawn)


def test_a_slice_is_clustered_on_its_fields():
    flows = [
        replace(flowtell.read(airfoil(n)), physics=Physics(extent="slice"))
        for n in ("0012", "2513")
    ]
    table = flowtell.ClusterFeatures(quantities="flow").fit_transform(flows)
    assert {name.rpartition(".")[2] for name in table} == {"U_x", "U_y", "speed", "p", "nut"}
    assert table.filter(like=".speed").iloc[0].nunique() > 3
