"""Why a model gave its answers for one case, on that case's own geometry."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from flowtell.base.arrays import Floats
from flowtell.clustering.roles import cluster_names
from flowtell.features.cells.patches import wall_piece
from flowtell.features.extractor import Extractor
from flowtell.features.morphed import ReferenceRegions
from flowtell.features.preparation import PreparedFlow
from flowtell.models.predictor import Predictor
from flowtell.reporting.drawing.figure import Figure
from flowtell.reporting.drawing.scene import Scene
from flowtell.reporting.findings.regions import CLUSTERS, Layout, by_piece, departures, leading
from flowtell.reporting.findings.verdicts import NOT_LEARNED
from flowtell.reporting.flow_figures import numbered, share_figures
from flowtell.reporting.words import answers_in_words, quantity_name
from flowtell.study.stored.model import Model

_LEAST_LIMIT = 3.0  # Of the departures' colours, so that an ordinary case looks pale.


@dataclass(frozen=True, eq=False)
class Reason:
    """One target's answer, the regions that drove it, and figures of those."""

    target: str
    answer: str
    regions: pd.DataFrame
    figures: list[Figure]


def explain(
    model: Model,
    case: PreparedFlow,
    scene: Scene,
    features: Mapping[str, float],
    answers: pd.DataFrame,
) -> tuple[list[Reason], dict[str, Floats]]:
    """A reason for each target, and the same as values for each cell.

    Args:
        scene: Of the case as its file has it.
        answers: Its one row of the model's.
    """
    predictor, table = model.predictor, pd.DataFrame([features])
    assert isinstance(predictor, Predictor)
    # A case's own clusters have no counterparts in other cases.
    is_unordered = bool(predictor.novelty.quantities)
    layout = _layout(model.extractor, case, is_unordered)
    importance = predictor.region_importance(table)
    usual = pd.DataFrame(predictor.examples, columns=list(predictor.columns))
    apart = departures(table, usual.iloc[:, :0] if is_unordered else usual)
    apart = apart.assign(piece=apart["region"].map(wall_piece), size=apart["departure"].abs())
    farthest = apart.sort_values("size", ascending=False, kind="stable")
    reasons, arrays = [], {}
    for target in predictor.targets:
        name, shares = target.name, by_piece(importance[target.name])
        (answer,) = answers_in_words(answers, target)
        if model.recipe.unlearned.get(name) == NOT_LEARNED:
            reasons.append(Reason(name, answer, pd.DataFrame(), []))
            continue
        arrays[f"importance {name}"] = layout.summed(shares)
        figures = share_figures(scene, "What drove the answer", layout, shares)
        if len(apart):
            quantity = _telling_quantity(farthest, shares)
            own = apart[apart["quantity"] == quantity].set_index("region")["departure"]
            arrays[f"departure {name}: {quantity}"] = spread = layout.painted(own, shares)
            figures += numbered(scene, _departure_figures(scene, quantity, spread), layout, shares)
        reasons.append(
            Reason(name, answer, _regions_table(layout, leading(shares), farthest), figures)
        )
    return reasons, arrays


def _layout(extractor: Extractor, case: PreparedFlow, is_unordered: bool) -> Layout:
    """Regions that are laid on the reference go to the cells that the morph brings nearest."""
    sets = {}
    for method in extractor.methods:
        cells: slice | np.ndarray = slice(None)
        if isinstance(method, ReferenceRegions):
            if (mapped := method.target.morph(case)).quality["outside_share"] == 1:
                continue  # The morph failed, so the case has none of them.
            centers = case.flow.mesh.moved(mapped.points).centers
            cells = KDTree(method.mesh.centers).query(centers)[1]
        find = method.regions if is_unordered else method.on_reference
        for name, own in find(case, extractor.experiment.regions).items():
            sets[name] = own.names, own.labels[cells]
    roles = cluster_names(case.flow, sets[CLUSTERS][1]) if CLUSTERS in sets else ()
    return Layout(case.flow, sets, roles)


def _telling_quantity(farthest: pd.DataFrame, shares: pd.Series) -> str:
    """The one that departs most where the answer comes from."""
    rows = farthest.drop_duplicates(["piece", "quantity"])
    weighted = rows["size"] * rows["piece"].map(shares).fillna(0)
    return str(weighted.groupby(rows["quantity"]).sum().idxmax())


def _departure_figures(scene: Scene, quantity: str, values: Floats) -> list[Figure]:
    seen = np.concatenate([view.seen(values) for view in scene.maps])
    limit = np.nanmax(np.abs(seen), initial=_LEAST_LIMIT)
    title = f"How unusual its {quantity_name(quantity)} is, in standard deviations"
    return [view.field(title, values, "RdBu_r", (-limit, limit)) for view in scene.maps]


def _regions_table(layout: Layout, top: pd.Series, farthest: pd.DataFrame) -> pd.DataFrame:
    rows, most = {}, farthest.drop_duplicates("piece").set_index("piece").to_dict("index")
    for number, (piece, share) in enumerate(top.items(), 1):
        rows[number] = {"region": layout.name_of(str(piece)), "share": f"{share:.0%}"}
        if own := most.get(piece):
            rows[number] |= {
                "departs most in": quantity_name(own["quantity"]),
                "this case": f"{own['value']:.4g}",
                "usual": f"{own['usual']:.4g}",
                "standard deviations": f"{own['departure']:+.1f}",
            }
    return pd.DataFrame.from_dict(rows, orient="index").fillna("")
