"""Vertex-to-vertex matches from a functional map (Ovsjanikov 2012) and ZoomOut (Melzi 2019)."""

import numpy as np
from pyFM.refine import zoomout_refine
from pyFM.signatures import auto_WKS

from flowtell.base.arrays import Floats, Ints
from flowtell.morphing.surfaces.remesh import Remesh

_FIRST_FUNCTIONS = 20
_ZOOM_STEP = 6
_MATCHES = 1200
_ENERGIES = 32
_COMMUTATION = 0.1


def functional_matches(
    source: Remesh,
    target: Remesh,
    landmarks: tuple[Ints, Ints],
    placings: list[Floats],
) -> tuple[Ints, Ints]:
    """Some of the source's vertices, and the target's vertex for each.

    Args:
        source: One surface.
        target: The other.
        landmarks: The landmarks' vertices on each.
        placings: Each vertex's position and normal in a common frame. A spectrum cannot tell a
            shape from its mirror image, and these can.
    """
    last = min(len(source.eigenvalues), len(target.eigenvalues))
    first = min(_FIRST_FUNCTIONS, last)
    ours, theirs = (
        _descriptors(*side)[:first]
        for side in zip((source, target), landmarks, placings, strict=True)
    )
    # The descriptors are to be kept and the Laplacians to commute: a linear system for each row.
    gaps = source.eigenvalues[:first, None] - target.eigenvalues[:first]
    penalties = _COMMUTATION * (gaps / target.eigenvalues[first - 1]) ** 2 + 1e-9
    systems = theirs @ theirs.T + penalties[:, :, None] * np.eye(first)
    functional_map = np.linalg.solve(systems, (ours @ theirs.T)[:, :, None])[:, :, 0]
    vertices = np.arange(0, len(source.areas), len(source.areas) // _MATCHES + 1)
    _, matches = zoomout_refine(
        functional_map,
        target.eigenvectors,
        source.eigenvectors[vertices],
        nit=(last - first) // _ZOOM_STEP,
        step=_ZOOM_STEP,
        return_p2p=True,
        n_jobs=1,
    )
    return vertices, matches


def _descriptors(shape: Remesh, landmarks: Ints, placing: Floats) -> Floats:
    """The landmarks' wave kernel signatures and the placing, in the basis of eigenvectors."""
    waves = auto_WKS(shape.eigenvalues, shape.eigenvectors, _ENERGIES, landmarks=landmarks)
    waves /= np.sqrt(_ENERGIES * shape.areas @ waves**2)
    functions = np.column_stack([np.ones(len(waves)), waves, placing])
    return (shape.eigenvectors.T * shape.areas) @ functions
