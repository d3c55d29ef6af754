import pytest

import flowtell
from flowtell.features.experiments import EXPERIMENTS
from flowtell.features.extractor import Extractor
from flowtell.features.preparation import prepare
from flowtell.features.settings import FeatureSettings, Lines
from tests.projects import airfoil

# Unanchored, C-FREE fits the reference just as C-PROP does; anchored, it goes on from that fit.
SETTINGS = FeatureSettings(regions={"line": Lines()}, clustering={"anchor": 0})


@pytest.fixture(scope="module")
def rows():
    """Each experiment's features of the reference itself."""
    reference = prepare(flowtell.read(airfoil()))
    return {
        name: Extractor.fit(reference, experiment, SETTINGS, 0)(reference)
        for name, experiment in EXPERIMENTS.items()
    }


def quantities(row):
    return {name.rpartition(".")[2] for name in row}


def test_hand_crafted_features_are_the_papers_48(rows):
    assert len(rows["hc"]) == 48
    assert quantities(rows["hc"]) == quantities(rows["cr_hc"]) == {"speed", "p"}


def test_table_1_has_17_quantities_in_2d(rows):
    assert len(quantities(rows["prop_cr_fc"])) == 4 + 10 + 3


def test_auto_sees_no_geometry(rows):
    missing = quantities(rows["prop_cr_fc"]) - quantities(rows["auto"])
    assert missing == {"centroid_x", "centroid_y", "volume"}


def test_the_reference_keeps_its_own_clusters_and_its_own_averages(rows):
    free = {name: rows["free_cr_fc"][name] for name in rows["prop_cr_fc"]}
    assert rows["prop_cr_fc"] == pytest.approx(free, rel=1e-2)
    assert rows["morph_hc"] == pytest.approx(rows["hc"], rel=0.02, abs=0.05)
