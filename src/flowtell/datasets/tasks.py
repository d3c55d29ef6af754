"""Results for each case, reference or training, computed as they are saved."""

from flowtell.datasets.files import LocalDataset
from flowtell.execution.tasks import Results, Tasks


class TasksDataset(LocalDataset):
    """Saving `Tasks` runs those whose fingerprints are new; loading gives lazy `Results`."""

    def load(self) -> Results:
        return Results.open(self.path)

    def save(self, data: Tasks) -> None:
        data.run(self.path)

    def _exists(self) -> bool:
        return Results.exist(self.path)
