"""NACA 0012 on each mesh preset, beside NASA's result: `python -m benchmarks.validation`."""

import resource
import tempfile
from pathlib import Path

import click

from flowtell.base.errors import InputError
from flowtell.io.sample import save_sample
from flowtell.simulation.airfoil.presets import PRESETS
from flowtell.simulation.airfoil.settings import Freestream
from flowtell.simulation.airfoil.shapes import REFERENCE
from flowtell.simulation.airfoil.solver import refinements

# NASA's Turbulence Modeling Resource: Spalart-Allmaras, Reynolds number 6e6, 10 degrees.
NASA = {"cl": 1.0909, "cd": 0.01231}
FREESTREAM = Freestream(speed=30.0, incidence=10.0, nu=5e-6)
PAPER_LIMITS = {"cl": 0.03, "cd": 0.15}


@click.command(help=__doc__)
@click.option("--up-to", type=click.Choice(list(PRESETS)), default="paper", show_default=True)
@click.option("--keep", type=click.Path(path_type=Path), help="A new folder for the solved cases.")
def main(up_to, keep):
    if keep and keep.exists():
        raise click.ClickException(f"{keep} already exists. Name a new folder.")
    try:
        with tempfile.TemporaryDirectory() as scratch:
            errors = print_table(up_to, keep or Path(scratch))
    except InputError as error:
        raise click.ClickException(str(error)) from None
    if up_to == "paper" and any(abs(errors[name]) > PAPER_LIMITS[name] for name in NASA):
        raise click.ClickException(f"The paper preset's errors are not within {PAPER_LIMITS}.")


def print_table(up_to, folder):
    """Print a row for each preset, and return the last one's relative errors."""
    click.echo("| Preset | Cells | Cl | Cd | Iterations | Converged | Solver time so far |")
    click.echo("|---" * 7 + "|")
    for preset, flow in refinements(REFERENCE, FREESTREAM, folder):
        save_sample(flow, folder / f"{preset}.flow")
        info, usage = flow.info, resource.getrusage(resource.RUSAGE_CHILDREN)
        errors = {name: info[name] / value - 1 for name, value in NASA.items()}
        click.echo(
            f"| `{preset}` | {flow.mesh.n_cells:,} | {info['cl']:.4f} ({errors['cl']:+.1%}) "
            f"| {info['cd']:.5f} ({errors['cd']:+.1%}) | {info['iterations']} "
            f"| {'yes' if info['converged'] else 'no'} | {usage.ru_utime + usage.ru_stime:.0f} s |"
        )
        if preset == up_to:
            break
    return errors


if __name__ == "__main__":
    main()
