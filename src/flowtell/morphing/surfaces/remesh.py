"""A coarse, even copy of a triangle surface, and its Laplace-Beltrami spectrum."""

from dataclasses import dataclass

import numpy as np
from pyFM.mesh.laplacian import cotangent_weights
from scipy import sparse
from scipy.sparse.csgraph import dijkstra
from scipy.sparse.linalg import eigsh

from flowtell.base.arrays import Floats, Ints
from flowtell.morphing.sampling import spread_samples
from flowtell.morphing.surface import Surface


@dataclass(frozen=True, eq=False)
class Remesh:
    """What matching needs of one surface. It is worked out once, whatever the surface meets.

    Attributes:
        surface: The full surface.
        samples: (m,) its points that are the coarse vertices.
        spacing: About the least distance between them.
        areas: (m,) the share of the surface that is nearest to each.
        laplacian: (m, m) cotangent weights.
        spreading: (n, m) smooth interpolation from the coarse vertices to all points.
        eigenvalues: (k,) of the surface scaled to unit area.
        eigenvectors: (m, k), orthonormal under `areas`.
    """

    surface: Surface
    samples: Ints
    spacing: float
    areas: Floats
    laplacian: sparse.csr_array
    spreading: sparse.csr_array
    eigenvalues: Floats
    eigenvectors: Floats

    @property
    def points(self) -> Floats:
        return self.surface.points[self.samples]

    @property
    def normals(self) -> Floats:
        return self.surface.normals[self.samples]


def remesh(surface: Surface, vertices: int, functions: int) -> Remesh:
    """Keep about so many vertices, joined where their Voronoi cells along the surface meet.

    Distances run along the surface, so the two sides of a thin wall or gap are never joined.
    """
    spacing = float(np.sqrt(0.7 * surface.area / vertices))
    samples, _ = spread_samples(surface.points, surface.normals, spacing)
    # Whole numbers break ties in the same way in any pose.
    edges = surface.edges.copy()
    edges.data = np.ceil(edges.data * (4096 / spacing))
    sources = dijkstra(edges, indices=samples, min_only=True, return_predecessors=True)[2]
    sources = np.where(sources < 0, np.arange(len(sources)), sources)
    samples, cells = np.unique(sources, return_inverse=True)

    triangles = cells[surface.simplices]
    sizes = np.linalg.norm(surface.area_vectors, axis=1).repeat(3)
    areas = np.bincount(triangles.ravel(), sizes) / sizes.sum() + 1e-3 / len(samples)
    triangles = triangles[(triangles != np.roll(triangles, 1, axis=1)).all(axis=1)]
    with np.errstate(all="ignore"):
        weights = -sparse.triu(cotangent_weights(surface.points[samples], triangles), 1)
    # Slivers would make the weights huge or negative.
    weights.data = np.clip(np.nan_to_num(weights.data), 0.05, 3.0)
    weights = sparse.csr_array(weights + weights.T)
    laplacian = sparse.diags_array(weights.sum(axis=1)) - weights

    # A surface that has fewer points than were asked for is coarser than planned.
    spacing = max(spacing, float(np.sqrt(0.7 * surface.area / len(samples))))
    spreading = (weights + sparse.eye_array(len(samples)))[cells].tocoo()
    gaps = surface.points[spreading.row] - surface.points[samples[spreading.col]]
    gaps = np.einsum("ij,ij->i", gaps, gaps) / spacing**2
    spreading.data = np.exp(-np.minimum(1.5 * gaps, 30.0))
    spreading.data /= np.bincount(spreading.row, spreading.data)[spreading.row]
    spectrum = _spectrum(laplacian, areas, min(functions, len(samples) // 2))
    return Remesh(surface, samples, spacing, areas, laplacian, spreading.tocsr(), *spectrum)


def _spectrum(laplacian: sparse.csr_array, areas: Floats, count: int) -> tuple[Floats, Floats]:
    """The lowest eigenpairs. pyFM's own solver starts at random, and would not repeat itself."""
    scaling = sparse.diags_array(areas**-0.5)
    start = np.random.default_rng(0).random(len(areas))
    values, vectors = eigsh(scaling @ laplacian @ scaling, count, sigma=-1.0, v0=start, tol=1e-4)
    return np.abs(values), scaling @ vectors
