"""A case on disk, and all that is needed to prepare it."""

import time
from dataclasses import dataclass, field
from typing import Any

from flowtell.execution import scratch, storage
from flowtell.execution.executor import ExecutionSettings
from flowtell.execution.fingerprint import fingerprint
from flowtell.features.preparation import Frame, Landmarks, PreparedFlow, prepare
from flowtell.features.settings import FeatureSettings
from flowtell.flow.flow import Flow
from flowtell.io.options import ReadOptions
from flowtell.io.reading import read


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

    def as_frame(self, settings: FeatureSettings) -> Frame:
        """The frame of a study whose first reference this is."""
        return Frame.of(settings, self.landmarks, self.length)

    def read(self) -> Flow:
        """The case as its files have it."""
        return read(self.path, **dict(self.options))

    def prepared(self, frame: Frame, in_memory: Any = None) -> PreparedFlow:
        """The case at `path`, or else a flow or PyVista mesh that stands for it."""
        given = self.path if in_memory is None else in_memory
        # The flow gets no name here, so that it is freed as soon as it has been put in the frame.
        return prepare(
            given if isinstance(given, Flow) else read(given, **dict(self.options)),
            frame,
            self.landmarks,
            self.length,
            self.speed,
        )

    def prepared_once(self, frame: Frame, execution: ExecutionSettings) -> PreparedFlow:
        """The same, through a cache that spares later stages the reading and the terms."""
        folder = execution.scratch
        if folder is None:
            return self.prepared(frame)
        path = folder / f"{fingerprint(self, frame)}.npz"
        if path.exists():
            return storage.load(path, PreparedFlow)
        start = time.process_time()
        case = self.prepared(frame)
        scratch.keep(case, path, time.process_time() - start, execution.cache_gb * 1e9)
        return case
