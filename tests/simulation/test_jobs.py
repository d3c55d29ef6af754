from dataclasses import replace

import numpy as np
import pytest

from flowtell.base.errors import InputError
from flowtell.io.sample import load_sample
from flowtell.simulation.jobs import Job, run_job
from tests.meshes import quadrilaterals, smooth_flow


@pytest.fixture
def scratches():
    return []


@pytest.fixture
def job(scratches):
    def solve(scratch):
        assert not any(scratch.iterdir())
        scratches.append(scratch)
        return replace(smooth_flow(quadrilaterals(4)), info={"converged": True})

    return Job("0012", {}, {"recipe": 1, "digits": (0, 0, 12)}, solve)


def test_the_flow_is_stored_with_its_spec_and_the_scratch_removed(job, scratches, tmp_path):
    flow = load_sample(run_job(job, tmp_path))
    assert [path.name for path in tmp_path.iterdir()] == ["0012.flow"]
    assert flow.info == {"converged": True, "spec": {"recipe": 1, "digits": [0, 0, 12]}}
    np.testing.assert_array_equal(flow.fields["p"], smooth_flow(quadrilaterals(4)).fields["p"])
    assert not scratches[0].exists()


def test_only_a_new_spec_or_a_damaged_file_is_solved_again(job, scratches, tmp_path):
    path = run_job(job, tmp_path)
    run_job(job, tmp_path)
    assert len(scratches) == 1
    path.write_bytes(path.read_bytes()[:100])
    run_job(job, tmp_path)
    run_job(replace(job, spec={"recipe": 2}), tmp_path)
    assert len(scratches) == 3


def test_a_failed_solve_keeps_the_earlier_result(job, tmp_path):
    def diverge(scratch):
        raise InputError("diverged")

    path = run_job(job, tmp_path)
    before = path.read_bytes()
    with pytest.raises(InputError, match="diverged"):
        run_job(replace(job, spec={"recipe": 2}, solve=diverge), tmp_path)
    assert path.read_bytes() == before
