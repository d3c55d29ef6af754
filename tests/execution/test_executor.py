import os
import signal
import subprocess
import sys
import time
from functools import partial
from itertools import pairwise

import joblib
import psutil
import pytest

from flowtell.base.threads import thread_limit
from flowtell.execution.executor import ExecutionSettings, run_all
from tests import work
from tests.projects import ROOT

ONE_BUSY_WORKER_OF_TWO = """
import signal
import sys
from functools import partial
from pathlib import Path
from flowtell.execution.executor import ExecutionSettings, run_all
from tests import work

# A shell starts a background job with Ctrl-C ignored.
signal.signal(signal.SIGINT, signal.default_int_handler)
try:
    run_all({"a": partial(work.run_program, Path(sys.argv[1]))}, ExecutionSettings(workers=2), "")
except KeyboardInterrupt:
    sys.exit(130)
"""


@pytest.mark.parametrize("workers", [1, 2])
def test_a_crash_or_a_refusal_costs_that_case_alone(tmp_path, workers):
    pieces = {f"{i}": partial(work.write_process, tmp_path / f"{i}") for i in range(12)}
    pieces |= {"3": work.crash, "7": work.refuse, "9": partial(int, "x")}
    failures = run_all(pieces, ExecutionSettings(workers=workers), "")
    assert list(failures) == ["3", "7", "9"]
    assert "process died" in failures["3"]
    assert failures["7"] == "a.vtu: it is empty."
    assert failures["9"].startswith("ValueError")
    assert {path.name for path in tmp_path.iterdir()} == pieces.keys() - failures.keys()


def test_a_full_disk_is_not_blamed_on_a_case():
    with pytest.raises(OSError, match="No space"):
        run_all({"a": work.fill_disk}, ExecutionSettings(), "")


def test_cases_too_large_to_share_the_memory_run_one_at_a_time(tmp_path):
    pieces = {f"{i}": partial(work.write_process, tmp_path / f"{i}", 0.1) for i in range(6)}
    run_all(pieces, ExecutionSettings(memory_gb=16), "", n_cells=10e6)
    spans = sorted([*map(float, path.read_text().split()[1:])] for path in tmp_path.iterdir())
    assert len(spans) == 6
    assert all(first[1] <= second[0] for first, second in pairwise(spans))


@pytest.mark.parametrize(("pieces", "workers", "threads"), [(1, 2, 2), (3, 2, 1), (1, 1, 1)])
def test_the_workers_threads_add_up_to_no_more_than_their_cores(tmp_path, pieces, workers, threads):
    tasks = {f"{i}": partial(work.write_share, tmp_path / f"{i}") for i in range(pieces)}
    with thread_limit(4):
        run_all(tasks, ExecutionSettings(workers=workers), "")
    assert [int(path.read_text()) for path in tmp_path.iterdir()] == [threads] * pieces


def test_small_cases_use_every_core():
    assert ExecutionSettings(memory_gb=1e4).workers_for(5000) == joblib.cpu_count()


def test_a_worker_has_one_thread(tmp_path):
    run_all({"a": partial(work.write_threads, tmp_path / "a")}, ExecutionSettings(), "")
    assert (tmp_path / "a").read_text() == "1"


def test_ctrl_c_is_not_for_a_worker_to_act_on():
    pieces = {"a": partial(signal.raise_signal, signal.SIGINT)}
    try:
        assert run_all(pieces, ExecutionSettings(), "") == {}
    except KeyboardInterrupt:
        pytest.fail("The worker was interrupted.")


@pytest.mark.parametrize("moment", ["starting", "working"])
def test_ctrl_c_ends_the_workers_and_their_programs_quietly(tmp_path, moment):
    def has_come():
        if moment == "working":
            return started.exists()
        workers = [child for child in process.children() if "--pipe" in child.cmdline()]
        return any(sum(worker.cpu_times()[:2]) > 0.03 for worker in workers)

    started = tmp_path / "started"
    command = [sys.executable, "-c", ONE_BUSY_WORKER_OF_TWO, started]
    process = psutil.Popen(
        command, cwd=ROOT, start_new_session=True, stderr=subprocess.PIPE, text=True
    )
    while process.poll() is None and not has_come():
        time.sleep(0.002)
    os.killpg(process.pid, signal.SIGINT)
    # The pipe stays open for as long as a worker or its program lives.
    output = process.communicate(timeout=90)[1]
    assert process.returncode == 130
    assert "Traceback" not in output
    assert "Warning" not in output


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM])
def test_workers_and_their_programs_end_with_a_killed_run(tmp_path, how):
    started = tmp_path / "started"
    command = [sys.executable, "-c", ONE_BUSY_WORKER_OF_TWO, started]
    process = psutil.Popen(command, cwd=ROOT, stderr=subprocess.PIPE)
    while process.poll() is None and not started.exists():
        time.sleep(0.01)
    assert "sleep" in [child.name() for child in process.children(recursive=True)]
    process.send_signal(how)
    # The pipe stays open for as long as a worker or its program lives.
    process.communicate(timeout=60)
