"""What the extractor asks of a way of finding regions."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from functools import partial
from typing import ClassVar, Self

from flowtell.features.averages import Averages, regional_averages
from flowtell.features.preparation import PreparedFlow
from flowtell.features.regions import Regions
from flowtell.features.settings import FeatureSettings


@dataclass(frozen=True, eq=False)
class Measurement:
    """A case's averages over each set of regions, how well those fit it, and its own scales."""

    averages: dict[str, Averages]
    quality: dict[str, float] = field(default_factory=dict)
    scales: dict[str, float] = field(default_factory=dict)


class RegionMethod(ABC):
    """A dataclass that is fitted on a reference, and then finds sets of regions in any case.

    One method offers several sets where they share their work, as all sets after a morph do.

    Attributes:
        stage: The pipeline that it runs in.
        uses: The feature settings that it depends on, and `seed` if it is random.
    """

    stage: ClassVar[str] = "preprocessing"
    uses: ClassVar[tuple[str, ...]]

    @classmethod
    @abstractmethod
    def offers(cls, settings: FeatureSettings) -> dict[str, str | None]:
        """Its sets by name, each with the setting that it still needs, if there is one."""

    @classmethod
    @abstractmethod
    def fit(
        cls, reference: PreparedFlow, settings: FeatureSettings, sets: Collection[str], seed: int
    ) -> Self:
        """Learn from the reference all that finding these sets needs."""

    @abstractmethod
    def regions(self, case: PreparedFlow, sets: Collection[str]) -> dict[str, Regions]:
        """Those of these sets that are its own, as weights over the case's cells."""

    def on_reference(self, reference: PreparedFlow, sets: Collection[str]) -> dict[str, Regions]:
        """The regions to draw on the reference."""
        return self.regions(reference, sets)

    def measurer(self, sets: Collection[str]) -> Callable[[PreparedFlow], Measurement]:
        """The function from a case to its averages, which holds no more than it needs."""
        return partial(self._measure, sets)

    def _measure(self, sets: Collection[str], case: PreparedFlow) -> Measurement:
        found = self.regions(case, sets)
        return Measurement({name: regional_averages(own, case) for name, own in found.items()})
