"""Printing a model's answers."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from flowtell.base.terminal import say, show_table
from flowtell.models.targets import Target
from flowtell.reporting.words import answers_in_words


def show_answers(
    answers: pd.DataFrame,
    targets: Sequence[Target],
    states: Mapping[str, Sequence[str]],
    recipe: Mapping[str, Any],
) -> None:
    """A row for each case, ending in the columns of `states`, and the recipe's note."""
    columns = {target.name: answers_in_words(answers, target) for target in targets}
    title = f"{recipe['study']}, {recipe['experiment']}. In brackets: the 90% interval or set."
    say(title, "bold")
    parts = [pd.DataFrame(dict(own)) for own in (columns, states)]
    show_table(pd.concat(parts, axis=1).set_axis(answers.index))
    for target in targets:
        if target.classes:
            say(f"As {target.name}, this model knows only: {', '.join(target.classes)}.")
    if recipe["note"]:
        say(recipe["note"].strip())
