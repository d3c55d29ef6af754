"""The work done on one case, in a worker. It is given paths, and returns only what is small."""

from functools import lru_cache
from pathlib import Path
from typing import Any

from flowtell.execution import storage
from flowtell.execution.executor import ExecutionSettings
from flowtell.features.experiments import Experiment
from flowtell.features.extractor import Extractor, Measure
from flowtell.features.method import Measurement
from flowtell.features.preparation import Frame, PreparedFlow
from flowtell.features.settings import FeatureSettings
from flowtell.study.source import Source
from flowtell.study.survey import survey_facts


def prepare_reference(source: Source, first: Source, frame: Frame) -> PreparedFlow:
    """A reference, in the frame that the first one completes."""
    return source.prepared(frame if source == first else first.prepared(frame).frame)


def survey(source: Source, frame: Frame, execution: ExecutionSettings) -> dict[str, Any]:
    return survey_facts(source.prepared_once(frame, execution))


def fit(reference: Path, experiment: Experiment, settings: FeatureSettings, seed: int) -> Extractor:
    return Extractor.fit(storage.load(reference, PreparedFlow), experiment, settings, seed)


def measure(
    source: Source, frame: Frame, extractors: dict[str, Path], execution: ExecutionSettings
) -> dict[str, Measurement]:
    """A case's averages, for each reference's extractor."""
    measures = _measures(*extractors.values())
    case = source.prepared_once(frame, execution)
    return {name: measure(case) for name, measure in zip(extractors, measures, strict=True)}


# A result's path holds its fingerprint, so a worker may keep what it built until the next stage.
@lru_cache(maxsize=1)
def _measures(*extractors: Path) -> list[Measure]:
    return [storage.load(path, Extractor).measure for path in extractors]
