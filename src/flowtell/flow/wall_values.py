"""What engineers read off a wall: its shear stress, and each scalar's value and flux there."""

from collections.abc import Iterable

import numpy as np

from flowtell.base.arrays import Floats, Ints
from flowtell.flow.boundaries import face_values, sizes_and_normals
from flowtell.flow.flow import Flow

_KAPPA, _E = 0.41, 9.8
# Spalding's law of the wall (1961), as a table.
_U_PLUS = np.linspace(1e-3, 50, 2000)
_Y_PLUS = (
    _U_PLUS + (np.expm1(_KAPPA * _U_PLUS) - np.polyval([1 / 6, 1 / 2, 1, 0], _KAPPA * _U_PLUS)) / _E
)
_REYNOLDS, _BEYOND_LAMINAR = _U_PLUS * _Y_PLUS, _Y_PLUS / _U_PLUS


def on_faces(flow: Flow, name: str, faces: Ints) -> Floats:
    return face_values(flow.mesh, flow.fields, name, faces, flow.named_boundaries.values())


def wall_values(flow: Flow, faces: Ints, scalars: Iterable[str] = ()) -> dict[str, Floats]:
    """`wall_shear`, kinematic, and for each scalar T both `T` and `T_flux`, its normal slope.

    Slopes are from the wall to its cell's centre. A wall whose velocity is not given is at rest.
    A turbulent flow's shear is by Spalding's law, which needs no eddy viscosity on the wall, and
    so is the same in every format. Without a viscosity, the shear is the velocity's slope.
    """
    mesh, cells = flow.mesh, flow.mesh.owner[faces]
    normals = sizes_and_normals(mesh, faces)[1]
    steps = mesh.centers_of(faces) - mesh.centers[cells]
    gaps = np.abs(np.einsum("ij,ij->i", steps, normals))
    given = [part.faces for part in flow.named_boundaries.values() if "U" in part.fields]
    is_given = np.isin(faces, np.concatenate([faces[:0], *given]))
    slip = flow.fields["U"][cells] - on_faces(flow, "U", faces) * is_given[:, None]
    slip -= np.einsum("ij,ij->i", slip, normals)[:, None] * normals
    speed = np.linalg.norm(slip, axis=1)
    nu = flow.fields["nu"][cells] if "nu" in flow.physics.variable else flow.nu or 1.0
    values = {"wall_shear": nu * speed / gaps}
    if flow.turbulence != "laminar" and flow.nu:
        values["wall_shear"] *= np.interp(speed * gaps / nu, _REYNOLDS, _BEYOND_LAMINAR)
    for name in scalars:
        if flow.fields[name].ndim == 1:
            values[name] = on_faces(flow, name, faces)
            values[f"{name}_flux"] = (values[name] - flow.fields[name][cells]) / gaps
    return values
