import numpy as np
import pytest

from flowtell.base.errors import InputError
from flowtell.io.reading import read
from tests import meshes
from tests.io import writers

FLOW, _ = meshes.shuffled(meshes.smooth_flow(meshes.hexahedra(3)))


def test_solid_zones_are_left_out(tmp_path):
    flow = read(writers.fluent(tmp_path / "a.cas.h5", FLOW, "(rp-les? . #t)", n_fluid=20))
    assert flow.turbulence == "les"
    np.testing.assert_allclose(flow.centers, FLOW.centers[:20])
    np.testing.assert_allclose(flow.volumes, FLOW.volumes[:20])


@pytest.mark.parametrize(("switch", "kind"), [("rp-axi?", "axisymmetric"), ("porous?", "porous")])
def test_other_physics_is_refused(tmp_path, switch, kind):
    with pytest.raises(InputError, match=kind):
        read(writers.fluent(tmp_path / "a.cas.h5", FLOW, f"({switch} . #t)"))
