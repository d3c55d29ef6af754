"""The usual tools, chained from a file to regional averages. Each step's time is kept."""

import copy
import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
import pyvista
from scipy.spatial import cKDTree
from sklearn.mixture import BayesianGaussianMixture

from benchmarks.morphing import dense_rbf, probe
from benchmarks.terms import vtk_terms
from benchmarks.timing import timed
from flowtell.clustering.scaling import SAMPLE
from flowtell.clustering.sharing import ITERATIONS

TREE_ROWS = 2000


class Peers:
    """One case, read and differentiated. `flow` says what kind it is, and lends no value.

    Attributes:
        seconds: By step, including those that the methods take.
    """

    def __init__(self, path, flow):
        self.seconds, dim = {}, flow.dim
        self.grid = grid = self._step("reading", lambda: _read(path))
        size = "Area" if dim == 2 else "Volume"
        sizes = {"length": False, "area": dim == 2, "volume": dim == 3}
        self.sizes = self._step("reading", lambda: grid.compute_cell_sizes(**sizes)[size])
        self.centers = self._step("reading", lambda: grid.cell_centers().points[:, :dim])
        fields = {name: np.asarray(grid.cell_data[name], float) for name in ("U", "p", "nut")}
        fields["U"] = fields["U"][:, :dim]
        self.terms = self._step("terms", lambda: vtk_terms(grid, replace(flow, fields=fields)))
        self.values = np.column_stack([*fields.values(), self.terms])

    def branch(self):
        """A copy, to go on in another way from the steps so far."""
        other = copy.copy(self)
        other.seconds = dict(self.seconds)
        return other

    def clusters(self, fitted, *, free):
        """Averages over propagated clusters, and if `free` the case's own, in `fitted`'s way."""
        rows = self._step("mixture", lambda: fitted.space.rows(self.terms, self.centers))
        way = self._shared if fitted.rows is None else self._labelled
        with warnings.catch_warnings(action="ignore"):
            way(fitted, rows, free)
        return self

    def morphed(self, points, controls, queries):
        """Every value at the queries, by a dense RBF and VTK's probe with its best locator."""
        moved = self._step("morph", lambda: dense_rbf(points, *controls))
        return self._step(
            "morph", lambda: probe(self.grid, moved, self.values, queries, "cell_tree")[0]
        )

    def _labelled(self, fitted, rows, free):
        """The paper's way. The tree would take up to hours, so it is timed on a sample."""
        tree, some = cKDTree(fitted.rows), rows[:: len(rows) // TREE_ROWS]
        nearest = self._step("k-d tree", lambda: tree.query(some)[1], len(rows) / len(some))
        labellings = [np.resize(fitted.labels[nearest], len(rows))]
        if free:
            count = fitted.space.settings.n_components
            mixture = BayesianGaussianMixture(n_components=count, random_state=0)
            labellings.append(self._step("mixture", lambda: mixture.fit_predict(rows)))
        table = pd.DataFrame(self.values * self.sizes[:, None]).assign(size=self.sizes)
        self._step("averages", lambda: [table.groupby(labels).sum() for labels in labellings])

    def _shared(self, fitted, rows, free):
        """Flowtell's way: as many components, and as many iterations on a sample as large.

        The mixture that stands for the reference's is not timed, and its values cost nothing.
        """
        some, count = rows[:: max(1, len(rows) // SAMPLE)], len(fitted.mixture.moments)
        mixture = BayesianGaussianMixture(
            n_components=count, max_iter=1, tol=0.0, reg_covar=0.1, warm_start=True, random_state=0
        ).fit(some)
        for is_own in [False, True][: 1 + free]:
            if is_own:
                self._step("mixture", lambda: mixture.set_params(max_iter=ITERATIONS).fit(some))
            shares = self._step("mixture", lambda: mixture.predict_proba(rows))
            self._step("averages", lambda own=shares: (own.T * self.sizes) @ self.values)

    def _step(self, name, work, scale=1.0):
        seconds, result = timed(work)
        self.seconds[name] = self.seconds.get(name, 0.0) + scale * seconds
        return result


def _read(path):
    """A file, or the last time of an OpenFOAM folder with only the values that are needed."""
    if not path.is_dir():
        return pyvista.read(path)
    reader = pyvista.OpenFOAMReader(path / "system/controlDict")
    reader.cell_to_point_creation = False
    reader.disable_all_patch_arrays()
    reader.enable_patch_array("internalMesh")
    reader.disable_all_cell_arrays()
    for name in ("U", "p", "nut"):
        reader.enable_cell_array(name)
    reader.set_active_time_value(reader.time_values[-1])  # Last, since this reads already.
    return reader.read()["internalMesh"]
