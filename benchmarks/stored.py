"""What `kedro run` left of a study, to train and score it in other ways."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from flowtell.execution import storage
from flowtell.models.scores import score
from flowtell.models.training import fit_many
from flowtell.project.configuration import ConfigLoader
from flowtell.settings import CONFIG_LOADER_ARGS
from flowtell.study.cases import Study
from flowtell.study.trainings import plan_trainings

ROOT = Path(__file__).parents[1]


def _loader(env):
    return ConfigLoader(str(ROOT / "conf"), env, **CONFIG_LOADER_ARGS)


def data_folder(env):
    """Where an environment keeps its cases and results."""
    return _loader(env).data_folder(ROOT)


def full_study(name):
    """The settings of a study at the paper's size."""
    return _loader("full").project(ROOT).studies[name]


def full_set(name):
    """The settings of a set of simulations at the paper's size."""
    return _loader("full").project(ROOT).simulations[name]


class Stored:
    """A study that has been run. Of several splits, the last and strictest is used."""

    def __init__(self, name, env, skip=0):
        self.data, settings = data_folder(env), _loader(env).project(ROOT).studies[name]
        self.settings = settings.model_copy(
            update={"protocol": settings.protocols[-1], "other_splits": ()}
        )
        self.study = storage.load(self.data / f"03_primary/{name}/good_cases.npz", Study)
        order = pd.read_csv(ROOT / self.settings.labels, dtype=str)["case"]
        self.order = list(order[order.isin(self.study.scored.index)][skip:])

    def part(self, count, start=0):
        """The study of the references and of successive cases in labels.csv, a fair sample."""
        kept = [*self.study.unscored, *self.order[start:][:count]]
        return replace(self.study, cases={name: self.study.cases[name] for name in kept})

    def accuracy(self, study, experiment, model, centred=False):
        """The share of held-out cases that a model gets right from an experiment's features."""
        table = pd.read_parquet(self.data / f"04_feature/{self.settings.name}/{experiment}.parquet")
        if centred:
            groups = self.study.groups[table.index.get_level_values(1)].to_numpy()
            table -= table.groupby([table.index.get_level_values(0), groups]).transform("mean")
        folds = plan_trainings(study, self.settings, study)[:-1]
        predictors = fit_many(
            model,
            [table.loc[fold.reference].loc[fold.train] for fold in folds],
            study.labels,
            study.targets,
            study.groups if folds[0].grouped else None,
            self.settings.model,
            [fold.seed for fold in folds],
            self.settings.protocol.validation_share,
        )
        answers = pd.concat(
            predictor.predict(table.loc[fold.reference].loc[fold.test])
            for predictor, fold in zip(predictors, folds, strict=True)
        )
        return score(answers, study.labels, study.targets)["accuracy"]
