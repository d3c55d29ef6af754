"""One self-contained HTML page for a study."""

import base64
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from flowtell.models.scores import group_accuracy
from flowtell.reporting.tables import SPLIT_WORDS, headline, percent, results_table
from flowtell.study.cases import Study
from flowtell.study.evaluation import Evaluation
from flowtell.study.screening import unconverged
from flowtell.study.settings import StudySettings

_MOST_GROUPS = 30
_QUALITY = {
    "inverted_cells": "Inverted cells",
    "outside_share": "Share of the regions' cells outside the morphed mesh",
    "mean_boundary_error": "Mean boundary error, in sizes of the reference",
    "min_volume_ratio": "Smallest cell-size ratio",
    "max_volume_ratio": "Largest cell-size ratio",
}


def render(
    settings: StudySettings,
    study: Study,
    evaluations: Sequence[Evaluation],
    baselines: Mapping[str, Any],
    figures: Mapping[str, bytes],
    morphs: Mapping[str, Mapping[str, float]],
) -> str:
    """The page, given PNG figures by name and the quality of each case's morph."""
    results = results_table(study, evaluations, baselines)
    environment = Environment(
        loader=PackageLoader("flowtell.reporting"), autoescape=True, undefined=StrictUndefined
    )
    environment.filters["percent"] = percent
    return environment.get_template("report.html.jinja").render(
        settings=settings,
        study=study,
        evaluations=evaluations,
        experiments=settings.declared,
        split=SPLIT_WORDS[evaluations[0].main_split],
        results=results.to_dict("records"),
        headline=headline(results, list(settings.targets), detailed=True),
        baselines=baselines,
        trust=_trust(results, list(settings.targets)),
        by_group=_by_group(study, evaluations, settings),
        survey=_survey(study),
        quality=_spread(pd.DataFrame(morphs).T, _QUALITY) if morphs else None,
        unconverged=unconverged(study.survey),
        figures={name: base64.b64encode(png).decode() for name, png in figures.items()},
    )


def _trust(results: pd.DataFrame, targets: list[str]) -> pd.DataFrame:
    columns = {f"{name}.coverage": f"{name} covered" for name in targets} | {"flagged": "flagged"}
    table = results.set_index("experiment").reindex(columns=list(columns))
    return table.rename(columns=columns).map(percent).replace("", "no figure")


def _by_group(
    study: Study, evaluations: Sequence[Evaluation], settings: StudySettings
) -> pd.DataFrame | None:
    groups = study.groups
    if groups is None or not settings.group or groups.nunique() > _MOST_GROUPS:
        return None
    if not any(target.discrete for target in study.targets):
        return None
    tables = {
        e.experiment: group_accuracy(
            e.predictions(e.main_split), study.labels, study.targets, groups
        )
        for e in evaluations
    }
    table = pd.DataFrame({name: own["accuracy"] for name, own in tables.items()}).map(percent)
    table.insert(0, "cases", next(iter(tables.values()))["n_samples"])
    return table.rename_axis(settings.group)


def _survey(study: Study) -> pd.DataFrame:
    names = {
        "cells": "Cells",
        "cells_kept": "Cells kept by the small-cell filter",
        "volume_kept": "Share of the volume kept",
        "residual": "Momentum residual, from 0 to 1",
    }
    return _spread(pd.DataFrame.from_dict(study.survey, orient="index"), names)


def _spread(table: pd.DataFrame, names: dict[str, str]) -> pd.DataFrame:
    spread = table[list(names)].rename(columns=names).agg(["min", "median", "max"]).T
    return spread.map(lambda value: f"{value:,.0f}" if value >= 1000 else f"{value:.3g}")
