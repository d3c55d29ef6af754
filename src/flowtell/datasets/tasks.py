"""Results for each case, reference or training, computed as they are saved."""

import base64
from itertools import chain
from typing import Any

from kedro_datasets._typing import ImagePreview

from flowtell.datasets.files import LocalDataset
from flowtell.execution.tasks import Results, Tasks
from flowtell.reporting.drawing.sheet import png
from flowtell.reporting.illustrations import Illustrations


class TasksDataset(LocalDataset):
    """Saving `Tasks` runs those whose fingerprints are new; loading gives lazy `Results`."""

    def load(self) -> Results:
        return Results.open(self.path)

    def save(self, data: Tasks) -> None:
        data.run(self.path)

    def stamp(self) -> Any:
        """None while a task has failed, since that is tried again."""
        if not self._exists() or (results := self.load()).failures:
            return None
        return str(self.path), results.fingerprints, sorted(f.name for f in self.path.iterdir())

    def _exists(self) -> bool:
        return Results.exist(self.path)


class FiguresDataset(TasksDataset):
    """A study's illustrations. Kedro-Viz shows them on one sheet."""

    def preview(self) -> ImagePreview:
        drawn = self.load()
        rows = (row for name in drawn for row in drawn.load(name, Illustrations).figures.values())
        return ImagePreview(base64.b64encode(png(chain(*rows), pages=3)).decode())
