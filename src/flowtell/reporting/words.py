"""Numbers, units, regions and answers as a reader is told them."""

import re

import pandas as pd

from flowtell.models.targets import Target

SPLITS = {
    "shuffled": "shuffled folds",
    "grouped": "groups kept apart",
    "leave_one_group_out": "one group left out",
    "transfer": "another study's model",
}
REGION_SETS = {
    "expert": "The expert's regions",
    "morphed": "The expert's regions",
    "patches": "Automatic patches",
    "wall_patches": "Patches on the walls",
    "mirrored": "Patches in mirror pairs",
    "slices": "Slices on each side",
    "walls": "Stations on the walls",
    "stations": "Stations from inlet to outlet",
}
_REGIONS = {
    r"patch0*(\d+)(_\d+)?": r"wall patch \1",
    r"patch_wake(\d+)_(\d+)": r"wake patch \1.\2",
    r"(?:body|wall)\d+(?:_\d+)?_at0?(\d+)": r"wall station \1",
    r"limb(\d+)_at0?(\d+)": r"station \2 in passage \1",
    r"side(\d)_patch_wake(\d+)_(\d+)": r"wake patch \2.\3 on side \1",
    r"side(\d)_(patch|slice)0*(\d+)(_\d+)?": r"\2 \3 on side \1",
    r"surface\d+": "a whole wall",
    r"(cluster|outlet)0?(\d+)": r"\1 \2",
    "scale": "the flow as a whole",
}
_QUANTITIES = {"p": "pressure", "nut": "eddy viscosity"}
_RIGHT_TO_LEFT = "[\u0590-\u08ff\u200c\ufb1d-\ufdff\ufe70-\ufefc]"


def percent(share: float | None) -> str:
    """A share to one decimal, which is 100% only if nothing is missing from it."""
    if share is None or pd.isna(share):
        return ""
    return f"{min(share, 0.999) if share < 1 else share:.1%}"


def region_name(region: str) -> str:
    """Words for one of flowtell's own regions; a user's keeps its name."""
    for pattern, words in _REGIONS.items():
        if found := re.fullmatch(pattern, region):
            return found.expand(words)
    return region


def quantity_name(quantity: str) -> str:
    plain = re.sub(r"^U_([xyz])$", r"\1-velocity", quantity).replace("_", " ")
    return _QUANTITIES.get(quantity, plain)


def left_to_right(sentence: str) -> str:
    """With its Arabic or Hebrew words set apart, so that a browser keeps the rest in order."""
    return re.sub(rf"{_RIGHT_TO_LEFT}+(?: +{_RIGHT_TO_LEFT}+)*", "\u2067\\g<0>\u2069", sentence)


def answers_in_words(answers: pd.DataFrame, target: Target) -> list[str]:
    """Each case's answer, with its 90% interval or set in brackets."""
    name, rows = target.name, answers.to_dict("records")
    if target.kind == "class":
        return [f"{r[name]}, p = {r[f'{name}.p.{r[name]}']:.2f} [{r[f'{name}.set']}]" for r in rows]
    text = "{:z.0f} [{:z.0f} to {:z.0f}]" if target.kind == "code" else "{:.4g} [{:.4g} to {:.4g}]"
    # A code is kept within its training range, where the number behind it may not be.
    ends = answers[[name, f"{name}.low", f"{name}.high"]].to_numpy(float)
    return [text.format(row[0], row.min(), row.max()) for row in ends]
