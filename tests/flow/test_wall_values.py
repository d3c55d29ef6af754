from dataclasses import replace

import numpy as np
import pytest

from flowtell.flow.wall_values import wall_values
from tests.features.stations.test_stations import channel


@pytest.mark.parametrize("y_plus", [1, 300, 3000])
def test_turbulent_shear_follows_the_sublayer_and_the_logarithmic_law(y_plus):
    flow, friction = channel(), 0.05
    u_plus = y_plus if y_plus < 5 else np.log(9.8 * y_plus) / 0.41
    velocity = np.tile([u_plus * friction, 0], (flow.mesh.n_cells, 1))
    nu = 0.025 * friction / y_plus
    flow = replace(flow, fields=flow.fields | {"U": velocity}, nu=nu, turbulence="rans")
    shear = wall_values(flow, flow.boundaries["wall"].faces)["wall_shear"]
    assert shear == pytest.approx(np.full(160, friction**2), rel=0.02)
