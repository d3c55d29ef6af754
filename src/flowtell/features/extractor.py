"""From a case to its features. Kedro, a saved model and the transformers all come here."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Self, get_args

from flowtell.base.plugins import Plugin
from flowtell.base.threads import libraries_on_one_thread
from flowtell.features.clustered import ReferenceClusters
from flowtell.features.custom import CustomRegions
from flowtell.features.experiments import Experiment
from flowtell.features.expert import ExpertRegions
from flowtell.features.method import Measurement
from flowtell.features.morphed import ReferenceRegions
from flowtell.features.preparation import Frame, PreparedFlow
from flowtell.features.regions import Regions
from flowtell.features.sensors.method import Sensors
from flowtell.features.settings import FeatureSettings
from flowtell.features.stations.method import Stations

Method = ExpertRegions | ReferenceClusters | ReferenceRegions | Stations | Sensors | CustomRegions
Measure = Callable[[PreparedFlow], Measurement]


@dataclass(frozen=True, eq=False)
class Extractor:
    """An experiment's region methods, fitted on a reference whose `frame` every case is put in."""

    frame: Frame
    experiment: Experiment
    methods: tuple[Method, ...]

    @classmethod
    def fit(
        cls, reference: PreparedFlow, experiment: Experiment, settings: FeatureSettings, seed: int
    ) -> Self:
        experiment = settled(experiment, settings)
        with libraries_on_one_thread():
            methods = tuple(
                method.fit(reference, settings, sets, seed)
                for method, sets in methods_for(experiment.regions, settings).items()
            )
        return cls(reference.frame, experiment, methods)

    @classmethod
    def gathered(
        cls, parts: Sequence[Extractor], experiment: Experiment, settings: FeatureSettings
    ) -> Self:
        """An experiment's extractor, from those that the pipelines fitted on one reference."""
        needed = methods_for(experiment.regions, settings)
        methods = (method for part in parts for method in part.methods if type(method) in needed)
        return cls(parts[0].frame, experiment, tuple(methods))

    def __call__(self, case: PreparedFlow) -> dict[str, float]:
        """The case's features, named `<region>.<quantity>`."""
        return self.experiment.row(self.measure(case).averages) | case.scales

    @cached_property
    def measure(self) -> Measure:
        """The function from a case to all its averages. It may outlive the reference's mesh."""
        return partial(_measure, [m.measurer(self.experiment.regions) for m in self.methods])

    def on_reference(self, reference: PreparedFlow) -> dict[str, Regions]:
        """The regions to draw, by name."""
        found = (m.on_reference(reference, self.experiment.regions) for m in self.methods)
        return {name: regions for own in found for name, regions in own.items()}

    @property
    def plugins(self) -> list[Plugin]:
        """The users' code that it runs."""
        custom = (m.plugins.values() for m in self.methods if isinstance(m, CustomRegions))
        return [*self.frame.derived.values(), *(plugin for own in custom for plugin in own)]


def methods_for(sets: Iterable[str], settings: FeatureSettings) -> dict[type[Method], list[str]]:
    """The methods that give these sets of regions, each with its share of them."""
    sets = set(sets)
    shares = {m: [name for name in m.offers(settings) if name in sets] for m in get_args(Method)}
    return {method: share for method, share in shares.items() if share}


def settled(experiment: Experiment, settings: FeatureSettings) -> Experiment:
    """The experiment as these settings make it. Raises ValueError with what it lacks."""
    offers = [offer for method in get_args(Method) for offer in method.offers(settings).items()]
    needs = dict(offers)
    if len(needs) < len(offers):
        raise ValueError("finds a name of flowtell's own regions among `features.methods`")
    choices = [experiment.regions, *experiment.otherwise]
    if unknown := [name for sets in choices for name in sets if name not in needs]:
        raise ValueError(f"has no regions called {unknown[0]!r}: use {', '.join(needs)}")
    possible = [sets for sets in choices if not any(map(needs.get, sets))]
    if not possible:
        raise ValueError(f"needs `features.{next(filter(None, map(needs.get, choices[0])))}`")
    hand_crafted = {"hand_crafted": settings.hand_crafted}
    quantities = (q for name in experiment.quantities for q in hand_crafted.get(name, [name]))
    chosen = {"regions": possible[0], "otherwise": (), "quantities": (*quantities,)}
    return experiment.model_copy(update=chosen)


def _measure(measurers: Sequence[Measure], case: PreparedFlow) -> Measurement:
    with libraries_on_one_thread():
        parts = [measure(case) for measure in measurers]
    return Measurement(
        {name: averages for part in parts for name, averages in part.averages.items()},
        {name: value for part in parts for name, value in part.quality.items()},
        case.scales,
    )
