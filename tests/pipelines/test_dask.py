"""The same work on a real Dask scheduler, with worker processes on loopback."""

import os
import signal
import subprocess
import sys
import threading
import time
from functools import partial

import pandas as pd
import psutil
import pytest

from flowtell.execution.executor import ExecutionSettings, run_all
from tests import work
from tests.projects import ROOT, make_project, reported, run, stamps, start

distributed = pytest.importorskip("distributed")
STUDY = {"count": 20, "experiments": ["auto"]}
LOCAL = """
import sys
from functools import partial
from pathlib import Path
from flowtell.execution.executor import ExecutionSettings, run_all
from flowtell.execution.processes import tie_to_parent
from tests import work

folder, settings = Path(sys.argv[1]), ExecutionSettings(dask="local", workers=1)
run_all({"a": partial(work.write_threads, folder / "threads")}, settings, "")
run_all({"b": partial(work.run_program, folder / "started", tie_to_parent)}, settings, "")
"""


@pytest.fixture
def cluster(tmp_path):
    """A client of a new scheduler, and a function that adds a worker which nothing restarts."""
    shared = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    shared += ["--scheduler-file", str(file := tmp_path / "scheduler.json")]
    processes = []

    def launch(kind, *options):
        command = [sys.executable, "-m", "dask", kind, *shared, *options]
        processes.append(subprocess.Popen(command, stderr=subprocess.DEVNULL, cwd=ROOT))
        return processes[-1]

    launch("scheduler", "--port", "0")
    try:
        with distributed.Client(scheduler_file=str(file), timeout=90) as client:
            yield (
                client,
                partial(launch, "worker", "--nthreads=1", "--no-nanny", "--memory-limit=0"),
            )
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_work_waits_for_the_first_worker_and_runs_there(cluster, tmp_path, caplog):
    def add_worker_once_awaited():
        while "Waiting" not in caplog.text and time.monotonic() < deadline:
            time.sleep(0.05)
        workers.append(add_worker())

    (client, add_worker), workers, deadline = cluster, [], time.monotonic() + 30
    threading.Thread(target=add_worker_once_awaited).start()
    pieces = {name: partial(work.write_process, tmp_path / name) for name in "abc"}
    assert run_all(pieces, ExecutionSettings(dask=client.scheduler.address), "") == {}
    assert "Dask has no worker" in caplog.text
    assert {int((tmp_path / name).read_text().split()[0]) for name in pieces} == {workers[0].pid}


def test_a_worker_killed_mid_run_changes_no_result(cluster, tmp_path):
    (client, add_worker), project = cluster, make_project(tmp_path / "project", **STUDY)
    workers = [add_worker(), add_worker()]
    process = start(project, "--params", f"execution.dask={client.scheduler.address}")
    while process.poll() is None and len(stamps(project, "03_primary/wings/*_averages/[!.]*")) < 4:
        time.sleep(0.01)
    assert process.poll() is None, process.communicate()[0]
    os.kill(workers[0].pid, signal.SIGKILL)
    output = process.communicate()[0]
    assert process.returncode == 0, output
    run(alone := make_project(tmp_path / "alone", **STUDY))
    pd.testing.assert_frame_equal(
        reported(project, "predictions.csv"), reported(alone, "predictions.csv"), check_exact=True
    )


def test_a_local_cluster_does_the_work_and_ends_with_a_killed_run(tmp_path):
    process = psutil.Popen(
        [sys.executable, "-c", LOCAL, tmp_path], cwd=ROOT, stderr=subprocess.PIPE
    )
    while process.poll() is None and not (tmp_path / "started").exists():
        time.sleep(0.02)
    assert process.poll() is None, process.communicate()[1]
    assert (tmp_path / "threads").read_text() == "1"
    process.kill()
    # The pipe stays open for as long as a worker or its program lives.
    process.communicate(timeout=60)
