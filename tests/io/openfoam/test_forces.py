import numpy as np
import pytest

from flowtell.flow.physics import Gravity, Physics
from flowtell.io.reading import read
from tests.io.openfoam.cases import FLOW, ONES, settle
from tests.io.writers import foam_field, foam_file

FAN = "cellZone rotor; origin (0.5 0.5 0); axis (0 0 2);"
PUMP = "pump { type meanVelocityForce; selectionMode all; fields (U); Ubar (3 4 0); }"


@pytest.fixture
def case(case):
    zones = "1 (rotor { type cellZone; cellLabels List<label> 3(0 1 5); })"
    foam_file(case / "constant/polyMesh/cellZones", "regIOobject", zones)
    return case


def test_gravity_acts_only_where_the_solver_has_it(case):
    settle(case, "constant/g", "dimensions [0 1 -2 0 0 0 0]; value (0 -9.81 0);")
    assert read(case).physics.gravity is None
    settle(case, "constant/transportProperties", "nu 1; beta 3e-3; TRef 300;")
    foam_field(case / "100/p_rgh", ONES)
    foam_field(case / "100/T", ONES)
    assert read(case).physics.gravity == Gravity((0, -9.81, 0), 0, "T", 3e-3, 300)


@pytest.mark.parametrize(
    "speed", ["omega 6.2831853;", "omega constant 6.2831853;", "omega 60 [rpm];", "rpm 60;"]
)
def test_a_rotating_zone(case, speed):
    settle(case, "constant/MRFProperties", f"fan {{ {FAN} {speed} }}")
    flow = read(case)
    (frame,) = flow.physics.frames
    assert frame.omega == pytest.approx((0, 0, 2 * np.pi))
    assert np.flatnonzero(flow.fields[frame.zone]).tolist() == [0, 1, 5]


@pytest.mark.parametrize(("fixed", "speed"), [("", 3.0), ('"side.*"', 0.0)])
def test_the_walls_of_a_rotating_zone_turn_with_it(case, fixed, speed):
    settle(
        case, "constant/MRFProperties", f"fan {{ {FAN} omega 3; nonRotatingPatches ({fixed}); }}"
    )
    (case / "100/U").write_text((case / "100/U").read_text().replace("slip", "noSlip"))
    flow = read(case)
    wall = flow.boundaries["side0"]
    inside = np.isin(flow.mesh.owner[wall.faces], [0, 1, 5])
    turning = speed * (wall.centers - 0.5)[:, ::-1] * [-1, 1]
    np.testing.assert_allclose(wall.fields["U"], inside[:, None] * turning, atol=1e-12)


def test_a_velocity_in_a_rotating_frame_becomes_absolute(case):
    frame = "SRFModel rpm; origin (0 0 0); axis (0 0 1); rpmCoeffs { rpm 60; }"
    settle(case, "constant/SRFProperties", frame)
    assert read(case).physics == Physics()
    (case / "100/U").rename(case / "100/Urel")
    x, y = FLOW.centers.T
    turning = 2 * np.pi * np.column_stack([-y, x])
    np.testing.assert_allclose(read(case).fields["U"], FLOW.fields["U"] + turning)


def test_a_mean_velocity_force_is_as_large_as_the_solver_made_it(case):
    settle(case, "system/fvOptions", f"options {{ {PUMP} }}")
    assert read(case).physics.other_forces == ("meanVelocityForce pump",)
    (case / "log").write_text("Time = 100\nUbar = 5, pressure gradient = 5\nEnd\n")
    assert read(case).physics.driving_forces[0].acceleration == pytest.approx((3, 4, 0))
    settle(case, "100/uniform/pumpProperties", "gradient 10;")
    assert read(case).physics.driving_forces[0].acceleration == pytest.approx((6, 8, 0))


@pytest.mark.parametrize(
    "rates",
    [
        "sources { U ((5 0 0) 0); }",
        "injectionRateSuSp { U ((5 0 0) 0); }",
        "sources { U { explicit (5 0 0); implicit 0; } }",
    ],
)
def test_a_uniform_source(case, rates):
    source = f"type vectorSemiImplicitSource; volumeMode specific; cellZone rotor; {rates}"
    settle(case, "constant/fvOptions", f"push {{ {source} }}")
    (force,) = read(case).physics.driving_forces
    assert (force.acceleration, force.zone) == ((5, 0, 0), "zone:rotor")
    settle(case, "constant/fvOptions", f"push {{ {source} timeStart 0; duration 50; }}")
    assert read(case).physics == Physics()


@pytest.mark.parametrize(
    ("name", "text", "force"),
    [
        ("constant/porosityProperties", "filter { type DarcyForchheimer; }", "porous zone filter"),
        ("system/fvOptions", "options { f { type explicitPorositySource; } }", "PorositySource f"),
        ("constant/fvModels", "disk { type actuationDisk; }", "actuationDisk disk"),
        ("constant/fvOptions", '#include "absent"', "sources"),
        ("constant/MRFProperties", f"fan {{ {FAN} omega table ((0 0) (1 9)); }}", "zone fan"),
        ("constant/MRFProperties", f"fan {{ {FAN} omega #eval{{ pi() }}; }}", "zone fan"),
        (
            "constant/turbulenceProperties",
            "simulationType laminar; laminar { model Maxwell; }",
            "Maxwell",
        ),
        ("constant/sprayCloudProperties", "solution { coupled true; }", "particles of sprayCloud"),
        ("system/controlDict", "application mhdFoam;", "magnetic"),
    ],
)
def test_a_force_with_no_term_is_declared(case, name, text, force):
    settle(case, name, text)
    physics = read(case).physics
    assert (physics.frames, len(physics.other_forces)) == ((), 1)
    assert force in physics.other_forces[0]


@pytest.mark.parametrize(
    "text", ["a { type limitTemperature; }", "a { type explicitPorositySource; active no; }"]
)
def test_a_source_of_no_momentum_is_not(case, text):
    settle(case, "system/fvOptions", text)
    assert read(case).physics == Physics()
