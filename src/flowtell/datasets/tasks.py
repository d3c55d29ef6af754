"""Results for each case, reference or training, computed as they are saved."""

import base64
import io

from kedro_datasets._typing import ImagePreview
from PIL import Image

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


class FiguresDataset(TasksDataset):
    """Drawn files. Kedro-Viz shows the pictures among them, on one sheet."""

    def preview(self) -> ImagePreview:
        files = (content.tobytes() for content in self.load().values())
        pictures = [Image.open(io.BytesIO(file)) for file in files if file.startswith(b"\x89PNG")]
        places, ends = [], [0, 0, 0]
        for picture in pictures:
            column = ends.index(min(ends))
            places.append((column * picture.width, ends[column]))
            ends[column] += picture.height
        sheet = Image.new("RGB", (len(ends) * pictures[0].width, max(ends)), "white")
        for picture, place in zip(pictures, places, strict=True):
            sheet.paste(picture, place)
        sheet.save(png := io.BytesIO(), "png", compress_level=1)
        return ImagePreview(base64.b64encode(png.getvalue()).decode())
