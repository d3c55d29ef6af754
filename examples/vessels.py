"""Solve blood flow through curved, branching vessels that are healthy, narrowed or widened.

    python examples/vessels.py FOLDER [COUNT] [--seed N]

docs/examples.md gives the design. Lengths are in diameters of the parent vessel.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from batch import FREE, NO_SLIP, balanced, command_line, fixed, generate, write_settings
from blocks import graded, grid, quadrilaterals, ring, square, welded
from scipy.spatial.transform import Rotation

from flowtell.flow.mesh import Mesh
from flowtell.simulation.openfoam import Patch, uniform, write_field, write_poly_mesh

NU = 3.3e-6
SIGNS = {"healthy": 0, "narrowed": -1, "widened": 1}
ENDS = ("inlet", "outlet1", "outlet2")
CELL_LENGTH, JUNCTION_LENGTH, STRAIGHT_LENGTH = 0.25, 3.0, 1.2
HEXAHEDRON = [[3, 2, 1, 0], [4, 5, 6, 7], [0, 1, 5, 4], [1, 2, 6, 5], [2, 3, 7, 6], [3, 0, 4, 7]]


@dataclass
class Vessel:
    """Three limbs that leave a junction in the xy plane: the parent, then the two branches."""

    lesion: str
    severity: float  # the share by which the lesion changes the diameter
    lesion_limb: int
    lesion_distance: float  # from the junction
    lesion_length: float
    headings: np.ndarray  # anticlockwise, as are the limbs
    lengths: np.ndarray
    calibres: np.ndarray
    bends: np.ndarray  # the angle through which each limb turns
    bend_sides: np.ndarray  # where to: 0 is to its left, and pi / 2 is up
    diameter: float  # m
    reynolds: float
    rotation: Rotation
    shift: np.ndarray  # m


def draw(random: np.random.Generator) -> Iterator[Vessel]:
    for lesion in balanced(list(SIGNS), random):
        lengths, lesion_length = random.uniform([6, 5, 5], [9, 7, 7]), random.uniform(2, 3)
        room = lengths - lesion_length / 2 - 1
        limb, share = random.choice(3, p=room / room.sum()), random.uniform(0.35, 0.65)
        yield Vessel(
            lesion=lesion,
            severity=round(random.uniform(0.2, 0.5), 3) * abs(SIGNS[lesion]),
            lesion_limb=limb,
            lesion_distance=random.uniform(0, room[limb]),
            lesion_length=lesion_length,
            headings=np.radians(random.uniform([180, -55, 35], [180, -35, 55])),
            lengths=lengths,
            calibres=np.cbrt([1, share, 1 - share]),  # Murray's law
            bends=np.radians(random.uniform(20, 80, 3)),
            # The branches never turn towards each other, lest they meet.
            bend_sides=np.radians(random.uniform([0, 90, -90], [360, 270, 90])),
            diameter=random.uniform(3e-3, 5e-3),
            reynolds=random.uniform(100, 300),
            rotation=Rotation.from_quat(random.normal(size=4)),
            shift=random.uniform(-0.1, 0.1, 3),
        )


def cross_section() -> tuple[np.ndarray, np.ndarray]:
    """The unit disc, as a rounded square of cells within four rings."""
    core = grid(*[np.linspace(-1, 1, 7)] * 2)
    core, edge = (nodes * (0.58 - 0.07 * abs(nodes) ** 2) for nodes in (core, square(6)))
    return quadrilaterals([core, ring(edge, edge / abs(edge), graded(4, 0.4))])


def limb_points(vessel: Vessel, limb: int, disc: np.ndarray) -> np.ndarray:
    """The disc swept from the junction to a limb's end: (stations, points of the disc, 3)."""
    length, heading = vessel.lengths[limb], vessel.headings[limb]
    along = np.linspace(0, length, round(length / CELL_LENGTH) + 1)[:, None]
    near_junction = np.maximum(1 - along / JUNCTION_LENGTH, 0) ** 2

    # A lesion near the junction reaches through it into the other limbs.
    offset = along - vessel.lesion_distance * (1 if limb == vessel.lesion_limb else -1)
    window = np.cos(np.pi * np.minimum(abs(offset) / vessel.lesion_length, 0.5)) ** 2
    calibre = vessel.calibres[limb] + (1 - vessel.calibres[limb]) * near_junction
    radius = calibre / 2 * (1 + SIGNS[vessel.lesion] * vessel.severity * window)
    left, up = radius * disc[:, 0], radius * disc[:, 1]

    # At the junction each half of the disc is mitred to half of the next limb's.
    beside = np.where(disc[:, 0] > 0, *vessel.headings[[(limb + 1) % 3, limb - 1]])
    ahead = along + near_junction * left / np.tan((beside - heading) / 2)

    # The bend begins beyond the mitre.
    side = np.exp(1j * vessel.bend_sides[limb])
    bend_radius = (length - STRAIGHT_LENGTH) / vessel.bends[limb]
    across = (left + 1j * up) / side
    turn = np.maximum(ahead - STRAIGHT_LENGTH, 0) / bend_radius
    arm = bend_radius - across.real
    ahead = np.minimum(ahead, STRAIGHT_LENGTH) + arm * np.sin(turn)
    across = (bend_radius - arm * np.cos(turn) + 1j * across.imag) * side
    flat = (ahead + 1j * across.real) * np.exp(1j * heading)
    return np.stack([flat.real, flat.imag, across.imag], axis=-1)


