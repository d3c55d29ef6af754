"""Self-contained HTML pages: a study's report, the index of several, and why a model answered."""

from collections.abc import Mapping
from functools import cache
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from flowtell.models.scores import confusion
from flowtell.reporting import charts, tables
from flowtell.reporting.findings.checks import checks, conditioned, morph_check, unmorphed_check
from flowtell.reporting.findings.learning import learning
from flowtell.reporting.findings.outcome import Outcome
from flowtell.reporting.illustrations import Illustrations
from flowtell.reporting.sensors import SensorFindings
from flowtell.reporting.words import SPLITS, left_to_right, percent

_WORST_LISTED = 10
_MOST_CLASSES, _MOST_CONFUSIONS = 12, 10


def report_page(
    outcome: Outcome,
    drawn: Mapping[str, Illustrations],
    morphs: Mapping[str, Mapping[str, float]],
) -> str:
    """The page, given its pictures and the quality of each case's morph."""
    curves = learning(outcome)
    return render(
        "report",
        outcome=outcome,
        split=SPLITS[outcome.leading.main_split],
        checks=[*checks(outcome), *(c(morphs) for c in (unmorphed_check, morph_check) if morphs)],
        conditioned=conditioned(outcome),
        worst=outcome.worst_cases(_WORST_LISTED),
        learning=curves,
        curves=[
            charts.error_curve(c.verdict.target, c.errors, "training cases", c.verdict.chance.error)
            for c in curves
        ],
        experiments=tables.experiments_table(outcome, detailed=True),
        details={name: _details(outcome, name) for name in outcome.evaluations},
        by_group=tables.groups_table(outcome),
        cases=tables.cases_table(outcome, morphs),
        sensors=SensorFindings.of(outcome),
        figures={name: own.figures for name, own in drawn.items()},
        regions=drawn["reference"].numbered,
    )


def index_page(links: Mapping[str, str], outcomes: Mapping[str, Outcome]) -> str:
    """A link to each study's report, with its verdicts if it has just been run."""
    doubts = {name: list(checks(outcome)) for name, outcome in outcomes.items()}
    return render("index", links=links, outcomes=outcomes, checks=doubts)


def render(page: str, **values: Any) -> str:
    return environment().get_template(f"{page}.html.jinja").render(values)


@cache
def environment() -> Environment:
    pages = Environment(
        loader=PackageLoader("flowtell.reporting"),
        autoescape=True,
        undefined=StrictUndefined,
    )
    pages.filters |= {"percent": percent, "ltr": left_to_right}
    return pages


def _details(outcome: Outcome, experiment: str) -> dict[str, Any]:
    """One experiment's scores, and its answers against the truth."""
    answers, evaluation = outcome.answers[experiment], outcome.evaluations[experiment]
    targets = [v.target for v in outcome.verdicts[experiment] if len(v.errors)]
    scores = tables.scores_table(evaluation.scores, targets)
    scores.insert(
        0, "verdict", pd.Series({v.target.name: v.word for v in outcome.verdicts[experiment]})
    )
    counts = {t.name: confusion(answers, outcome.truth, t) for t in targets if t.kind == "class"}
    return {
        "scores": scores.assign(model=pd.Series(evaluation.final["description"])),
        "scatters": [
            charts.scatter(t, answers, outcome.truth[t.name]) for t in targets if t.kind != "class"
        ],
        "matrices": {name: own for name, own in counts.items() if len(own) <= _MOST_CLASSES},
        "confusions": {
            name: _commonest_mistakes(own)
            for name, own in counts.items()
            if len(own) > _MOST_CLASSES
        },
    }


def _commonest_mistakes(counts: pd.DataFrame) -> pd.DataFrame:
    pairs = counts.rename_axis(columns="answered").melt(ignore_index=False, value_name="cases")
    wrong = pairs[(pairs.index != pairs["answered"]) & (pairs["cases"] > 0)]
    return wrong.nlargest(_MOST_CONFUSIONS, "cases")
