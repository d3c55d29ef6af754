import shutil

import numpy as np
import pytest

from flowtell import InputError
from flowtell.execution.executor import ExecutionSettings
from flowtell.features.preparation import Frame
from flowtell.features.settings import CellFilter
from flowtell.io.options import ReadOptions
from flowtell.study import source
from tests.projects import airfoil

FRAME = Frame(CellFilter(keep_share=0.9))


@pytest.fixture
def case(tmp_path, monkeypatch):
    monkeypatch.setattr(source, "_SLOW_SECONDS", -1)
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
