"""Non-rigid closest-point fitting of one coarse surface to another, from coarse to fine."""

from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.linalg import splu
from scipy.spatial.distance import cdist

from flowtell.base.arrays import Floats, Ints
from flowtell.morphing.deformation import deform
from flowtell.morphing.rbf import Displacement, wendland
from flowtell.morphing.sampling import spread_samples
from flowtell.morphing.surface import FacingTree, unit

# The warp's support radius, over the root of the surface's area and over its controls' spacing.
_SUPPORT, _CONTROLS_PER_RADIUS = 0.65, 8
# Stiffnesses, round by round, and other weights: all relative to one vertex's pull.
_WARP_STIFFNESSES, _SKIN_STIFFNESSES = (0.3, 0.1, 0.03, 0.03), (10.0, 2.0, 0.4)
_GUESS_STIFFNESS, _LANDMARK_WEIGHT, _MATCH_WEIGHT, _DAMPING = 0.1, 0.5, 0.3, 0.01
_SKIN_ROUNDS = 3
# How many spacings a quarter turn of the normal counts for, roughly.
_FACING = 1.5


class Cloud(NamedTuple):
    """A surface's coarse vertices and their normals. The unit of length is their spacing."""

    points: Floats
    normals: Floats


class Warp:
    """A smooth deformation of space, which moves both sides of a wall or gap together.

    It starts as the smoothest one that brings the landmarks near their likes.
    """

    def __init__(self, source: Cloud, area: float, landmarks: tuple[Floats, Floats]) -> None:
        self._source, self._center = source, source.points.mean(axis=0)
        self._radius = _SUPPORT * np.sqrt(area)
        spacing = self._radius / _CONTROLS_PER_RADIUS
        samples, _ = spread_samples(source.points, np.zeros_like(source.points), spacing)
        self._controls = source.points[samples]
        self._basis = self._basis_at(source.points)
        self._bending = linalg.block_diag(self._basis[samples, :-4], np.diag([0.0, 1.0, 1.0, 1.0]))
        marks = self._basis_at(landmarks[0])
        self._pins = _LANDMARK_WEIGHT * marks.T @ marks
        self._pull = _LANDMARK_WEIGHT * marks.T @ (landmarks[1] - landmarks[0])
        self._guess = self._pins + _GUESS_STIFFNESS * self._bending
        self._coefficients = np.linalg.solve(self._guess, self._pull)

    def __call__(self, points: Floats) -> Floats:
        alpha, constant, slopes = np.vsplit(self._coefficients, [-4, -3])
        slopes = slopes / self._radius
        beta = np.vstack([constant + (self._controls[0] - self._center) @ slopes, slopes])
        return deform(points, [[Displacement(self._controls, self._radius, alpha, beta)]])

    @property
    def cloud(self) -> Cloud:
        """The source, warped."""
        return Cloud(self._source.points + self._basis @ self._coefficients, self._source.normals)

    def follow_matches(self, vertices: Ints, matches: Cloud) -> None:
        """Move towards the vertices' matches, but for those that face away or stand alone."""
        basis, wanted = self._basis[vertices], matches.points - self._source.points[vertices]
        alike = np.einsum("ij,ij->i", self._source.normals[vertices], matches.normals) > 0.3
        for doubt in (4.0, 2.0, 1.0):
            misses = np.linalg.norm(basis @ self._coefficients - wanted, axis=1)
            weighted = basis.T * (_MATCH_WEIGHT * alike * _trust(misses, doubt))
            system, forces = weighted @ basis + self._guess, weighted @ wanted + self._pull
            self._coefficients = np.linalg.solve(system, forces)

    def follow_surface(self, target: Cloud) -> None:
        """Take Gauss-Newton steps on the gaps across the surface, which leaves it free to slide."""
        tree, basis, size = FacingTree(*target, _FACING), self._basis, len(self._bending)
        damping = _DAMPING * basis.T @ basis
        for stiffness in _WARP_STIFFNESSES:
            ours, normals, gaps, weights = _pairs(self.cloud, target, tree)
            springs = self._pins + stiffness * self._bending
            system = np.kron(np.eye(3), springs + damping)
            blocks = system.reshape(3, size, 3, size)
            for a, b in zip(*np.triu_indices(3), strict=True):
                shares = np.bincount(ours, weights * normals[:, a] * normals[:, b])
                blocks[a, :, b] += (basis.T * shares) @ basis
            forces = basis.T @ _sums(ours, normals * (weights * gaps)[:, None])
            forces += self._pull - springs @ self._coefficients
            step = linalg.cho_solve(linalg.cho_factor(system, lower=False), forces.T.ravel())
            self._coefficients += step.reshape(3, size).T

    def _basis_at(self, points: Floats) -> Floats:
        psi = wendland(cdist(points, self._controls) / self._radius)
        return np.column_stack([psi, np.ones(len(points)), (points - self._center) / self._radius])


def fit_skin(source: Cloud, target: Cloud, laplacian: sparse.csr_array) -> Floats:
    """The displacements, smooth along the surface alone, that close what a warp leaves.

    Each wall moves by itself here, as when a turbinate swells or a gap narrows.
    """
    tree = FacingTree(*target, _FACING)
    displacements = np.zeros_like(source.points)
    for stiffness in _SKIN_STIFFNESSES:
        solver = splu((sparse.eye_array(len(source.points)) + stiffness * laplacian).tocsc())
        for _ in range(_SKIN_ROUNDS):
            moved = Cloud(source.points + displacements, source.normals)
            ours, normals, gaps, weights = _pairs(moved, target, tree)
            pulls = _sums(ours, normals * (weights * gaps)[:, None])
            pulls /= np.maximum(np.bincount(ours, weights), 1.0)[:, None]
            displacements = solver.solve(displacements + pulls)
    return displacements


def _pairs(source: Cloud, target: Cloud, tree: FacingTree) -> tuple[Ints, Floats, Floats, Floats]:
    """Every vertex of either surface with the nearest of the other that faces its way.

    Returns:
        Each pair's source vertex, mean normal, gap along that normal, and weight. Along the mean
        normal, two points of one curved surface have no gap, to second order.
    """
    forth, theirs = tree.nearest(*source)
    back, ours = FacingTree(*source, _FACING).nearest(*target)
    ours = np.append(np.arange(len(source.points)), ours)
    theirs = np.append(theirs, np.arange(len(target.points)))
    normals = unit(source.normals[ours] + target.normals[theirs])
    gaps = np.einsum("ij,ij->i", target.points[theirs] - source.points[ours], normals)
    return ours, normals, gaps, _trust(np.append(forth, back), 2.0)


def _trust(misses: Floats, doubt: float) -> Floats:
    """Geman and McClure's weights, which all but drop a miss of several times `doubt`."""
    return (1 + (misses / doubt) ** 2) ** -2


def _sums(index: Ints, vectors: Floats) -> Floats:
    return np.column_stack([np.bincount(index, column) for column in vectors.T])
