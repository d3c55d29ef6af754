import shutil

import numpy as np
import pytest

from flowtell import InputError
from flowtell.execution.executor import ExecutionSettings
from flowtell.features.settings import CellFilter
from flowtell.io.options import ReadOptions
from flowtell.study import source
from tests.projects import airfoil

FRAME = source.Frame(CellFilter(keep_share=0.9), {}, 1.0)


@pytest.fixture
def case(tmp_path, monkeypatch):
    monkeypatch.setattr(source, "_SLOW_SECONDS", -1)
    return source.Source(str(shutil.copy(airfoil(), tmp_path / "a.flow")), ReadOptions())


def test_a_prepared_once_is_the_sample(case, tmp_path):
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


def test_a_nu_column_gives_a_case_its_own_viscosity():
    made = source.source_of(airfoil(), "0012", {"Nu": "2e-5"}, ReadOptions(nu=1), {}, 1.0, 1.0)
    assert made.prepared(FRAME).flow.nu == 2e-5
