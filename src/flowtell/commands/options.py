"""The options that several commands share. Nothing slow to import is imported here."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

Command = Callable[..., None]


def pairs(_: click.Context, option: click.Parameter, values: tuple[str, ...]) -> dict[str, str]:
    if odd := [value for value in values if "=" not in value]:
        raise click.BadParameter(f"{odd[0]!r} is not of the form {option.metavar}")
    return {name.strip(): text.strip() for name, text in (v.rsplit("=", 1) for v in values)}


def reading_options(command: Command) -> Command:
    """Give a command `flowtell.read`'s options, gathered as `options`."""

    @click.option("--nu", type=float, help="Kinematic viscosity, where the case does not state it.")
    @click.option("--rho", type=float, help="Density, for pressure in Pa.")
    @click.option(
        "--field",
        "--fields",
        "fields",
        multiple=True,
        metavar="NAME=ARRAY",
        callback=pairs,
        help="The file's name for U, p, nut or k, such as U=vel or U=Ux,Uy. Repeatable.",
    )
    @click.option(
        "--time",
        metavar="NUMBER|latest|mean",
        help="One time to read. By default, a steady case's last and an unsteady case's mean.",
    )
    @click.option(
        "--turbulence",
        type=click.Choice(["rans", "les", "laminar"], case_sensitive=False),
        help="Which momentum equation describes the flow.",
    )
    @click.option("--region", help="The fluid region, in an OpenFOAM case that has several.")
    @wraps(command)
    def gathered(fields: dict[str, str], **arguments: Any) -> None:
        from flowtell.base.options import validated
        from flowtell.io.options import ReadOptions

        names = ("nu", "rho", "time", "turbulence", "region")
        given = {name: arguments.pop(name) for name in names}
        options = validated(ReadOptions, given | {"fields": fields or None}, "The options")
        command(options=options, **arguments)

    return gathered
