"""`python -m benchmarks.stability FOLDER`: what `auto`'s scores owe to the seed and the reference.

FOLDER is what `examples/vessels.py` left. Each row has another seed, for the folds and the model,
and another case as its reference.
"""

from pathlib import Path

import click
import pandas as pd

from flowtell.features.experiments import EXPERIMENTS
from flowtell.features.extractor import Extractor
from flowtell.features.preparation import Frame, prepare
from flowtell.features.settings import FeatureSettings
from flowtell.io.reading import read
from flowtell.models.scores import score
from flowtell.models.settings import ModelSettings, Protocol
from flowtell.models.targets import make_targets
from flowtell.models.training import fit_many
from flowtell.models.validation import make_folds

SEEDS = 5
# What `flowtell new` chooses for the vessels.
SETTINGS = FeatureSettings(pose=True, own_length=True, free_stream=True, morph=False, stations=True)


def scores(flows, labels, name, seed):
    reference = prepare(flows[name], Frame.of(SETTINGS, {}))
    extractor = Extractor.fit(reference, EXPERIMENTS["auto"], SETTINGS, seed)
    rows = [extractor(prepare(flow, reference.frame)) for flow in flows.values()]
    table, targets = pd.DataFrame(rows, list(flows)), make_targets(labels, dict.fromkeys(labels))
    folds = make_folds(labels.drop(name), targets, Protocol(), None, seed)
    tables = [table.loc[[name, *train]] for train, _ in folds]
    seeds = range(seed + 1, seed + 1 + len(folds))
    models = fit_many("auto", tables, labels, targets, None, ModelSettings(), seeds)
    pairs = zip(models, folds, strict=True)
    return score(pd.concat(m.predict(table.loc[test]) for m, (_, test) in pairs), labels, targets)


@click.command()
@click.argument("folder", type=click.Path(exists=True, path_type=Path))
def main(folder):
    labels = pd.read_csv(folder / "labels.csv", index_col="case")
    flows = {name: read(folder / "runs" / name).loaded() for name in labels.index}
    rows = {
        (seed, name): scores(flows, labels, name, seed)
        for seed, name in enumerate(labels.index[:SEEDS])
    }
    table = pd.DataFrame.from_dict(rows, "index").filter(regex=r"^accuracy|\.mae$")
    print(table.round(3).to_string())


if __name__ == "__main__":
    main()
