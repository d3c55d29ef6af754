import json
import pickle
from collections import Counter
from pathlib import Path

import pytest
import yaml
from pydantic import TypeAdapter, ValidationError

from flowtell.base.errors import InputError
from flowtell.simulation.airfoil.plan import airfoil_of, plan
from flowtell.simulation.airfoil.settings import AirfoilSet
from flowtell.simulation.jobs import is_solved

ROOT = Path(__file__).parents[3]


def jobs(**settings):
    return plan(TypeAdapter(AirfoilSet).validate_python(settings))


def ids(**settings):
    return [job.id for job in jobs(**settings)]


def test_a_job_tells_its_airfoil():
    for job in jobs(kind="defects", bases=1)[1:]:
        airfoil = airfoil_of(job)
        assert f"{airfoil.code}_{airfoil.defect.code}" == job.id


def test_the_family_holds_3772_distinct_airfoils():
    everything = jobs(kind="naca", cases=3772)
    assert everything[0].id == "0012"
    assert len({job.id for job in everything}) == 3772
    for job in everything:
        assert job.id == "{camber}{position}{thickness:02d}".format(**job.row)
        assert (job.row["camber"] == 0) == (job.row["position"] == 0)
    with pytest.raises(InputError, match="3771 airfoils besides NACA 0012"):
        jobs(kind="naca", cases=3773)


def test_a_smaller_study_is_the_beginning_of_a_larger_one():
    assert ids(kind="naca", cases=300) == ids(kind="naca")[:300]
    assert ids(kind="naca", cases=300) != ids(kind="naca", cases=300, seed=1)
    assert len({name[0] for name in ids(kind="naca", cases=300)}) == 10


def test_every_base_gets_every_defect_and_the_reference_no_label():
    reference, *damaged = jobs(kind="defects")
    assert reference.row == {"base": "0012", "upper": "", "lower": "", "cut": ""}
    bases = Counter(job.row["base"] for job in damaged)
    assert (len(bases), set(bases.values())) == (200, {18})
    assert "0012" not in bases
    assert len({job.id for job in damaged}) == 3600
    for job in damaged:
        assert job.spec["airfoil"]["defect"].items() <= job.row.items()


def test_jobs_travel_to_workers_and_their_specs_follow_the_settings():
    changes = [{}, {"preset": "medium"}, {"freestream": {"incidence": 5}}]
    variants = [pickle.loads(pickle.dumps(jobs(kind="naca", cases=1, **c)[0])) for c in changes]
    assert len({json.dumps(job.spec) for job in variants}) == 3


@pytest.mark.parametrize(
    "settings",
    [
        {"kind": "naca", "camber": [5, 2]},
        {"kind": "naca", "thickness": [4, 20]},
        {"kind": "naca", "bases": 3},
        {"kind": "defects", "thickness": [10, 20]},
        {"kind": "defects", "preset": "fine"},
    ],
)
def test_impossible_settings_are_refused(settings):
    with pytest.raises(ValidationError):
        jobs(**settings)


@pytest.mark.parametrize("study", ["airnaca", "airdef"])
def test_the_bundled_demo_is_what_its_settings_describe(study):
    conf = yaml.safe_load((ROOT / "conf/base/parameters_simulation.yml").read_text())
    planned, folder = jobs(**conf["simulations"][study]), ROOT / "data/01_raw" / study
    assert [job.id for job in planned if not is_solved(job, folder / f"cases/{job.id}.flow")] == []
    rows = (folder / "labels.csv").read_text().splitlines()[1:]
    assert sorted(rows) == sorted(",".join(map(str, [j.id, *j.row.values()])) for j in planned)
