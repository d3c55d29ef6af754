"""Which momentum equation describes a flow, so that no turbulent one passes for laminar."""

from dataclasses import replace

from flowtell.base.errors import InputError
from flowtell.flow.fields import Turbulence
from flowtell.flow.flow import Flow
from flowtell.flow.imbalance import acts_as_eddy_viscosity
from flowtell.flow.physics import Physics
from flowtell.io.fields import names, roles
from flowtell.io.fields.names import Found, missing
from flowtell.io.options import ReadOptions
from flowtell.io.solution import Solution

_TURBULENCE_VARIABLES = {"nutilda", "nutilde", "omega", "epsilon"}


def kind_of_turbulence(
    solution: Solution,
    found: dict[str, Found],
    options: ReadOptions,
    physics: Physics,
    *,
    is_complete: bool,
) -> tuple[Turbulence, Physics]:
    """Without its eddy viscosity, a turbulent flow is refused if that is all that it lacks."""
    kind = options.turbulence or solution.stated.turbulence
    if eddy := found.get("nut") or found.get("mut"):
        return kind or ("les" if eddy.mean or "sgs" in eddy.name.lower() else "rans"), physics
    is_full = options.equation != "paper"
    likely = [name for name in solution.arrays if is_full and roles.suggests_eddy_viscosity(name)]
    hints = "k" in found or _TURBULENCE_VARIABLES & {names.plain(n) for n in solution.arrays}
    if kind == "laminar" or not (kind or hints or likely):
        return "laminar", physics
    if physics.extent != "volume":
        return kind or "rans", physics
    for name in likely:
        if "ratio" not in name.lower():
            raise _unnamed_eddy_viscosity(name)
    if is_complete and not physics.other_forces:
        raise missing(
            solution,
            "nut",
            "eddy viscosity (nut), which a turbulent flow needs",
            ', or give turbulence="laminar" (--turbulence) to leave the turbulent terms out',
        )
    forces = (*physics.other_forces, "turbulent stress, with no eddy viscosity written")
    return kind or "rans", replace(physics, other_forces=forces)


def refuse_hidden_turbulence(flow: Flow) -> None:
    """Try each field that nothing explains as the eddy viscosity of a flow that seems laminar."""
    for name, kind in flow.kinds.items() if flow.turbulence == "laminar" else ():
        is_unexplained = kind.role == "quantity" and kind.dimensions is None
        if is_unexplained and acts_as_eddy_viscosity(flow, flow.fields[name]):
            raise _unnamed_eddy_viscosity(name)


def _unnamed_eddy_viscosity(name: str) -> InputError:
    return InputError(
        f"it has no eddy viscosity under a known name, but {name} seems to be one. Give "
        f'fields={{"nut": "{name}"}} (--fields) if it is kinematic, {{"mut": "{name}"}} if it is '
        'dynamic, or turbulence="laminar" (--turbulence) if it is neither.'
    )
