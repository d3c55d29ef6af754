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


def test_only_our_own_files_go_even_after_an_interruption(tmp_path):
    log, folder = tmp_path / "log", tmp_path / "results"
    (folder / "plots").mkdir(parents=True)
    (folder / "mine.npz").touch()
    with pytest.raises(InputError):
        tasks(log, required=True, a=1, b=0).run(folder)
    tasks(log, a=2).run(folder)
    assert {path.name for path in folder.iterdir()} == {
        "plots",
        "mine.npz",
        "manifest.json",
        "v2.npz",
    }


def test_someone_elses_manifest_is_not_overwritten(tmp_path):
    (tmp_path / "manifest.json").write_text('{"name": "mine"}')
    with pytest.raises(InputError, match="not flowtell's"):
        tasks(tmp_path / "log", a=1).run(tmp_path)
    assert (tmp_path / "manifest.json").read_text() == '{"name": "mine"}'


def test_tasks_know_their_own_results_and_failures(tmp_path):
    log, folder = tmp_path / "log", tmp_path / "results"
    tasks(log, a=1, b=0).run(folder)
    results = Results.open(folder)
    assert tasks(log, a=1, b=0).gave(results)
    assert not any(tasks(log, **other).gave(results) for other in ({"a": 1}, {"a": 1, "b": 2}))
    results.path("a").unlink()
    assert not tasks(log, a=1, b=0).gave(results)
