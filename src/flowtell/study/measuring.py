"""The work done on one case, in a worker. It is given paths, and returns only what is small."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

from flowtell.base.errors import InputError
from flowtell.clustering.settings import ClusteringSettings
from flowtell.execution.bundle import Bundle
from flowtell.execution.executor import ExecutionSettings
from flowtell.features.averages import Averages, regional_averages
from flowtell.features.clustered import ReferenceClusters
from flowtell.features.expert import expert_regions
from flowtell.features.morphed import ReferenceRegions, RegionTarget
from flowtell.features.preparation import PreparedFlow
from flowtell.features.settings import FeatureSettings, RegionSpec
from flowtell.study.source import Frame, Source
from flowtell.study.survey import survey_facts


def prepare_reference(source: Source, frame: Frame, regions: dict[str, RegionSpec]) -> Bundle:
    """The reference as a sample. Faults in the regions show here, once, and not in every case."""
    sample = source.prepared(frame)
    if regions and not expert_regions(sample, regions, frame.length).weights.sum():
        raise InputError(
            f"{source.path}: no cell lies in any of `features.regions`. "
            "Give their positions in this file's coordinates."
        )
    return sample.to_bundle()


def survey(
    source: Source, frame: Frame, regions: dict[str, RegionSpec], execution: ExecutionSettings
) -> Bundle:
    """What a case is and how sound, with its averages over the expert's regions."""
    _forget(_clusters, _regions)
    sample = source.prepared_once(frame, execution)
    flow = sample.flow
    found = {"expert": regional_averages(expert_regions(sample, regions, frame.length), flow)}
    return _packed(found if regions else {}, facts=survey_facts(sample))


def fit_clusters(reference: Path, settings: ClusteringSettings, seed: int) -> Bundle:
    sample = PreparedFlow.from_bundle(Bundle.load(reference))
    return ReferenceClusters.fit(sample, settings, seed).to_bundle()


def cluster(
    source: Source,
    frame: Frame,
    clusters: dict[str, Path],
    kinds: Sequence[str],
    execution: ExecutionSettings,
) -> Bundle:
    """A case's averages over its clusters, for each reference."""
    _forget(_regions)
    sample = source.prepared_once(frame, execution)
    return Bundle.of(
        {name: _packed(_clusters(path).averages(sample, kinds)) for name, path in clusters.items()}
    )


def lay_regions(
    reference: Path, settings: FeatureSettings, kinds: Sequence[str], length: float
) -> Bundle:
    sample = PreparedFlow.from_bundle(Bundle.load(reference))
    return ReferenceRegions.lay(sample, settings, kinds, length).to_bundle()


def morph(
    source: Source, frame: Frame, regions: dict[str, Path], execution: ExecutionSettings
) -> Bundle:
    """A case's averages over each reference's regions, and the quality of those morphs."""
    _forget(_clusters)
    targets = {name: _regions(path) for name, path in regions.items()}
    sample = source.prepared_once(frame, execution)
    parts = {}
    for name, target in targets.items():
        averages, quality = target.averages(sample)
        parts[name] = _packed(averages, quality=quality)
    return Bundle.of(parts)


def unpacked(bundle: Bundle) -> dict[str, Averages]:
    """The averages in a result, by kind of region."""
    return {kind: Averages.from_bundle(part) for kind, part in bundle.parts.items()}


def _packed(averages: dict[str, Averages], **meta: object) -> Bundle:
    return Bundle.of({kind: found.to_bundle() for kind, found in averages.items()}, **meta)


def _forget(*caches: Any) -> None:
    """Free what a worker kept for another stage."""
    for cache in caches:
        cache.cache_clear()


# A result's path holds its fingerprint, so a worker may keep what it built from one.
@lru_cache(maxsize=2)
def _clusters(path: Path) -> ReferenceClusters:
    return ReferenceClusters.from_bundle(Bundle.load(path))


@lru_cache(maxsize=2)
def _regions(path: Path) -> RegionTarget:
    return ReferenceRegions.from_bundle(Bundle.load(path)).target
