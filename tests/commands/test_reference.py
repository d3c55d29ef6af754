"""What `flowtell new` makes of cases that come with no landmarks."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from flowtell.io.sample import save_sample
from tests.commands.studies import settings_of, succeed
from tests.morphing import ducts


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def chosen_for(flows):
    Path("runs").mkdir()
    for i, flow in enumerate(flows):
        save_sample(flow, f"runs/run{i}.flow")
    names = [f"run{i}" for i in range(len(flows))]
    pd.DataFrame({"case": names, "y": np.sqrt(range(len(flows)))}).to_csv("y.csv", index=False)
    said = succeed("new", "s", "--cases", "runs/*", "--labels", "y.csv", "--no-check-balance")
    return settings_of(Path("s")), said


def channel(bulge=0.0, place=3.0, bend=0.0):
    """Its width changes by the share `bulge` at one place, and its speed to match."""

    def width(x):
        return 1 + bulge * np.exp(-4 * (x - place) ** 2)

    def move(points):
        x, y = points.T
        return np.column_stack([x, (y - 0.5) * width(x) + bend * np.cos(x)])

    flow = ducts.warped(ducts.through(ducts.blocks(lambda x, y: x > 0, (6, 1), 8)), move)
    return replace(flow, fields=flow.fields | {"U": [1, 0] / width(flow.centers[:, :1])})


def test_the_reference_is_the_passage_with_no_waist_or_bulge():
    bulges = [0.3, 0.5, 0.4, 0.0, -0.3, 0.35, 0.45, -0.2]
    settings, _ = chosen_for([channel(bulge, 1.5 + 0.4 * i) for i, bulge in enumerate(bulges)])
    assert settings["references"] == ["run3"]
    features = settings["features"]
    assert (features["morph"], features["pose"], features["stations"]) == ("walls", True, True)
    assert features["own_length"] is features["free_stream"] is False


def test_the_reference_has_no_misshapen_body_though_most_cases_have_one():
    def bank(i):
        center = np.array([(1, 0.5), (1, 1.5), (2.5, 1)][i % 3])

        def squeeze(points):
            spokes = points - center
            fade = np.exp(-(((spokes**2).sum(axis=1, keepdims=True) / 0.12) ** 2))
            return points + 0.05 * (i + 3) * (i != 4) * fade * spokes * [0.5, -0.5]

        return ducts.warped(ducts.rods(), squeeze)

    assert chosen_for([bank(i) for i in range(8)])[0]["references"] == ["run4"]


def test_sizes_and_speeds_that_differ_become_the_units():
    flows = [ducts.step().transformed(*ducts.random_pose(2, i), 1 + i, 1 + i) for i in range(8)]
    settings, said = chosen_for(flows)
    assert all(settings["features"][key] for key in ("morph", "own_length", "free_stream"))
    assert "in proportion to each case's size" in said


def test_passages_that_bend_in_different_ways_get_stations():
    settings, said = chosen_for([channel(bend=0.7 * (-1) ** i + 0.01 * i) for i in range(8)])
    assert (settings["features"]["morph"], settings["features"]["stations"]) == (False, True)
    assert "bent in different ways" in said
