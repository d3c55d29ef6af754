"""`python -m benchmarks.physics [FOLDER]`: each term against the solver, as in docs/terms.md.

OpenFOAM solves a small case of each kind, which is kept in FOLDER if one is given.
"""

import sys
import tempfile
from functools import cache
from pathlib import Path

import numpy as np

import flowtell
from tests.flow import solved


def main(folder):
    @cache
    def flow(case):
        return flowtell.read(solved.solve(case(), folder / case.__name__))

    print("| Case | Term or physics | With it | Without it | Plain case |\n|---|---|--:|--:|--:|")
    for case, plain, addition in solved.CHECKS:
        runs = ((flow(case), None), (flow(case), addition), (flow(plain), None))
        residuals = " | ".join(f"{solved.residual(*run):.3f}" for run in runs)
        print(f"| {case.__name__} | {''.join(addition)} | {residuals} |", flush=True)

    for case in (solved.boussinesq, solved.hot_air):
        print(f"{case.__name__}: T's terms differ by {solved.transport_residual(flow(case)):.1%}")
    porous = flow(solved.porous)
    remainder = flowtell.equation_terms(porous)[["other_forces_x", "other_forces_y"]].to_numpy()
    drag = -porous.nu * solved.DARCY * porous.fields["U"]
    errors = np.linalg.norm(remainder - drag, axis=1) / np.linalg.norm(drag, axis=1)
    print(f"porous: other_forces is {np.median(errors[solved.porous().zone]):.1%} from the drag")
    times = flow(solved.shedding).info["times"]
    print(f"shedding: the mean is over {len(times)} times, from {times[0]:g}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1] if sys.argv[1:] else scratch))
