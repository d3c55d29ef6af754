"""The boundary round a 3D body, which stays where it is while the body is deformed."""

from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from flowtell.base.arrays import Floats, Ints
from flowtell.flow.boundaries import face_corners, sizes_and_normals
from flowtell.flow.mesh import Mesh
from flowtell.morphing.deformation import Goal, deform, plan_levels
from flowtell.morphing.landmarks.bodies import hull_of
from flowtell.morphing.match import SAME_AREA
from flowtell.morphing.pose import Pose, best_rotation
from flowtell.morphing.sampling import spread_samples
from flowtell.morphing.surface import FacingTree

_POSE_FACES, _POSE_ROUNDS = 500, 3
# In sizes of the body: how far it may have to go within one domain, and how near to the
# reference's a side must lie to be the same side.
_FARTHEST, _SAME_SIDE = 0.75, 0.25
# The spacing of markers, over that of the finest controls.
_SPACING = 1.5


class FarField:
    """The ground, the sides, the inlet and the outlet: any boundary faces but the bodies'."""

    def __init__(self, mesh: Mesh, faces: Ints) -> None:
        hull = hull_of(mesh)
        a, b, c = hull.points[hull.simplices.T]
        facets = np.linalg.norm(np.cross(b - a, c - a), axis=1)
        self.center, self.area = facets @ (a + b + c) / (3 * facets.sum()), hull.area
        self.sizes, self.normals = sizes_and_normals(mesh, faces)
        self.centers = mesh.centers_of(faces)
        corners, own = face_corners(mesh, faces)
        self.nodes, first, node = np.unique(corners, return_index=True, return_inverse=True)
        # (n, 2, 3): a point on an edge of the domain lies on two sides.
        alike = np.einsum("ij,ij->i", self.normals[own], self.normals[own[first]][node])
        by_node = np.lexsort((alike, node))
        second = by_node[np.searchsorted(node[by_node], np.arange(len(first)))]
        self.node_normals = self.normals[own[np.column_stack([first, second])]]
        self.tree = FacingTree(self.centers, self.normals, np.sqrt(self.area))

    def pose_of(self, case: FarField, by_body: Pose, body: Floats, size: float) -> Pose:
        """What lays the case's far field on this one if they are one domain, or else its body.

        A domain of another size is not stretched to fit: that would put the flow at other
        distances from the body than it was solved at.
        """
        scale, rotation = float(np.sqrt(self.area / case.area)), by_body.rotation
        swept = case.sizes.cumsum()
        some = np.searchsorted(swept, (np.arange(_POSE_FACES) + 0.5**0.5) / _POSE_FACES * swept[-1])
        spokes, normals = scale * (case.centers[some] - case.center), case.normals[some]
        for _ in range(_POSE_ROUNDS):
            nearest = self.tree.nearest(spokes @ rotation.T + self.center, normals @ rotation.T)[1]
            rotation = best_rotation(self.normals[nearest].T @ normals + 1e-6 * rotation)
        pose = Pose(rotation, self.center - scale * rotation @ case.center, scale)
        is_alike = abs(np.log([scale, scale / by_body.scale])).min() < np.log(SAME_AREA) / 2
        if is_alike and np.linalg.norm(pose(body) - by_body(body)) < _FARTHEST * size:
            return pose
        return Pose(rotation, by_body(body) - by_body.scale * rotation @ body, by_body.scale)

    def holding(
        self, case: FarField, posed: Floats, pose: Pose, markers: Ints, goal: Goal, size: float
    ) -> tuple[Ints, Goal]:
        """The body's markers and goal, with those that keep the case's sides on these.

        The sides slide as far as the body takes them, as the ground must under a body that grows.

        Args:
            posed: The case's points, in the reference's frame.
        """
        starts, points = posed[markers], posed[case.nodes]
        normals, reach = case.node_normals @ pose.rotation.T, goal.radius + size
        near = np.flatnonzero(KDTree(starts).query(points, distance_upper_bound=reach)[0] < reach)
        near = near[abs(self._heights(points[near], normals[near, 0])[0]) < _SAME_SIDE * size]
        if not len(near):
            return markers, goal
        _, foot, under = np.intersect1d(markers, case.nodes[near], return_indices=True)
        targets = goal.targets.copy()
        targets[foot] = self._dropped(targets[foot], normals[near[under]], size)
        goal = replace(goal, targets=targets)
        near = near[spread_samples(points[near], normals[near, 0], _SPACING * goal.finest)[0]]
        dragged = deform(points[near], plan_levels(starts, [goal]))
        return np.append(markers, case.nodes[near]), replace(
            goal,
            targets=np.vstack([targets, self._dropped(dragged, normals[near], size)]),
            normals=np.vstack([goal.normals, normals[near, 0]]),
            tolerances=np.pad(goal.tolerances, (0, len(near)), "edge"),
        )

    def _dropped(self, points: Floats, normals: Floats, size: float) -> Floats:
        """Onto their first side, and their second if the reference has it there too."""
        for side, reach in enumerate([np.inf, _SAME_SIDE * size]):
            heights, outward = self._heights(points, normals[:, side])
            points = points - (heights * (abs(heights) < reach))[:, None] * outward
        return points

    def _heights(self, points: Floats, normals: Floats) -> tuple[Floats, Floats]:
        """How far points lie beyond the nearest face that looks their way, and its normal."""
        faces = self.tree.nearest(points, normals)[1]
        outward = self.normals[faces]
        return np.einsum("ij,ij->i", points - self.centers[faces], outward), outward
