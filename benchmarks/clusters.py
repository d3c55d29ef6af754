"""`python -m benchmarks.clusters`: the paper's three cluster experiments, scored over seeds.

It reads the cases of a study of `conf/full`, and keeps nothing.
"""

from pathlib import Path

import click
import pandas as pd
from joblib import Parallel, delayed

from benchmarks.stored import data_folder, full_study
from flowtell.clustering.settings import PAPER as CLUSTERS
from flowtell.features.experiments import Experiment
from flowtell.features.extractor import Extractor
from flowtell.features.preparation import Frame, prepare
from flowtell.io.sample import load_sample
from flowtell.io.tables.landmarks import read_landmarks
from flowtell.models.scores import score
from flowtell.models.settings import PAPER as NETWORKS
from flowtell.models.targets import make_targets
from flowtell.models.training import fit_many
from flowtell.models.validation import make_folds

CR_HC, FREE, PROP = EXPERIMENTS = ("cr_hc", "free_cr_fc", "prop_cr_fc")
SCHEDULE = set(NETWORKS.model_fields_set) - {"inputs"}
# The settings that go back to the paper's, and the experiments that they touch.
VARIANTS = {
    "defaults": (set(), EXPERIMENTS),
    "raw": ({"scaling", "coordinates", "n_components"}, EXPERIMENTS),
    "hard": ({"blur", "temperature"}, EXPERIMENTS),
    "nearest": ({"propagation"}, (CR_HC, PROP)),
    "volume": ({"weights"}, EXPERIMENTS),
    "unanchored": ({"anchor"}, (FREE,)),
    "standard": ({"inputs"}, EXPERIMENTS),
    "schedule": (SCHEDULE, EXPERIMENTS),
    "published": (CLUSTERS.model_fields_set | NETWORKS.model_fields_set, EXPERIMENTS),
}


def reverted(settings, paper, names):
    return settings.model_copy(update=paper.model_dump(include=names))


def feature_tables(study, folder, cases, variant, seed):
    names, experiments = VARIANTS[variant]
    clustering = reverted(study.features.clustering, CLUSTERS, names)
    settings = study.features.model_copy(update={"clustering": clustering})
    marks = read_landmarks(path) if (path := folder / "landmarks.csv").exists() else {}

    def prepared(case, frame):
        return prepare(load_sample(folder / f"cases/{case}.flow"), frame, marks.get(case))

    first = study.references[0]
    reference = prepared(first, Frame(settings.cell_filter, marks.get(first, {})))
    known = {name: study.experiment(name) for name in experiments}
    sets = Experiment(regions=[one.regions[0] for one in known.values()])
    measure = Extractor.fit(reference, sets, settings, seed).measure
    averages = [measure(prepared(case, reference.frame)).averages for case in cases]
    return {name: pd.DataFrame(map(one.row, averages), cases) for name, one in known.items()}


def scores(study, folder, labels, variant, seed):
    targets = make_targets(labels, study.targets)
    groups = labels[study.group] if study.group else None
    folds = make_folds(labels, targets, study.protocol, groups, seed)
    model, rows = reverted(study.model, NETWORKS, VARIANTS[variant][0]), []
    for name, table in feature_tables(study, folder, labels.index, variant, seed).items():
        predictors = fit_many(
            study.experiment(name).model,
            [table.loc[train] for train, _ in folds],
            labels,
            targets,
            None if study.protocol.split == "shuffled" else groups,
            model,
            [seed * len(folds) + i for i in range(len(folds))],
            study.protocol.validation_share,
        )
        pairs = zip(predictors, folds, strict=True)
        answers = pd.concat(one.predict(table.loc[test]) for one, (_, test) in pairs)
        found = score(answers, labels, targets, groups)
        rows.append(
            (variant, name, *(100 * found[f"accuracy{end}"] for end in ("", "_low", "_high")))
        )
    return rows


@click.command()
@click.argument("name", metavar="STUDY")
@click.argument("variants", nargs=-1, type=click.Choice(list(VARIANTS)))
@click.option("--cases", type=int, help="The first so many. By default, all.")
@click.option("--seed", "seeds", default=(0, 1, 2), multiple=True)
@click.option("--folder", type=Path, help="Another set of the study's kind.")
@click.option("--jobs", default=-1)
def main(name, variants, cases, seeds, folder, jobs):
    """The mean accuracy, each seed's, and an interval that holds the 95% intervals of all."""
    study, folder = full_study(name), folder or data_folder("full") / "01_raw" / name
    labels = pd.read_csv(folder / "labels.csv", dtype=str, index_col="case")
    labels = labels.drop(list(study.references), errors="ignore").dropna()[:cases]
    runs = [(variant, seed) for variant in variants or ["defaults"] for seed in seeds]
    found = Parallel(jobs)(delayed(scores)(study, folder, labels, *run) for run in runs)
    columns = ["variant", "experiment", "accuracy", "low", "high"]
    table = pd.DataFrame([row for rows in found for row in rows], columns=columns)
    summary = table.groupby(columns[:2], sort=False).agg(
        mean=("accuracy", "mean"),
        seeds=("accuracy", lambda own: ", ".join(f"{one:.1f}" for one in own)),
        low=("low", "min"),
        high=("high", "max"),
    )
    print(f"{name}, {len(labels)} cases\n{summary.to_string(float_format='{:.1f}'.format)}")


if __name__ == "__main__":
    main()