def mesh_of(vessel: Vessel) -> tuple[Mesh, list[Patch]]:
    """Hexahedra in metres and in the vessel's pose, with the patches of ENDS and then the wall."""
    disc, quads = cross_section()
    limbs = [limb_points(vessel, limb, disc) for limb in range(3)]
    last = np.cumsum([len(limb) for limb in limbs]) - 1
    stations = np.setdiff1d(np.arange(last[-1]), last)
    near = (len(disc) * stations[:, None, None] + quads).reshape(-1, 4)
    points, cells = welded(np.vstack(limbs).reshape(-1, 3), np.hstack([near, near + len(disc)]))
    faces = cells[:, HEXAHEDRON].ravel()
    points = vessel.rotation.apply(points * vessel.diameter) + vessel.shift
    owners = np.repeat(np.arange(len(cells)), 6)
    mesh = Mesh.from_faces(points, np.arange(0, len(faces) + 1, 4), faces, owners)

    corners, patches = mesh.face_points.reshape(-1, 4), []
    for name, station in zip(ENDS, np.searchsorted(stations, last - 1), strict=True):
        end = cells.reshape(len(stations), -1, 8)[station, :, 4:]
        patches.append(Patch(name, "patch", np.flatnonzero(np.isin(corners, end).all(axis=1))))
    wall = np.setdiff1d(mesh.boundary, np.concatenate([patch.faces for patch in patches]))
    return mesh, [*patches, Patch("wall", "wall", wall)]


def write(case: Path, vessel: Vessel) -> None:
    mesh, patches = mesh_of(vessel)
    write_poly_mesh(case, mesh, patches)
    write_settings(case, NU)

    centers, areas = mesh.face_centers[patches[0].faces], mesh.face_areas[patches[0].faces]
    radii = np.linalg.norm(centers - centers.mean(axis=0), axis=1) / (vessel.diameter / 2)
    speeds = 2 * vessel.reynolds * NU / vessel.diameter * (1 - radii**2)
    inflow = {"type": "fixedValue", "value": -np.outer(speeds, areas[0] / np.linalg.norm(areas[0]))}
    outflow = {"type": "inletOutlet", "inletValue": uniform([0, 0, 0]), "value": uniform([0, 0, 0])}
    write_field(case / "0/U", [0, 0, 0], {"inlet": inflow, '"outlet.*"': outflow, "wall": NO_SLIP})
    write_field(case / "0/p", 0, {"inlet": FREE, '"outlet.*"': fixed(0), "wall": FREE})


if __name__ == "__main__":
    generate(command_line(__doc__, 60).parse_args(), draw, write, ["lesion", "severity"])
