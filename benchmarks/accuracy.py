"""`python -m benchmarks.accuracy STUDY PART`: what a study's scores owe to its size and its parts.

It reads the features that `kedro run --env full` left, and trains on that study's own folds.
"""

import click
import pandas as pd
from joblib import Parallel, delayed
from matplotlib.figure import Figure

from benchmarks.stored import ROOT, Stored
from flowtell.features.experiments import EXPERIMENTS

MODELS = ("mlp", "linear", "gaussian_process", "directions", "auto")
FEATURES = {
    "hc": "Expert regions, hand-crafted",
    "morph_fc": "Expert regions after a morph, Table 1",
    "prop_cr_fc": "Propagated clusters, Table 1",
    "auto": "Patches and clusters",
}


@click.group()
@click.option("--env", default="full")
@click.option("--skip", default=0, help="Leave out so many first cases: the development part.")
@click.argument("study")
@click.pass_context
def main(context, study, env, skip):
    context.obj = Stored(study, env, skip)


@main.command()
@click.pass_obj
def rest(stored):
    """The errors among the stored predictions, in each split."""
    path = stored.data / f"08_reporting/{stored.settings.name}/predictions.csv"
    answers = pd.read_csv(path, dtype={"case": str})
    answers = answers[answers["case"].isin(stored.order)]
    right = answers.groupby(["split", "experiment"])["all_right"]
    print(right.agg(cases="size", errors=lambda r: (~r).sum(), accuracy="mean").to_string())


@main.command()
@click.argument("sizes", nargs=-1, type=int, required=True)
@click.pass_obj
def curves(stored, sizes):
    """Each experiment's accuracy in a study of only so many cases, drawn for the manual too."""
    table = _print(
        stored,
        {
            (name, size): (stored.part(size), name, EXPERIMENTS[name].model)
            for name in FEATURES
            for size in sizes
        },
    )
    figure, name = Figure((3.6, 3), layout="constrained"), stored.settings.name
    axes = figure.add_subplot(xscale="log", xlabel="Cases", ylabel="Accuracy, %", title=name)
    for experiment, shares in table.iterrows():
        axes.plot(100 * shares, "o-", label=experiment, clip_on=False)
    axes.minorticks_off()
    axes.set_xticks(sizes, map(str, sizes))
    axes.set_ylim(0, 100)
    axes.legend(fontsize="small", frameon=False)
    figure.savefig(ROOT / f"docs/images/curves-{name}.png", dpi=80)


@main.command()
@click.argument("size", type=int)
@click.argument("count", type=int)
@click.pass_obj
def repeats(stored, size, count):
    """`auto`'s accuracy in several small studies that share no case."""
    parts = {i: stored.part(size, start=i * size) for i in range(count)}
    _print(stored, {("auto", f"study {i + 1}"): (p, "auto", "auto") for i, p in parts.items()})


@main.command()
@click.argument("size", type=int, required=False)
@click.pass_obj
def ablation(stored, size):
    """Each set of regions with each model, on all the cases or on so many."""
    has_class = any(target.kind == "class" for target in stored.study.targets)
    _print(
        stored,
        {
            (words, model): (stored.part(size), name, model)
            for name, words in FEATURES.items()
            for model in MODELS
            if has_class or model != "directions"
        },
    )


@main.command()
@click.pass_obj
def centred(stored):
    """Accuracy once each group's own mean is taken from its features.

    A diagnosis, not a score: it looks at the held-out group's other cases, which no user has.
    """
    models = {"hc": "mlp", "morph_hc": "mlp", "auto": "auto"}
    _print(stored, {("centred", e): (stored.study, e, model, True) for e, model in models.items()})


def _print(stored, cells):
    shares = Parallel(-1)(delayed(stored.accuracy)(*arguments) for arguments in cells.values())
    table = pd.Series(shares, pd.MultiIndex.from_tuples(cells)).unstack(sort=False)
    print(table.to_string(float_format="{:.1%}".format))
    return table


if __name__ == "__main__":
    main()
