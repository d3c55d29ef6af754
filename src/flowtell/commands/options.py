"""The options that several commands share. Nothing slow to import is imported here."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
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


def sensor_options(command: Command) -> Command:
    """Give `flowtell new` the options of its sensors, gathered as `sensors`."""

    @click.option(
        "--sensors",
        "table",
        type=click.Path(path_type=Path, dir_okay=False),
        metavar="FILE",
        help="A table: sensor, quantity, x, y, z, noise. Adds the experiment `sensors`.",
    )
    @click.option(
        "--place-sensors",
        "count",
        type=int,
        metavar="N",
        help="Choose N places for sensors, beside any of --sensors.",
    )
    @click.option(
        "--sensor-quantity",
        "quantities",
        multiple=True,
        metavar="NAME=NOISE[,OFFSET[,GAIN]]",
        help="What is read at each chosen place. Repeatable; by default, cp=0.01.",
    )
    @click.option(
        "--sensor-boundary",
        "boundaries",
        multiple=True,
        metavar="'NAME'",
        help="Where they may go, such as 'rod*'. Repeatable; by default, on any wall.",
    )
    @click.option(
        "--sensor-box",
        "boxes",
        multiple=True,
        metavar="X,Y[,Z],X,Y[,Z]",
        help="Or in the stream, between two corners. Repeatable.",
    )
    @click.option(
        "--sensor-keep-out",
        "keep_out",
        multiple=True,
        metavar="X,Y[,Z],X,Y[,Z]",
        help="A box where none may go, such as a thin trailing edge. Repeatable.",
    )
    @click.option(
        "--sensor-spacing",
        "spacing",
        type=float,
        metavar="DISTANCE",
        help="The least distance from a chosen place to any other sensor.",
    )
    @wraps(command)
    def gathered(**arguments: Any) -> None:
        from flowtell.commands.sensors import SensorRequest

        names = ("table", "count", "quantities", "boundaries", "boxes", "keep_out", "spacing")
        request = SensorRequest(**{name: arguments.pop(name) for name in names})
        command(sensors=request, **arguments)

    return gathered
