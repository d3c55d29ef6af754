"""A case on disk, and all that is needed to make a sample of it."""

import time
from dataclasses import dataclass, field

from flowtell.execution.bundle import Bundle
from flowtell.execution.executor import ExecutionSettings
from flowtell.execution.fingerprint import fingerprint
from flowtell.features.preparation import Landmarks, PreparedFlow, prepare, require_like
from flowtell.features.settings import CellFilter
from flowtell.io.options import ReadOptions
from flowtell.io.reading import read

# A flow that is prepared more quickly than this is not worth a copy on disk.
_SLOW_SECONDS = 0.25


@dataclass(frozen=True)
class Frame:
    """What a study's samples have in common with its first reference.

    Attributes:
        landmarks: The reference's, in units of its length; empty if the study has none.
        length: The reference's length, the unit of the regions' coordinates.
        kind: The reference's dimension and turbulence, once it has been read.
    """

    cell_filter: CellFilter
    landmarks: Landmarks
    length: float
    kind: tuple[int, str] | None = None


@dataclass(frozen=True)
class Source:
    """Where a case is and how to read it. No label is among these.

    Attributes:
        length, speed: The units that make its terms dimensionless.
        stamp: A digest of its files' sizes and times.
        size: Its files' bytes.
    """

    path: str
    options: ReadOptions
    landmarks: Landmarks = field(default_factory=dict)
    length: float = 1.0
    speed: float = 1.0
    stamp: str = ""
    size: int = 0

    def as_frame(self, cell_filter: CellFilter) -> Frame:
        """The frame of a study whose first reference this is."""
        marks = {name: [x / self.length for x in point] for name, point in self.landmarks.items()}
        return Frame(cell_filter, marks, self.length)

    def prepared(self, frame: Frame) -> PreparedFlow:
        flow = read(self.path, **dict(self.options))
        if frame.kind:
            require_like(flow, *frame.kind)
        return prepare(
            flow, frame.cell_filter, self.landmarks, frame.landmarks, self.length, self.speed
        )

    def prepared_once(self, frame: Frame, execution: ExecutionSettings) -> PreparedFlow:
        """The sample, through a cache that spares later stages the reading and the terms."""
        folder = execution.scratch
        if folder is None:
            return self.prepared(frame)
        path = folder / f"{fingerprint(self, frame)}.npz"
        if path.exists():
            return PreparedFlow.from_bundle(Bundle.load(path))
        start = time.process_time()
        sample = self.prepared(frame)
        if time.process_time() - start > _SLOW_SECONDS:
            bundle = sample.to_bundle()
            used = sum(file.stat().st_size for file in folder.glob("[!.]*"))
            if used + sum(a.nbytes for a in bundle.arrays.values()) < execution.cache_gb * 1e9:
                bundle.save(path)
        return sample
