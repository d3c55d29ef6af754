"""The `flowtell` command. Each subcommand imports its work only when it runs."""

from pathlib import Path
from typing import Any

import click

from flowtell.base.errors import InputError
from flowtell.base.garbage import collect_seldom, skip_last_collection
from flowtell.commands.options import pairs, reading_options, sensor_options

# Kedro adds the commands of a group of this name to its own, and flowtell has none for it.
cli = click.Group()

_PATH = click.Path(path_type=Path)
_FILE = click.Path(path_type=Path, dir_okay=False)
_FOLDER = click.Path(path_type=Path, file_okay=False)
_CASE_COLUMN = click.option(
    "--case-column", metavar="COLUMN", help="The table's column of case names, if several fit."
)
_SHEET = click.option("--sheet", metavar="NAME", help="The workbook's sheet, if several fit.")
_SHARED = click.option(
    "--condition",
    "shared",
    multiple=True,
    metavar="NAME=VALUE",
    callback=pairs,
    help="An operating condition of all these cases. Repeatable.",
)
_READINGS = "For a model of sensors: a table with a row per measurement, and a column per sensor."


class _Refusing(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (InputError, OSError) as error:
            raise click.ClickException(str(error)) from None


@click.group(cls=_Refusing, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="flowtell")
def main() -> None:
    """Infer from CFD results what no solver computes.

    \b
      flowtell new mystudy --cases 'runs/*' --labels labels.csv
      cd mystudy && kedro run
      flowtell predict data/06_models/mystudy/auto new_case
    """
    collect_seldom()


@main.command(short_help="Look at one case before any training.")
@click.argument("case", type=_PATH)
@click.option("--out", type=_FOLDER, metavar="DIR", help="By default, ./inspection/CASE.")
@reading_options
def inspect(**arguments: Any) -> None:
    """Show how one case is understood, how well its terms balance, and its clusters."""
    from flowtell.commands.inspect import inspect_case

    inspect_case(**arguments)


@main.command(
    short_help="Set up a study of your cases.", context_settings={"allow_extra_args": True}
)
@click.argument("folder", type=_PATH, metavar="DIR")
@click.option("--cases", metavar="'GLOB'", help="The runs or files, in quotes: 'runs/*'.")
@click.option("--labels", type=_FILE, metavar="FILE", help="A CSV or xlsx table, a row per case.")
@_CASE_COLUMN
@_SHEET
@click.option(
    "--label-pattern",
    metavar="'PATTERN'",
    help="Or labels in the names: 'naca{camber:1}{position:1}{thickness}'.",
)
@click.option(
    "--target",
    "targets",
    multiple=True,
    metavar="NAME[:KIND]",
    help="A column to predict, as a class, code or real. Repeatable; by default, all that can be.",
)
@click.option("--group", metavar="COLUMN", help="Cases that share it stay on one side of a fold.")
@click.option(
    "--find-groups/--no-find-groups",
    default=True,
    help="Whether cases of one geometry or patient stay on one side too. By default, they do.",
)
@click.option(
    "--condition",
    "conditions",
    multiple=True,
    metavar="COLUMN",
    help="A known operating condition, given to the model. Repeatable.",
)
@click.option(
    "--speed",
    metavar="COLUMN|VALUE",
    help="Makes the terms dimensionless; by default, a condition `speed`.",
)
@click.option(
    "--length",
    metavar="COLUMN|VALUE",
    help="Likewise: a condition `length`, or else from the geometry.",
)
@click.option("--landmarks", type=_FILE, metavar="FILE", help="A table: case, landmark, x, y, z.")
@click.option(
    "--reference",
    "references",
    multiple=True,
    metavar="CASE",
    help="The case that regions are laid on; by default, an average one.",
)
@click.option(
    "--extra-field",
    "extra_fields",
    multiple=True,
    metavar="NAME|none",
    help="A field to use beside the flow's, such as T. Repeatable; by default, all physical ones.",
)
@sensor_options
@click.option(
    "--check-balance/--no-check-balance",
    default=True,
    help="Whether to stop if the momentum terms do not balance at all. By default, it does.",
)
@click.option("--skip-bad-cases", is_flag=True, help="Go on without the cases that cannot be used.")
@reading_options
def new(folder: Path, **arguments: Any) -> None:
    """Make a Kedro project for your cases or, without --cases, for the paper's studies."""
    if extra := click.get_current_context().args:
        raise click.UsageError(
            f"{extra[0]} belongs to no option. If the shell expanded a pattern, put it in "
            "quotes: --cases 'runs/*'. Repeat an option for each of its values."
        )
    from flowtell.commands.defaults import Request
    from flowtell.commands.new import new_project

    new_project(folder, Request(**arguments))


@main.command(short_help="Apply a saved model to solver files or readings.")
@click.argument("model", type=_PATH)
@click.argument("cases", type=_PATH, nargs=-1, metavar="[CASE]...")
@click.option("--readings", type=_FILE, metavar="FILE", help=_READINGS)
@click.option("--out", type=_FILE, metavar="FILE.csv", help="Also write the answers here.")
@_SHARED
@click.option("--conditions", type=_FILE, metavar="FILE", help="Or a table, a row per case.")
@_CASE_COLUMN
@_SHEET
@click.option("--landmarks", type=_FILE, metavar="FILE", help="A table: case, landmark, x, y, z.")
@click.option(
    "--report",
    type=_FILE,
    metavar="FILE.html",
    help="Draw why each case got its answers, and write the same for ParaView.",
)
@click.option(
    "--trust",
    "trusted",
    multiple=True,
    metavar="IMPORT.PATH",
    help="Code of your own that the model may run. Repeatable.",
)
@reading_options
def predict(readings: Path | None, **arguments: Any) -> None:
    """Apply a saved model to solver files, or to --readings.

    A study's folder of models means its `auto` model or, with --readings, its `sensors` model.
    """
    if readings:
        from flowtell.commands.readings import predict_readings

        own = {name: arguments.pop(name) for name in ("model", "out", "shared", "sheet")}
        if any(dict(arguments.pop("options")).values()) or any(arguments.values()):
            raise click.UsageError(
                "--readings takes no CASE, and only --out, --condition, --sheet."
            )
        predict_readings(readings=readings, **own)
        skip_last_collection()
    elif arguments["cases"]:
        from flowtell.commands.predict import predict_cases

        predict_cases(**arguments)
    else:
        raise click.UsageError("Missing argument CASE. For a model of sensors, give --readings.")


@main.command(short_help="Fit a model of sensors to real measurements.")
@click.argument("model", type=_PATH)
@click.option("--readings", type=_FILE, required=True, metavar="FILE", help=_READINGS)
@click.option("--out", type=_FOLDER, required=True, metavar="DIR", help="The new model's folder.")
@_SHARED
@_SHEET
def calibrate(**arguments: Any) -> None:
    """Copy a model of sensors, with intervals and a flag that suit real measurements.

    The table also has a column for each target, with the true answers.
    """
    from flowtell.commands.readings import calibrate_model

    calibrate_model(**arguments)
