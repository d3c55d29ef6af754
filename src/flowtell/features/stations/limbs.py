"""A coordinate that any flow through a domain has: the share of the way from inlet to outlet.

It comes from distances through the cells, so it does not depend on a case's pose or size.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components, dijkstra

from flowtell.base.arrays import Bools, Floats, Ints
from flowtell.base.errors import InputError
from flowtell.flow.flow import Flow
from flowtell.flow.mesh import Mesh

# More outlets than this are taken together.
_MOST_OUTLETS = 8
_BISECTIONS = 9


@dataclass(frozen=True, eq=False)
class Limbs:
    """A trunk from the inlets, and where there are several outlets a branch to each.

    Attributes:
        inlet, outlets: Their faces. Outlets are in the order of their names, or else nearest first.
        limb: (n_cells,) 0 in the trunk, k in the branch to outlet k, -1 where no inlet leads.
        share: (n_cells,) from 0 at the start of the cell's limb to 1 at its end.
    """

    inlet: Ints
    outlets: list[Ints]
    limb: Ints
    share: Floats

    @classmethod
    def of(cls, flow: Flow) -> Limbs:
        mesh, (inlet, outlets) = flow.mesh, _openings(flow)
        graph = _cell_graph(mesh)

        def distance(faces: Ints) -> Floats:
            return dijkstra(graph, directed=False, indices=mesh.owner[faces], min_only=True)

        come = distance(inlet)
        outlets = [faces for faces in outlets if np.isfinite(come[mesh.owner[faces]]).any()]
        if not outlets:
            raise InputError(f"{flow.source}: no cells join its inlets to an outlet.")
        if not flow.named_boundaries:
            outlets.sort(key=lambda faces: come[mesh.owner[faces]].min())
        limb = np.where(np.isfinite(come), 0, -1)
        come = np.where(limb < 0, 0, come)
        if len(outlets) == 1:
            return cls(inlet, outlets, limb, _share(come, distance(outlets[0])))

        ends, share, fork = [mesh.owner[faces] for faces in outlets], np.zeros(mesh.n_cells), 0.0
        for k, faces in enumerate(outlets):
            start, own = _branch(graph, come, ends[k], np.concatenate(ends[:k] + ends[k + 1 :]))
            limb[own], share[own] = k + 1, _share(come - start, distance(faces))[own]
            fork = max(fork, start)
        share[limb == 0] = _share(come, np.maximum(fork - come, 0))[limb == 0]
        return cls(inlet, outlets, limb, share)


def _openings(flow: Flow) -> tuple[Ints, list[Ints]]:
    """A far field is both an inlet and an outlet, by the way that it is crossed."""
    inlets, outlets = [], []
    for _, part in sorted(flow.boundaries.items()):
        if part.kind == "far field":
            leaving = np.einsum("ij,ij->i", part.fields["U"], part.normals) > 0
            inlets.append(part.faces[~leaving])
            outlets.append(part.faces[leaving])
        elif part.kind in ("inlet", "outlet"):
            (inlets if part.kind == "inlet" else outlets).append(part.faces)
    inlets, outlets = ([faces for faces in own if len(faces)] for own in (inlets, outlets))
    if not (inlets and outlets):
        raise InputError(
            f"{flow.source}: stations need an inlet and an outlet, or a far field. "
            "For a closed or periodic flow, set `features.stations` to false."
        )
    merged = len(outlets) > _MOST_OUTLETS
    return np.concatenate(inlets), [np.concatenate(outlets)] if merged else outlets


def _cell_graph(mesh: Mesh) -> sparse.csr_array:
    inner = np.flatnonzero(mesh.neighbour >= 0)
    ends = mesh.owner[inner], mesh.neighbour[inner]
    steps = np.linalg.norm(mesh.centers[ends[0]] - mesh.centers[ends[1]], axis=1)
    return sparse.csr_array((steps, ends), (mesh.n_cells,) * 2)


def _branch(graph: sparse.csr_array, come: Floats, end: Ints, others: Ints) -> tuple[float, Bools]:
    """The least distance from the inlets beyond which an outlet is cut off from all the others."""
    farthest = end[come[end].argmax()]
    low, high, own = 0.0, float(come[farthest]), np.zeros(len(come), bool)
    for _ in range(_BISECTIONS):
        level = (low + high) / 2
        beyond, part = np.flatnonzero(come > level), np.full(len(come), -1)
        part[beyond] = connected_components(graph[beyond][:, beyond], directed=False)[1]
        if (part[others] == part[farthest]).any():
            low = level
        else:
            high, own = level, (part == part[farthest]) & (part >= 0)
    return high, own


def _share(come: Floats, left: Floats) -> Floats:
    return np.divide(come, come + left, out=np.zeros_like(come), where=come > 0)
