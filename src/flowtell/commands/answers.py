"""Printing a model's answers."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from flowtell.base.errors import listed
from flowtell.base.terminal import say, show_table
from flowtell.models.targets import Target
from flowtell.reporting.words import answers_in_words

_MOST_ACROSS = 4  # More targets go down the page, in a table for each case.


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
    table = pd.concat(parts, axis=1).set_axis(answers.index)
    if len(targets) <= _MOST_ACROSS:
        show_table(table)
    else:
        for case, row in table.iterrows():
            say(f"\n{case}", "bold")
            show_table(row.rename_axis("target").to_frame("answer"))
    if unlearned := list(recipe.get("unlearned", ())):
        say(f"In the study, these were no better than luck: {listed(unlearned)}.", "yellow")
    for target in targets:
        if target.classes:
            say(f"As {target.name}, this model knows only: {', '.join(target.classes)}.")
    if recipe["note"]:
        say(recipe["note"].strip())
