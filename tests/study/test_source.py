import shutil

import numpy as np
import pytest

from flowtell import InputError
from flowtell.execution import scratch
from flowtell.execution.executor import ExecutionSettings
from flowtell.features.preparation import Frame
from flowtell.features.settings import CellFilter
from flowtell.io.options import ReadOptions
from flowtell.study import source
from tests.projects import airfoil

FRAME = Frame(CellFilter(keep_share=0.9))


@pytest.fixture
def case(tmp_path, monkeypatch):
    monkeypatch.setattr(scratch, "_BYTES_PER_SECOND", 1e15)
    return source.Source(str(shutil.copy(airfoil(), tmp_path / "a.flow")), ReadOptions())


def test_a_cached_flow_is_the_prepared_one(case, tmp_path):
    execution = ExecutionSettings(scratch=tmp_path / "cache")
    first = case.prepared_once(FRAME, execution)
    (tmp_path / "a.flow").unlink()
    second = case.prepared_once(FRAME, execution)
    np.testing.assert_array_equal(second.flow.terms, first.flow.terms)
    np.testing.assert_array_equal(second.weights, first.weights)


def test_the_cache_stays_within_its_bound(case, tmp_path):
    execution = ExecutionSettings(scratch=tmp_path / "cache", cache_gb=1e-4)
    case.prepared_once(FRAME, execution)
    (tmp_path / "a.flow").unlink()
    with pytest.raises(InputError, match="does not exist"):
        case.prepared_once(FRAME, execution)


def test_the_bound_holds_for_all_the_flows_together_and_clearing_lifts_it(tmp_path):
    values, names = np.zeros(100_000), [f"{i:024x}.npz" for i in range(5)]
    for _ in range(2):
        for name in names:
            scratch.keep(values, tmp_path / "cache" / name, 1.0, 3.5 * values.nbytes)
        assert sorted(file.name for file in tmp_path.glob("cache/*.npz")) == names[:3]
        scratch.clear(tmp_path / "cache")
        assert not (tmp_path / "cache").exists()


def test_what_is_made_again_sooner_than_it_is_stored_is_not_kept(tmp_path):
    scratch.keep(np.zeros(100_000), tmp_path / "a.npz", 1e-4, 1e9)
    assert not (tmp_path / "a.npz").exists()
