"""The base of every group of settings."""

from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError

from flowtell.base.errors import InputError


class Options(BaseModel):
    """Immutable settings that refuse a misspelt name."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


def validated[Kind: Options](kind: type[Kind], values: Any, where: str) -> Kind:
    """A user's values as settings, or one refusal that lists every fault in them."""
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        faults = "".join(f"\n  {_describe(fault)}" for fault in error.errors())
        raise InputError(f"{where}: some settings are wrong.{faults}") from None


def _describe(fault: Any) -> str:
    place, given = ".".join(map(str, fault["loc"])), fault["input"]
    if fault["type"] == "extra_forbidden":
        return f"{place}: there is no such setting. Check its spelling."
    if fault["type"] == "string_type" and isinstance(given, int | float):
        return f"{place}: a name was read as the number {given}. Put it in quotes."
    shown = "" if isinstance(given, dict) else f" (it is {given!r})"
    return f"{place}: {fault['msg'].removeprefix('Value error, ')}{shown}."
