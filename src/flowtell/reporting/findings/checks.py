"""Reasons to doubt a study's scores."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from scipy import special

from flowtell.base.errors import listed
from flowtell.reporting.findings.outcome import Outcome
from flowtell.reporting.words import SPLITS, percent
from flowtell.study.screening import unconverged

_COVERAGE, _MOST_FLAGGED = 0.9, 0.15


@dataclass(frozen=True)
class Check:
    """It has failed if there are `findings`, which are by case or by target.

    Attributes:
        passed, failed: What to say in either event.
        meaning: What a failure means for the scores, or what to do about it.
    """

    passed: str
    failed: str
    meaning: str
    findings: Mapping[str, str]

    @property
    def headline(self) -> str:
        return f"{self.failed} ({listed(list(self.findings), 3)})"


def checks(outcome: Outcome) -> Iterator[Check]:
    """Those that apply to the study's scores and cases, gravest first."""
    scores, baselines = outcome.leading.scores, outcome.baselines
    yield Check(
        "how a case was run does not give its labels away",
        "This study is confounded",
        "A model that sees no flow, only each case's solver, turbulence model and cell count, "
        "already does well. The scores may reflect how the cases were run.",
        {name: _alone(baselines["metadata"], name) for name in baselines["confounded"]},
    )
    if others := [split for split in SPLITS if scores.get(f"{split}.accuracy_high", 0) > 0]:
        yield Check(
            "the score holds in the other splits",
            "The score falls in another split",
            "Expect the lower score on new cases of that kind.",
            {
                SPLITS[split]: f"{percent(scores[f'{split}.accuracy'])} right, against "
                + percent(scores["accuracy"])
                for split in others
                if scores[f"{split}.accuracy_high"] < scores["accuracy"]
                and scores[f"{split}.accuracy"] < scores["accuracy_low"]
            },
        )
    yield Check(
        "every case could be used",
        "Cases were left out",
        "They are in no score, and no model was trained on them.",
        outcome.study.left_out,
    )
    yield Check(
        "no case looks unconverged",
        "Cases look unconverged",
        "They were used all the same. Solve them further, or remove them.",
        unconverged(outcome.study.survey),
    )
    yield Check(
        "the plain forest does no better",
        "The plain forest does better",
        "Statistics of the whole flow tell more about these targets than the regions do.",
        {
            v.target.name: f"{plain}, against {v.score}"
            for v in outcome.answer
            if v.gain(plain := outcome.plain(v)) > max(v.gain(v.score), 0.2) + 0.05
        },
    )
    covered = {
        v.target.name: (share, v.errors.index.nunique())
        for v in outcome.answer
        if (share := scores.get(f"{v.target.name}.coverage", -1)) >= 0
    }
    if covered:
        yield Check(
            "the 90% intervals hold the truth often enough",
            "The 90% intervals are too narrow",
            "They miss the truth more often than luck would explain.",
            {
                name: f"{percent(share)} of the cases lie within theirs"
                for name, (share, n) in covered.items()
                if special.bdtr(round(share * n), n, _COVERAGE) < 0.025 / len(covered)
            },
        )
    flagged = {outcome.leading.experiment: f"{percent(scores['flagged'])} of them are flagged"}
    yield Check(
        "few held-out cases are unlike the training cases",
        "Many held-out cases are unlike the training cases",
        "The training cases do not cover the kind of case that the model is asked about.",
        flagged if scores["flagged"] > _MOST_FLAGGED else {},
    )


def morph_check(morphs: Mapping[str, Mapping[str, float]]) -> Check:
    """Given the quality of each case's morph."""
    counts = {name: own["inverted_cells"] for name, own in morphs.items()}
    return Check(
        "no morph inverts a cell",
        "Morphs invert cells",
        "The averages near those cells are less exact.",
        {name: f"{count:,.0f} inverted" for name, count in counts.items() if count},
    )


def unmorphed_check(morphs: Mapping[str, Mapping[str, float]]) -> Check:
    """Given the same."""
    return Check(
        "every case was morphed",
        "Some cases could not be morphed",
        "They have no patches, and are judged by their stations. Their walls may differ from the "
        "reference's by a body or an opening.",
        {name: "not morphed" for name, own in morphs.items() if own["outside_share"] == 1},
    )


def conditioned(outcome: Outcome) -> dict[str, str]:
    """How well the conditions alone give the targets that follow them, which is no fault."""
    baselines = outcome.baselines
    return {name: _alone(baselines["conditions"], name) for name in baselines["conditioned"]}


def _alone(scores: Mapping[str, float], name: str) -> str:
    if f"{name}.r2" in scores:
        return f"an R² of {scores[f'{name}.r2']:.3f}"
    return f"a balanced accuracy of {percent(scores[f'{name}.balanced_accuracy'])}"
