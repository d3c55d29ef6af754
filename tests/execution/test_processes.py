import os
import subprocess
import sys

import pytest

from flowtell import InputError
from flowtell.execution.processes import run_apart
from tests import work

KILLED_WHILE_SOLVING = """
import os, signal, subprocess
from flowtell.execution.processes import tie_to_parent

subprocess.Popen(["sleep", "120"], preexec_fn=tie_to_parent)
os.kill(os.getpid(), signal.SIGKILL)
"""


def test_work_apart_gives_its_result_or_its_refusal():
    assert run_apart(os.getppid, "a.vtu") == os.getpid()
    with pytest.raises(InputError, match="it is empty"):
        run_apart(work.refuse, "a.vtu")


def test_a_crash_apart_names_the_file():
    with pytest.raises(InputError, match=r"a\.vtu: its process died"):
        run_apart(work.crash, "a.vtu")


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux can promise this.")
def test_a_solver_ends_with_the_worker_that_started_it():
    # The pipe stays open for as long as the solver lives.
    command = [sys.executable, "-c", KILLED_WHILE_SOLVING]
    assert subprocess.run(command, capture_output=True, timeout=60).returncode == -9
