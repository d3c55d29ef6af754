import numpy as np
import pandas as pd

from flowtell.models.targets import Target
from flowtell.reporting.findings.verdicts import Verdict

SIZE, KIND = Target("size", "real"), Target("kind", "class", ("a", "b"))


def verdict(target, answers, truth, groups=None):
    groups = pd.Series(range(len(truth)) if groups is None else groups)
    return Verdict.of(target, pd.Series(answers), pd.Series(truth), groups)


def test_guesses_are_hardly_ever_called_learned():
    rng = np.random.default_rng(0)
    found = [verdict(KIND, *rng.choice(["a", "b"], (2, 30))).is_sure for _ in range(200)]
    found += [verdict(SIZE, *rng.normal(0, [[0.2], [1]], (2, 30))).is_sure for _ in range(200)]
    assert np.mean(found) <= 0.025


def test_the_words_follow_the_error_that_is_removed():
    truth, noise = np.random.default_rng(0).normal(size=(2, 400))
    words = [verdict(SIZE, truth + size * noise, truth).word for size in (0.1, 0.7, 1.5)]
    assert words == ["learned", "partly learned", "not learned"]


def test_always_giving_the_common_class_is_chance():
    found = verdict(KIND, ["a"] * 100, ["a"] * 95 + ["b"] * 5)
    assert [found.word, str(found.score), str(found.chance)] == [
        "not learned",
        *["95.0% right"] * 2,
    ]


def test_many_runs_of_a_few_patients_prove_no_more_than_those_patients():
    truth = np.repeat(["a", "a", "b", "b"], 25)
    assert verdict(KIND, truth, truth).word == "learned"
    assert verdict(KIND, truth, truth, np.arange(100) // 25).word == "unproven"


def test_blank_labels_count_in_nothing():
    found = verdict(SIZE, [1.0, 50.0, 4.0], [1.0, np.nan, 3.0])
    assert (found.score.error, found.chance.error) == (0.5, 1.0)
    assert str(verdict(SIZE, [1.0], [np.nan]).score) == ""
