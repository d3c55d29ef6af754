import threading
from dataclasses import replace

import numpy as np
import pytest

from flowtell.base.threads import in_blocks, in_threads, thread_count, thread_limit
from flowtell.flow.flow import Flow
from flowtell.flow.terms import term_values
from tests import meshes


def test_blocks_cover_the_rows_once_and_in_order():
    with thread_limit(3):
        assert in_blocks(lambda rows: (rows.start, rows.stop), 10, 4) == [(0, 4), (4, 8), (8, 10)]
        assert in_blocks(lambda rows: rows, 0) == []


def test_items_run_side_by_side_and_are_not_shared_again():
    meeting = threading.Barrier(2, timeout=30)
    with thread_limit(2):
        found = in_threads(lambda _: (meeting.wait(), thread_count()), "ab")
    assert sorted(found) == [(0, 1), (1, 1)]


def test_an_error_in_a_thread_is_raised():
    with thread_limit(2), pytest.raises(ValueError, match="'x'"):
        in_threads(int, "1x3")


def test_the_usual_variable_limits_the_threads(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    assert thread_count() == 3


def test_the_terms_are_the_same_on_any_number_of_threads_and_in_any_company():
    mesh, rng = meshes.triangles(200), np.random.default_rng(0)
    p, nut = rng.random((2, mesh.n_cells))
    flow = Flow(mesh, {"U": rng.random((mesh.n_cells, 2)), "p": p, "nut": nut}, 1e-3, "rans")
    found = []
    for count in (1, 3):
        with thread_limit(count):
            found.append(term_values(replace(flow, mesh=replace(mesh))))
    np.testing.assert_array_equal(*found)
    some = rng.choice(mesh.n_cells, 101)
    np.testing.assert_allclose(term_values(flow, some), found[0][some], rtol=1e-12)
