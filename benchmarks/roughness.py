"""`python -m benchmarks.roughness`: how smoothly each experiment's features follow the shape.

NACA 4412 to 4418 differ by equal steps of thickness. A feature's roughness is its mean second
difference along them over its mean central difference: near 0 if it follows the thickness, and
1.7 if it is noise. The table gives the median over the features, on two sizes of mesh.
"""

import click
import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from benchmarks.stored import data_folder, full_set, full_study
from flowtell.features.experiments import EXPERIMENTS, Experiment
from flowtell.features.extractor import Extractor, settled
from flowtell.features.preparation import prepare
from flowtell.io.sample import load_sample
from flowtell.simulation.airfoil.plan import plan
from flowtell.simulation.jobs import run_job

SHAPES = {"cases": 8, "camber": (4, 4), "position": (4, 4), "thickness": (12, 18)}


def roughness(values):
    """The median over the columns that every row has, and that vary."""
    values = values[:, np.ptp(values, axis=0) > 0]
    central = np.abs(values[2:] - values[:-2]).mean(axis=0)
    return np.median(np.abs(np.diff(values, 2, axis=0)).mean(axis=0) / central)


def by_experiment(preset):
    jobs = plan(full_set("airnaca").model_copy(update=SHAPES | {"preset": preset}))
    folder, settings = data_folder("full") / "roughness" / preset, full_study("airnaca").features
    paths = Parallel(-1)(delayed(run_job)(job, folder) for job in jobs)
    reference, *samples = (prepare(load_sample(path)) for path in sorted(paths))
    known = {name: settled(experiment, settings) for name, experiment in EXPERIMENTS.items()}
    sets = Experiment(
        regions=[name for experiment in known.values() for name in experiment.regions]
    )
    measure = Extractor.fit(reference, sets, settings, seed=0).measure
    averages = [measure(sample).averages for sample in samples]
    return {
        name: roughness(pd.DataFrame([experiment.row(a) for a in averages]).to_numpy())
        for name, experiment in known.items()
    }


@click.command()
def main():
    table = pd.DataFrame({preset: by_experiment(preset) for preset in ("coarse", "medium")})
    print(table.to_string(float_format="{:.2f}".format))


if __name__ == "__main__":
    main()
