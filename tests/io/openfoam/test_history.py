import os
import random
import shutil

import numpy as np
import pytest

from flowtell.base.errors import InputError
from flowtell.io.discovery import source_files
from flowtell.io.reading import read
from flowtell.simulation import openfoam
from tests.io.openfoam.cases import FLOW, ONES, append, copy_of, needs_openfoam, settle
from tests.io.writers import foam_case, foam_field

STEADY = """application simpleFoam; startFrom startTime; startTime 0; stopAt endTime;
endTime 1000; deltaT 1; writeControl timeStep; writeInterval 50;"""
NOON = 1.7e9 + 0.5


def date(path, when):
    for file in [path, *path.rglob("*")]:
        os.utime(file, (when, when))


def run(case, times, when):
    """Write times a minute apart. The pressure tells each from the others."""
    for minute, time in enumerate(times):
        for name, values in FLOW.fields.items():
            foam_field(case / str(time) / name, values + time * (name == "p"))
        date(case / str(time), when + 60 * minute)


def log(case, end, when, name="log.simpleFoam", day=1):
    text = f"Exec : simpleFoam\nDate : Jan {day:02} 2024\nTime : 12:00:00\nTime = {end}\n"
    (case / name).write_text(f"{text}SIMPLE solution converged in {end} iterations\nEnd\n")
    date(case / name, when)


def lose_dates(case, seed):
    """As a copy does, which takes the folders in some order."""
    entries = sorted(case.iterdir())
    random.Random(seed).shuffle(entries)
    files = [file for entry in entries for file in [entry, *entry.rglob("*")]]
    pace = [0.0, 0.001, 1.0][seed % 3]
    for place, file in enumerate(files):
        os.utime(file, (NOON + place * pace,) * 2)


@pytest.fixture
def case(case):
    shutil.rmtree(case / "100")
    settle(case, "system/controlDict", STEADY)
    date(case, NOON)
    run(case, [50, 66], NOON + 1000)
    return case


@pytest.mark.parametrize("is_logged", [True, False])
def test_a_second_run_that_ends_sooner(case, is_logged):
    date(case / "constant", NOON + 2000)
    run(case, [50, 64], NOON + 3000)
    if is_logged:
        log(case, 64, NOON + 3061)
    flow = read(case)
    assert (flow.info["time"], flow.info.get("converged")) == (64, is_logged or None)
    np.testing.assert_allclose(flow.fields["p"], FLOW.fields["p"] + 64)
    assert case / "64/p" in source_files(case)
    assert "converged" not in read(case, time=66).info
    for seed in range(12):
        lose_dates(case, seed)
        with pytest.raises(InputError, match=r"two runs.* time=64 or time=66"):
            read(case)


def test_a_first_runs_log_does_not_speak_for_the_second(case):
    log(case, 66, NOON + 1061)
    run(case, [50, 64], NOON + 3000)
    assert read(case).info["time"] == 64
    assert "converged" not in read(case).info


def test_other_programs_logs_are_passed_over(case):
    log(case, 66, NOON + 1061)
    for name, command in [("log.forces", "simpleFoam -postProcess"), ("log.mesh", "gmshToFoam")]:
        log(case, 50, NOON + 2000, name, day=2)
        (case / name).write_text((case / name).read_text().replace("simpleFoam", command))
    assert (read(case).info["time"], read(case).info["converged"]) == (66, True)


def test_a_copy_that_spends_long_on_other_folders(case):
    shutil.rmtree(case / "66")
    run(case, [100], NOON)
    (case / "VTK").mkdir()
    for step in range(100):
        (case / f"VTK/{step}.png").touch()
        date(case / f"VTK/{step}.png", NOON + 0.1 * step)
    for name in ("50", "constant"):
        date(case / name, NOON + 10)
    assert read(case).info["time"] == 100


def test_a_second_run_that_was_stopped(case):
    run(case, [50], NOON + 3000)
    with pytest.raises(InputError, match="time 50 was written later"):
        read(case)


def test_a_run_that_went_on_without_a_log(case):
    log(case, 66, NOON + 1061)
    run(case, [100, 150], NOON + 3000)
    assert read(case).info["time"] == 150
    assert "converged" not in read(case).info


@pytest.mark.parametrize("is_logged", [True, False])
def test_a_copy_of_a_sound_case_reads_in_whatever_order_it_was_made(case, is_logged):
    shutil.rmtree(case / "66")
    run(case, [100, 150, 172], NOON + 2000)
    if is_logged:
        log(case, 100, NOON, "log.first")
        log(case, 172, NOON, "log.second", day=2)
    for seed in range(30):
        lose_dates(case, seed)
        assert read(case).info["time"] == 172


def test_a_new_mesh_that_is_not_solved_yet(case):
    date(case / "constant", NOON + 5000)
    with pytest.raises(InputError, match="may belong to an earlier mesh"):
        read(case)
    assert read(case, time=66).info["time"] == 66


def test_fields_that_only_the_earlier_run_wrote_are_left_out(case):
    for name in ("U", "p"):
        foam_field(case / f"66/{name}Mean", 0.0 * FLOW.fields[name] + 7.0)
        date(case / f"66/{name}Mean", NOON + 1060)
    run(case, [50], NOON + 3000)
    for name in FLOW.fields:
        date(case / "66" / name, NOON + 3060)
    np.testing.assert_allclose(read(case).fields["U"], FLOW.fields["U"])


def test_a_reconstruction_from_before_the_last_parallel_run(tmp_path):
    case = foam_case(foam_case(tmp_path, FLOW), FLOW, processors=2)
    foam_field(case / "100/p", ONES)
    date(case, NOON)
    assert np.array_equal(read(case).fields["p"], ONES)
    for folder in case.glob("processor*/100"):
        date(folder, NOON + 1000)
    np.testing.assert_allclose(read(case).fields["p"], FLOW.fields["p"])


@needs_openfoam
def test_a_cavity_that_is_meshed_and_solved_again(tmp_path):
    case = copy_of("incompressible/icoFoam/cavity/cavity", tmp_path)
    for end, scale in [(0.3, 0.1), (0.2, 0.2)]:
        append(case / "system/controlDict", f"endTime {end};")
        append(case / "system/blockMeshDict", f"scale {scale};")
        openfoam.run("blockMesh", case)
        openfoam.run("icoFoam", case)
        if end == 0.3:
            date(case, NOON)
    assert read(case, time="latest").info["time"] == 0.2
