"""What engineers read off a wall: its shear stress, and each scalar's value and flux there."""

from collections.abc import Iterable

import numpy as np

from flowtell.base.arrays import Floats, Ints
from flowtell.flow.boundaries import face_values
from flowtell.flow.flow import Flow


def on_faces(flow: Flow, name: str, faces: Ints) -> Floats:
    return face_values(flow.mesh, flow.fields, name, faces, flow.named_boundaries.values())


def wall_values(flow: Flow, faces: Ints, scalars: Iterable[str] = ()) -> dict[str, Floats]:
    """`wall_shear`, kinematic, and for each scalar T both `T` and `T_flux`, its normal slope.

    Slopes are from the wall to its cell's centre. A wall whose velocity is not given is at rest.
    Without a viscosity, the shear is the velocity's slope.
    """
    mesh, cells = flow.mesh, flow.mesh.owner[faces]
    normals = mesh.face_areas[faces] / np.linalg.norm(mesh.face_areas[faces], axis=1)[:, None]
    gaps = np.abs(np.einsum("ij,ij->i", mesh.face_centers[faces] - mesh.centers[cells], normals))
    given = [part.faces for part in flow.named_boundaries.values() if "U" in part.fields]
    is_given = np.isin(faces, np.concatenate([faces[:0], *given]))
    slip = flow.fields["U"][cells] - on_faces(flow, "U", faces) * is_given[:, None]
    slip -= np.einsum("ij,ij->i", slip, normals)[:, None] * normals
    viscosity = on_faces(flow, "nu", faces) if "nu" in flow.physics.variable else flow.nu or 1.0
    viscosity = viscosity + on_faces(flow, "nut", faces)
    values = {"wall_shear": viscosity * np.linalg.norm(slip, axis=1) / gaps}
    for name in scalars:
        if flow.fields[name].ndim == 1:
            values[name] = on_faces(flow, name, faces)
            values[f"{name}_flux"] = (values[name] - flow.fields[name][cells]) / gaps
    return values
