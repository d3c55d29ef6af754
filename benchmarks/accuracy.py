"""`python -m benchmarks.accuracy PART STUDY`: what a study's scores owe to its size and its parts.

It reads the features that `kedro run --env full` left, and trains on that study's own folds.
"""

import click
import pandas as pd
from joblib import Parallel, delayed

from benchmarks.stored import Stored
from flowtell.features.experiments import EXPERIMENTS

MODELS = ("mlp", "linear", "gaussian_process", "auto")
FEATURES = {
    "hc": "Expert regions, hand-crafted",
    "morph_fc": "Expert regions after a morph, Table 1",
    "prop_cr_fc": "Propagated clusters, Table 1",
    "auto": "Patches and clusters",
}


@click.group()
def main():
    pass


@main.command()
@click.argument("study")
@click.argument("sizes", nargs=-1, type=int, required=True)
@click.option("--env", default="full")
def curves(study, sizes, env):
    """Each experiment's accuracy in a study of only so many cases."""
    stored = Stored(study, env)
    _print(
        stored,
        {
            (name, f"{size} cases"): (stored.first(size), name, EXPERIMENTS[name].model)
            for name in FEATURES
            for size in sizes
        },
    )


@main.command()
@click.argument("study")
@click.option("--env", default="full")
def ablation(study, env):
    """Each set of regions with each model."""
    stored = Stored(study, env)
    _print(
        stored,
        {
            (words, model): (stored.study, name, model)
            for name, words in FEATURES.items()
            for model in MODELS
        },
    )


def _print(stored, cells):
    shares = Parallel(-1)(delayed(stored.accuracy)(*arguments) for arguments in cells.values())
    table = pd.Series(shares, pd.MultiIndex.from_tuples(cells)).unstack(sort=False)
    print(table.to_string(float_format="{:.1%}".format))


if __name__ == "__main__":
    main()
