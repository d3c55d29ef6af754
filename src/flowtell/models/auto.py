"""Choosing features and a model for each target, from the training cases alone."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np
import pandas as pd
from scipy.special import entr

from flowtell.base.arrays import Floats, Ints
from flowtell.models.calibration.heads import Head
from flowtell.models.inputs.columns import family_of, is_condition, is_field, is_paired, split_name
from flowtell.models.inputs.departures import is_station
from flowtell.models.kernels.candidates import STRICT_FOLDS, Candidate, InnerFolds, Inputs
from flowtell.models.kernels.chain import Link, RegressorChain, can_lead, with_answers
from flowtell.models.kernels.discriminants import fit_discriminants
from flowtell.models.kernels.mirrored import fit_mirrored
from flowtell.models.settings import ModelSettings
from flowtell.models.training_set import Fitted, TrainingSet

EVERYTHING = "all features"
DISCRIMINANT_FOLDS = 10
FAR_BEHIND = 2.0
"""In standard errors."""
RACE_CASES = 150
"""With fewer, one inner fold tells too little to give a candidate up, and tuning is cheap."""
MIRROR_FAVOUR = 3.0
"""In groups. A few cannot settle a close contest, which then goes to the mirrored cases."""
PROCESS = "gaussian_process"
DIRECTIONS = "directions"
NAMES = {
    DIRECTIONS: "Gaussian process of directions",
    "linear": "Ridge regression",
    PROCESS: "Gaussian process",
}


def feature_sets(columns: Sequence[str]) -> dict[str, list[str]]:
    """The sets of columns worth trying, all of them last. Each has the operating conditions.

    Regions in the flow are told from stations and totals by having vectors' components.
    """
    columns = [column for column in columns if not is_paired(column)]
    region_of = {c: split_name(c)[0] for c in columns if not is_condition(c)}
    laid = dict.fromkeys(region for c, region in region_of.items() if c.endswith("_x"))
    sets = {}
    for family, _ in Counter(map(family_of, laid)).most_common(1):
        fields = [c for c in region_of if family_of(c) == family and is_field(c)]
        sets[f"the {family} fields"] = [*fields, *filter(is_condition, columns)]
    if any(map(is_station, columns)):
        families = {"patch", *map(family_of, laid)}
        sets["the stations"] = rest = [c for c in columns if family_of(c) not in families]
        sets["pooled departures"] = [c for c in rest if not is_station(c)]
    sets = {name: own for name, own in sets.items() if len(own) < len(columns)}
    return sets | {EVERYTHING: list(columns)}


def choose(
    data: TrainingSet, kinds: Sequence[str], sets: dict[str, list[str]], settings: ModelSettings
) -> list[Fitted]:
    """For each target, the best of the given kinds of kernel model on the given feature sets.

    A target with wrong answers is then tried again, in a chain after the more reliable codes.
    """
    rows = slice(settings.kernel_cases)
    table, is_grouped = data.table[rows], np.bincount(data.group_of).max() > 1
    inputs = [Inputs.of(name, table[columns]) for name, columns in sets.items()]
    inputs = [features for features in inputs if features.scaler.columns]

    @cache
    def inner(*, strict: bool) -> InnerFolds:
        return InnerFolds.of(data, settings, strict=strict)

    def best(head: Head, kinds: Sequence[str]) -> Candidate:
        """Each kind's best; then the first kind's, unless a later one's is clearly better."""
        y = data.encoded(head)[rows]
        winner, *others = (
            _race([Candidate(kind, i, head, y, inner(strict=kind == DIRECTIONS)) for i in inputs])
            for kind in kinds
        )
        for other in others:
            if clearly_better(other.losses, winner.losses, data.group_of):
                winner = other
        return winner

    def suited(head: Head) -> list[str]:
        """Directions drop the size of a departure, which a number needs, and want groups."""
        wanted = head.target.kind == "class" and is_grouped
        return [kind for kind in kinds if kind != DIRECTIONS or wanted or len(kinds) == 1]

    plain = [best(head, suited(head)) for head in data.heads]
    useful = [c for c in plain if can_lead(c.head, c.accuracy)]
    choices = []
    for winner in plain:
        sources = [source for source in useful if source.accuracy > winner.accuracy]
        links: tuple[Link, ...] = ()
        if sources and PROCESS in kinds:
            offered = tuple(Link(source.model, source.head) for source in sources)
            chained = _with_answers(table, winner.inputs, offered, sources)
            challenger = Candidate(PROCESS, chained, winner.head, winner.y, inner(strict=False))
            if _race([winner, challenger]) is challenger:
                winner, links = challenger, offered
        model = RegressorChain(links, winner.model) if links else winner.model
        description = f"{NAMES[winner.kind]} on {winner.inputs.name}"
        fitted = Fitted(model, 0, winner.calibrated, winner.outputs, winner.y, description)
        if winner.head.width > 2 and len(kinds) > 1:
            rival = min(_discriminants(data, winner, inputs), key=lambda f: f.losses.mean())
            fitted = rival if clearly_better(rival.losses, fitted.losses, data.group_of) else fitted
        if winner.head.target.kind == "class" and len(kinds) > 1:
            for rival in _mirrored(data, winner, settings):
                favour = 1 + MIRROR_FAVOUR / (data.group_of.max() + 1)
                favoured = is_grouped and favour * _skill(rival) > _skill(fitted)
                losses = fitted.losses[: len(rival.y)]
                if favoured or clearly_better(rival.losses, losses, data.group_of):
                    fitted = rival
        choices.append(fitted)
    return choices


