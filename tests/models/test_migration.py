"""`format-1-answers.json` is what release 0.1.0 answered. It is never made again."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from flowtell import load_model
from flowtell.models.predictor import Predictor

HERE = Path(__file__).parent
THEN = json.loads((HERE / "format-1-answers.json").read_text())


@pytest.mark.parametrize("experiment", THEN)
def test_answers_intervals_and_flags_are_those_of_format_1_near_and_far(experiment):
    stored = load_model(HERE.parent / f"stored/version-1/{experiment}.npz").predictor
    table = pd.DataFrame(np.outer([1.001, 1.3, 3], stored.examples[0]), columns=stored.columns)
    for predictor in (stored, Predictor.from_state(*stored.to_state())):
        now = predictor.predict(table)
        pd.testing.assert_frame_equal(now, pd.DataFrame(THEN[experiment]), rtol=1e-5)
