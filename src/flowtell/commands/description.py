"""A flow in words and tables: its fields, its boundaries, its physics and its balance."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from flowtell.base.errors import listed
from flowtell.base.terminal import say, show_table
from flowtell.flow.fields import Role, magnitudes, rank, unit_name
from flowtell.flow.flow import Flow
from flowtell.flow.imbalance import likely_causes
from flowtell.flow.terms import equation, is_checkable, momentum_residual, term_values

_MOST_BOUNDARIES = 20
_UNUSED = {
    "derived": "Derived from the flow",
    "geometry": "Of the geometry or mesh",
    "solver": "Of the solver",
}


def describe(flow: Flow, roles: Mapping[str, Role]) -> None:
    """Print what was read. `roles` has every field of the file, loaded or not."""
    info, points = flow.info, flow.mesh.points
    say(flow.source, "bold")
    facts = ("format", "solver", "turbulence_model", "converged", "units")
    stated = {key.replace("_", " "): info[key] for key in facts if info.get(key) is not None}
    say("; ".join(f"{key}: {_plain(value)}" for key, value in stated.items()))
    if time := _time(flow):
        say(time)
    spans = zip("xyz", points.min(axis=0), points.max(axis=0), strict=False)
    extent = ", ".join(f"{axis} {low:.4g} to {high:.4g}" for axis, low, high in spans)
    say(f"{flow.dim}D, {flow.mesh.n_cells:,} cells; {extent}")
    kind = "laminar" if flow.turbulence == "laminar" else flow.turbulence.upper()
    say(f"{kind}, " + ("nu unknown" if flow.nu is None else f"nu = {flow.nu:.4g}"))
    for line in _physics(flow):
        say(line)

    say("")
    show_table(_fields(flow, [name for name in flow.fields if roles[name] not in _UNUSED]))
    for role, words in _UNUSED.items():
        if names := [name for name in roles if roles[name] == role]:
            say(f"{words}, so not used unless a study names them: {listed(names)}")
    if flow.boundaries:
        say("")
        show_table(_boundaries(flow))
    if len(flow.boundaries) > _MOST_BOUNDARIES:
        say(f"and {len(flow.boundaries) - _MOST_BOUNDARIES:,} more boundaries")


def describe_balance(flow: Flow) -> None:
    """Print the equation's terms, and how well they balance or why that cannot be told."""
    if not (terms := equation(flow)):
        return
    say(f"\nTerms: {', '.join(terms)}")
    if is_checkable(flow):
        residual = momentum_residual(flow, term_values(flow))
        say(f"Momentum residual: {residual:.2f} (0 balances, 1 does not)", "bold")
    elif "other_forces" in terms:
        say("The balance is not checked: other_forces is what the rest leave over.", "yellow")
    if "p" not in flow.fields:
        say("With no pressure, the balance is not checked. --fields p=ARRAY names one.", "yellow")
    if flow.nu is None:
        say("With no viscosity, the balance is not checked. --nu gives one.", "yellow")
    for hint in likely_causes(flow):
        say(hint, "yellow")


def _time(flow: Flow) -> str:
    info = flow.info
    at = "" if info.get("time") is None else f" at time {_plain(info['time'])}"
    if len(times := info.get("times", [])) == 1:
        return f"An unsteady run that has become steady{at}"
    if times:
        drift = (
            "" if info.get("settled") else ". The flow was still changing: it has no true mean yet"
        )
        return f"The mean of {len(times)} saved times, from {times[0]:g} to {times[-1]:g}{drift}"
    words = {
        "mean": "The solver's own time mean",
        "snapshot": "One snapshot of an unsteady flow",
        "steady": "A steady solution",
    }
    return words.get(info.get("time_kind", ""), "The solution" if at else "") + at


def _physics(flow: Flow) -> Iterator[str]:
    physics = flow.physics
    if physics.extent != "volume":
        shape = "A slice of a 3D flow" if physics.extent == "slice" else "A surface"
        yield f"{shape}: it has fields, but no terms"
    if physics.variable:
        words = {"rho": "density", "nu": "viscosity"}
        yield f"Variable {' and '.join(words[name] for name in physics.variable)}"
    if axis := physics.axis:
        yield f"Axisymmetric about {_vector(axis.direction[:2])} through {_vector(axis.origin[:2])}"
    if gravity := physics.gravity:
        model = f", on Boussinesq's density from {gravity.temperature}" * bool(gravity.temperature)
        yield f"Gravity {_vector(gravity.acceleration[: flow.dim])}{model}"
    for frame in physics.frames:
        place = _vector(frame.origin[: flow.dim]) + (f", in {frame.zone}" if frame.zone else "")
        yield f"A frame turning at {_vector(frame.omega)} rad/s about {place}"
    for force in physics.driving_forces:
        zone = f", in {force.zone}" if force.zone else ""
        yield f"A driving force of {_vector(force.acceleration[: flow.dim])} per unit mass{zone}"
    if physics.other_forces:
        yield f"Other forces: {'; '.join(physics.other_forces)}"
    if scalars := [name for name in physics.diffusivities if name in flow.fields]:
        yield f"Advection and diffusion of {listed(scalars)}"


def _fields(flow: Flow, names: Sequence[str]) -> pd.DataFrame:
    rows = {}
    for name in names:
        sizes = magnitudes(flow.fields[name])
        rows[name] = {
            "rank": ("scalar", "vector", "tensor")[rank(flow.fields[name], flow.dim)],
            "min": f"{sizes.min():.4g}",
            "max": f"{sizes.max():.4g}",
            "in SI": unit_name(flow.kind(name).dimensions),
        }
        if "fields" in flow.info:
            rows[name]["read from"] = flow.info["fields"].get(name, "")
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("field")


def _boundaries(flow: Flow) -> pd.DataFrame:
    rows = {}
    for name, part in list(flow.boundaries.items())[:_MOST_BOUNDARIES]:
        named = flow.named_boundaries.get(name)
        outflow = np.einsum("n,nd,nd->", part.areas, part.normals, part.fields["U"])
        is_open = part.kind in ("inlet", "outlet")
        rows[name] = {
            "kind": part.kind + ("" if named and named.kind else " (inferred)"),
            "faces": f"{len(part.faces):,}",
            "area" if flow.dim == 3 else "length": f"{part.areas.sum():.4g}",
            "mean velocity out": f"{outflow / part.areas.sum():.4g}" if is_open else "",
        }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("boundary")


def _vector(components: Sequence[float]) -> str:
    return f"({', '.join(f'{round(x, 10) + 0.0:.4g}' for x in components)})"


def _plain(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return f"{value:g}" if isinstance(value, float) else str(value)
