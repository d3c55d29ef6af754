import numpy as np
from scipy import stats

from flowtell.models.inputs.prototypes import Prototypes

RNG = np.random.default_rng(0)
ORDERED = 10 * RNG.normal(size=(5, 3)) + 0.2 * RNG.normal(size=(40, 5, 3))
ALL = np.ones((40, 5), bool)


def test_shuffled_regions_get_the_z_scores_that_they_have_in_order():
    order = RNG.permuted(np.tile(np.arange(5), (40, 1)), axis=1)[..., None]
    shuffled = np.take_along_axis(ORDERED, order, axis=1)
    found = Prototypes.fit(shuffled, ALL).departures(shuffled, ALL)
    expected = np.take_along_axis(stats.zscore(ORDERED, axis=0), order, axis=1)
    np.testing.assert_allclose(found, expected, rtol=0.01)


def test_a_case_may_have_fewer_regions_than_the_others_or_more():
    present = ALL.copy()
    present[::2, 1] = present[:, 4] = False
    prototypes = Prototypes.fit(np.where(present[..., None], ORDERED, 0), present)
    assert len(prototypes.means) == 4
    sizes = np.abs(prototypes.departures(ORDERED, ALL)).max(axis=2)
    assert sizes[:, :4].max() < 5 < sizes[:, 4].min()
