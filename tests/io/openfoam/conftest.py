import pytest

from tests.io.openfoam.cases import small_case


@pytest.fixture
def case(tmp_path):
    return small_case(tmp_path)