def _race(candidates: list[Candidate]) -> Candidate:
    """The one of least loss. After each inner fold, those that are far behind are given up."""
    inner = candidates[0].inner
    for splits in range(1, len(inner.splits)) if len(inner.group_of) >= RACE_CASES else ():
        losses = [candidate.early_losses(splits) for candidate in candidates]
        least = min(losses, key=np.nanmean)
        behind = (clearly_better(least, own, inner.group_of, FAR_BEHIND) for own in losses)
        candidates = [c for c, lost in zip(candidates, behind, strict=True) if not lost]
    return min(candidates, key=lambda candidate: candidate.loss)


def _discriminants(data: TrainingSet, held: Candidate, inputs: list[Inputs]) -> Iterator[Fitted]:
    y, fold_of = held.y, data.split([1.0] * DISCRIMINANT_FOLDS)[: len(held.y)]
    for features in inputs:
        name = f"Linear discriminants on {features.name}"
        for model, outputs in fit_discriminants(features.scaler, features.x, y, fold_of):
            yield Fitted(model, 0, held.head.sharpened(outputs, y), outputs, y, name)


def _mirrored(data: TrainingSet, held: Candidate, settings: ModelSettings) -> Iterator[Fitted]:
    rows = slice(settings.kernel_cases // 2)
    y, fold_of = held.y[rows], data.split([1.0] * STRICT_FOLDS)[rows]
    if fit := fit_mirrored(
        data.table[rows], y, data.group_of[rows], fold_of, settings.tuning_cases
    ):
        model, outputs = fit
        name = f"{NAMES[DIRECTIONS]} on patches and slices, with mirrored cases"
        yield Fitted(model, 0, held.head.sharpened(outputs, y), outputs, y, name)


def _skill(fitted: Fitted) -> float:
    """How far a class's cross-entropy lies below that of guessing by its frequencies."""
    return float(entr(fitted.y.mean(axis=0)).sum() - np.nanmean(fitted.losses))


def clearly_better(challenger: Floats, holder: Floats, group_of: Ints, errors: float = 1.0) -> bool:
    """Whether, on the cases held out from both, the losses are lower by standard errors.

    The error is over groups: a flexible model may suit a handful of them by luck.
    """
    gains = pd.Series(holder - challenger[: len(holder)])
    by_group = gains.groupby(group_of[: len(holder)]).mean()
    return bool(by_group.mean() > errors * by_group.sem())


def _with_answers(
    table: pd.DataFrame, features: Inputs, links: tuple[Link, ...], sources: Sequence[Candidate]
) -> Inputs:
    """Training cases get the true codes; a judged case gets what their models make of it."""
    table = table[list(features.scaler.columns)]
    true = with_answers(table, links, [source.y for source in sources])
    answers = [np.where(np.isnan(s.outputs), s.y, s.outputs) for s in sources]
    names = " and ".join(link.head.target.name for link in links)
    name = f"{features.name}, given its answer for {names}"
    return Inputs.of(name, true, with_answers(table, links, answers))
