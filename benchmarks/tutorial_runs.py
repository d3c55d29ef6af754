"""OpenFOAM's own tutorials, drawn by a seed and solved for a few steps on one core.

A tutorial's `Allrun` prepares it as usual. Scripts that stand first on PATH make the run serial,
and end it after the solver's first few steps.
"""

import os
import random
import re
import shutil
import signal
import subprocess
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import psutil

from flowtell.simulation import openfoam

STEPS, MOST_CELLS, MOST_SECONDS = 10, 150_000, 20
MOST_PER_SOLVER = 3  # One solver has 89 tutorials, most of them variants of each other.
# Utilities, solvers of several regions, and solvers with no momentum equation for a fluid.
_OTHER_PROGRAMS = re.compile(
    r"(?!.*Foam$)|cht|.*([Ll]aplacian|[Pp]otentialFoam|[Uu]ncoupled|[Ss]urfactant)"
    r"|(acoustic|chem|dsmc|electrostatic|financial|kinematicParcel|liquidFilm|magnetic|md|solid"
    r"|scalarTransport)"
)
_PLAIN_RUN = """. "$WM_PROJECT_DIR/bin/tools/RunFunctions"
[ -d 0 ] || restore0Dir
runApplication blockMesh
runApplication $(getApplication)
"""
_SERIAL = {
    # What a script copies into processor0 then lands in the case itself.
    "decomposePar": "[ -e processor0 ] || ln -s . processor0",
    **dict.fromkeys(("reconstructPar", "reconstructParMesh", "redistributePar"), ":"),
    "mpirun": 'shift 2; for a; do shift; [ "$a" = -parallel ] || set -- "$@" "$a"; done; exec "$@"',
}
_BRIEFLY = """[ -L processor0 ] && rm processor0
cells=$(zcat -f constant/polyMesh/owner* | head -c 2000 | grep -ao 'nCells: *[0-9]*' | tr -dc 0-9)
if [ "${{cells:-0}}" -gt {cells} ]; then echo "over {cells:,} cells" > "{outcome}"; kill 0; fi
echo 'stopAt nextWrite; writeControl timeStep; writeInterval {steps};' >> system/controlDict
[ -f system/optimisationDict ] && sed -i 's/nIters .*;/nIters {steps};/' system/optimisationDict
"{solver}" "$@" | tee "{outcome}.log"
grep -qx End "{outcome}.log" && echo "$PWD" > "{outcome}"
kill 0
"""


def tutorials_folder():
    variables = openfoam.environment()
    return Path(variables.get("FOAM_TUTORIALS") or Path(variables["WM_PROJECT_DIR"], "tutorials"))


def solver_of(tutorial):
    text = (tutorials_folder() / tutorial / "system/controlDict").read_text(errors="replace")
    found = re.search(r"^application\s+(\w+)", text, re.MULTILINE)
    return found[1] if found else ""


def draw(seed, without=()):
    """The tutorials of all single-region flow solvers in a random order, a few of each solver."""
    root = tutorials_folder()
    names = sorted(str(f.parents[1].relative_to(root)) for f in root.rglob("system/controlDict"))
    random.Random(seed).shuffle(names)
    taken = Counter()
    for name in names:
        solver = solver_of(name)
        if name not in without and not _OTHER_PROGRAMS.match(solver):
            taken[solver] += 1
            if taken[solver] <= MOST_PER_SOLVER:
                yield name


def solved(tutorial, folder, steps=STEPS):
    """The tutorial's solved case under `folder`, or why there is none. It is tried only once."""
    case = Path(folder).resolve() / tutorial.replace("/", "-")
    record = case.with_name(f"{case.name}.outcome")
    if not record.exists():
        shutil.rmtree(case, ignore_errors=True)
        shutil.copytree(_with_its_neighbours(tutorials_folder() / tutorial), case)
        outcome = _run(case, solver_of(tutorial), steps)
        is_solved = Path(outcome).is_relative_to(case)
        record.write_text(str(Path(outcome).relative_to(case.parent)) if is_solved else outcome)
    outcome = record.read_text()
    return case.parent / outcome if (case.parent / outcome).is_dir() else outcome


def _with_its_neighbours(tutorial):
    """The folder whose `Allrun` prepares the tutorial. Some take their mesh from the next one."""
    looks_outside = any("../" in script.read_text() for script in tutorial.glob("Allrun*"))
    return tutorial.parent if looks_outside and (tutorial.parent / "Allrun").exists() else tutorial


def _run(case, solver, steps):
    """The folder in which the solver ran to its end, or else the reason."""
    variables = openfoam.environment() | {"FOAM_TUTORIALS": str(tutorials_folder())}
    with tempfile.TemporaryDirectory() as scripts:
        outcome, program = Path(scripts, "outcome"), shutil.which(solver, path=variables["PATH"])
        brief = _BRIEFLY.format(cells=MOST_CELLS, steps=steps, solver=program, outcome=outcome)
        for name, text in {**_SERIAL, solver: brief}.items():
            Path(scripts, name).write_text(f"#!/bin/sh\n{text}\n")
            Path(scripts, name).chmod(0o755)
        variables |= {"PATH": f"{scripts}{os.pathsep}{variables['PATH']}", "PWD": str(case)}
        with (case / "log.Allrun").open("wb") as log:
            run = subprocess.Popen(
                ["bash", *(["./Allrun"] if (case / "Allrun").exists() else ["-c", _PLAIN_RUN])],
                cwd=case,
                env=variables,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        try:
            while run.poll() is None:
                if _processor_seconds(run.pid) > MOST_SECONDS:
                    return f"over {MOST_SECONDS} s"
                time.sleep(0.2)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(run.pid, signal.SIGKILL)
            run.wait()
        return outcome.read_text().strip() if outcome.exists() else "its scripts or solver failed"


def _processor_seconds(pid):
    with suppress(psutil.NoSuchProcess):
        family = [psutil.Process(pid), *psutil.Process(pid).children(recursive=True)]
        return sum(sum(process.cpu_times()[:4]) for process in family)
    return 0.0
