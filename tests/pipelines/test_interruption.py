"""However a run is cut short, the next one ends with the results of an undisturbed run."""

import os
import random
import re
import resource
import signal
import sqlite3
import time
from contextlib import closing

import pytest

from tests.projects import make_project, run, start

STUDY = {"count": 9, "experiments": ["hc", "auto"]}


def outcome(project):
    folder = project / "data/08_reporting/wings"
    with closing(sqlite3.connect(project / "data/09_tracking/mlflow.db")) as database:
        query = "select name, status from runs where status in ('RUNNING', 'FINISHED')"
        logged = [
            row
            for row in database.execute(query)
            if row[1] == "RUNNING" or row[0] in STUDY["experiments"]
        ]
    tables = [(folder / name).read_text() for name in ("results.csv", "predictions.csv")]
    return tables, sorted(logged), sorted(project.glob("data/**/.partial-*"))


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    run(project := make_project(tmp_path_factory.mktemp("calm"), **STUDY))
    return project


@pytest.fixture(scope="module")
def undisturbed(finished):
    return outcome(finished)


def written(project):
    return {name for _, _, names in os.walk(project / "data") for name in names}


def interrupt(project, new_files, how):
    """Signal a run once it has made so many new files. False if it ended first."""
    before, process = written(project), start(project)
    while process.poll() is None and len(written(project) - before) < new_files:
        time.sleep(0.005)
    cut_short = process.poll() is None
    if cut_short:
        os.killpg(process.pid, how)
    return cut_short, process.communicate()[0]


def test_killing_a_run_at_twenty_random_points(undisturbed, tmp_path):
    project, rng = make_project(tmp_path, **STUDY), random.Random(0)
    kills = [interrupt(project, rng.randint(2, 5), signal.SIGKILL)[0] for _ in range(20)]
    assert sum(kills) >= 15
    run(project)
    assert outcome(project) == undisturbed


def test_running_out_of_room_and_then_ctrl_c(undisturbed, tmp_path):
    project = make_project(tmp_path, **STUDY)
    limit = (100_000, resource.RLIM_INFINITY)
    process = start(project, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, limit))
    output = process.communicate()[0]
    assert process.returncode == 1
    assert re.search(r"data/\S+ could not be written \(File too large\)", output)
    assert "Traceback" not in output

    cut_short, output = interrupt(project, 8, signal.SIGINT)
    assert cut_short
    assert "Traceback" not in output
    run(project)
    assert outcome(project) == undisturbed


def test_two_runs_at_once(undisturbed, tmp_path):
    project = make_project(tmp_path, **STUDY)
    processes = [start(project), start(project)]
    outputs = [process.communicate()[0] for process in processes]
    assert [process.returncode for process in processes] == [0, 0]
    assert sum("Another run" in output for output in outputs) == 1
    assert outcome(project) == undisturbed


def test_a_run_left_open_in_a_full_database_is_closed(undisturbed, finished):
    def change_database(*statements):
        with closing(sqlite3.connect(project / "data/09_tracking/mlflow.db")) as database, database:
            for statement in statements:
                database.execute(statement)

    project = finished
    change_database(
        "update runs set status = 'RUNNING' where name = 'auto'",
        "create trigger jam before insert on runs begin select raise(abort, 'disk is full'); end",
    )
    with pytest.raises(OSError, match=r"09_tracking could not be written \(disk is full\)"):
        run(project)
    change_database("drop trigger jam")
    run(project)
    assert outcome(project) == undisturbed
