"""The experiments of Table 3, and `auto`: which regions, which quantities, which model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from flowtell.base.errors import InputError
from flowtell.features.averages import Averages
from flowtell.features.settings import FeatureSettings

RegionKind = Literal["expert", "propagated", "free", "morphed", "patches"]
CLUSTERED: tuple[RegionKind, ...] = ("propagated", "free")
MORPHED: tuple[RegionKind, ...] = ("morphed", "patches")


@dataclass(frozen=True)
class Experiment:
    """Regions + features + model."""

    regions: tuple[RegionKind, ...]
    features: Literal["hand_crafted", "table_1", "flow"]
    model: str
    summary: str

    def region_kinds(self, settings: FeatureSettings) -> tuple[RegionKind, ...]:
        """The regions that it uses here: `auto` does without patches where nothing morphs."""
        return tuple(kind for kind in self.regions if settings.morph or kind != "patches")

    def row(self, averages: Mapping[str, Averages], settings: FeatureSettings) -> dict[str, float]:
        """One case's features, from its averages over each kind of region."""
        row: dict[str, float] = {}
        for kind in self.region_kinds(settings):
            row |= averages[kind].row(quantities_for(self.features, averages[kind], settings))
        return row


def quantities_for(features: str, averages: Averages, settings: FeatureSettings) -> Sequence[str]:
    """Which of the averaged quantities make a set of features."""
    if features == "hand_crafted":
        return settings.hand_crafted
    # Labels often describe geometry, which centroids and volumes would simply give away.
    left_out = {"flow": ("centroid_", "volume"), "table_1": ("speed",)}
    if features not in left_out:
        raise InputError(
            f"No quantities are named {features!r}: use table_1, flow or hand_crafted."
        )
    return [name for name in averages.quantities if not name.startswith(left_out[features])]


EXPERIMENTS = {
    "hc": Experiment(("expert",), "hand_crafted", "mlp", "Expert regions, hand-crafted features"),
    "cr_hc": Experiment(
        ("propagated",), "hand_crafted", "mlp", "Propagated clusters, hand-crafted features"
    ),
    "free_cr_fc": Experiment(
        ("free",), "table_1", "point_transformer", "Each case's own clusters, all features"
    ),
    "prop_cr_fc": Experiment(
        ("propagated",), "table_1", "mlp", "Propagated clusters, all features"
    ),
    "morph_hc": Experiment(
        ("morphed",), "hand_crafted", "mlp", "Expert regions after morphing, hand-crafted features"
    ),
    "morph_fc": Experiment(
        ("morphed",), "table_1", "mlp", "Expert regions after morphing, all features"
    ),
    "auto": Experiment(
        ("patches", "propagated"), "flow", "auto", "Automatic regions, features and model"
    ),
}
