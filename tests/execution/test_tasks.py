from functools import partial

import pytest

from flowtell import InputError
from flowtell.execution.executor import ExecutionSettings
from flowtell.execution.tasks import Results, Task, Tasks
from tests import work


def tasks(log, required=False, **values):
    made = {
        name: Task(f"v{value}", partial(work.counted, value, log) if value else work.refuse)
        for name, value in values.items()
    }
    return Tasks("Counting", made, ExecutionSettings(), required=required)


def test_only_new_fingerprints_are_computed_and_old_ones_go(tmp_path):
    log, folder = tmp_path / "log", tmp_path / "results"
    tasks(log, a=1, b=2, c=3).run(folder)
    tasks(log, a=1, b=4).run(folder)
    assert sorted(log.read_text().split()) == ["1", "2", "3", "4"]
    assert {n: r["value"] for n, r in Results.open(folder).items()} == {"a": 1, "b": 4}
    assert sorted(path.name for path in folder.iterdir()) == ["manifest.json", "v1.npz", "v4.npz"]


def test_failures_are_recorded_unless_the_tasks_are_required(tmp_path):
    log, folder = tmp_path / "log", tmp_path / "results"
    results = tasks(log, a=1, b=0).run(folder)
    assert (list(results), results.failures) == (["a"], {"b": "a.vtu: it is empty."})
    with pytest.raises(InputError, match="Counting: a"):
        tasks(log, required=True, a=1, b=0).run(folder)
    assert not Results.exist(folder)
