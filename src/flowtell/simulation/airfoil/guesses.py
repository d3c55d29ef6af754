"""Fields for the solver to start from. They depend on the case alone, never on another's result."""

import numpy as np

from flowtell.base.arrays import Floats
from flowtell.simulation.airfoil.conformal import Complexes, edge_potentials
from flowtell.simulation.airfoil.settings import Freestream

Fields = dict[str, Floats]

FREESTREAM_NU_TILDA = 3.0  # times nu
_KARMAN = 0.41
_FRICTION_VELOCITY = 0.04  # times the freestream's speed


def potential_flow(nodes: Complexes, freestream: Freestream) -> Fields:
    """Inviscid flow with the Kutta condition, slowed in a turbulent layer along the wall."""
    outline = np.append(nodes[0], nodes[0, 0])
    edges = np.diff(outline)
    stream = freestream.speed * np.exp(-1j * np.radians(freestream.incidence))

    # A vortex sheet makes the wall a streamline, with equal speeds on both sides of the tail.
    system = np.pad(edge_potentials(outline), (0, 1), constant_values=1.0)
    system[-1] = 0.0
    system[-1, [0, -2]] = 1 / abs(edges[[0, -1]])
    streamfunction = (stream * _midway(nodes[0])).imag
    vortices = np.linalg.solve(system, np.append(-streamfunction, 0.0))[:-1]

    centers = _midway(nodes[:-1] + nodes[1:]).ravel() / 2
    along = (centers[:, None] - nodes[0]) / edges
    velocity = np.conj(stream + 1j * np.log(along / (along - 1)) @ (vortices / edges))

    height = _heights(nodes).ravel()
    within = np.minimum(height / (0.003 + 0.02 * np.clip(centers.real, 0, 1)), 1.0)
    slowed = velocity * within ** (1 / 6)
    mixing = _KARMAN * _FRICTION_VELOCITY * freestream.speed * height * (1 - within)
    return {
        "U": np.column_stack([slowed.real, slowed.imag, np.zeros(len(slowed))]),
        "p": (freestream.speed**2 - abs(velocity) ** 2) / 2,
        "nuTilda": FREESTREAM_NU_TILDA * freestream.nu + mixing,
    }


def refined(fields: Fields, coarse: Complexes, fine: Complexes) -> Fields:
    """A solution interpolated onto a finer grid of the same airfoil: round it, then along rays."""
    old, new = ((np.arange(n) + 0.5) / n for n in (coarse.shape[1], fine.shape[1]))

    def rays(values: Floats, at_wall: float) -> Floats:
        layers = [np.interp(new, old, layer, period=1.0) for layer in values.reshape(-1, len(old))]
        return np.column_stack([at_wall * layers[0], *layers])

    known, wanted = rays(_heights(coarse), 0.0), _heights(fine).T

    def carried(values: Floats, at_wall: float = 0.0) -> Floats:
        each_ray = zip(wanted, known, rays(values, at_wall), strict=True)
        return np.column_stack([np.interp(*ray) for ray in each_ray]).ravel()

    return {
        "U": np.column_stack([carried(component) for component in fields["U"].T]),
        "p": carried(fields["p"], at_wall=1.0),
        "nuTilda": carried(fields["nuTilda"]),
    }


def _midway(nodes: Complexes) -> Complexes:
    return (nodes + np.roll(nodes, -1, axis=-1)) / 2


def _heights(nodes: Complexes) -> Floats:
    """Each cell's distance from the wall along its ray, as (layers, around)."""
    steps = abs(np.diff(_midway(nodes), axis=0))
    return np.cumsum(steps, axis=0) - steps / 2
