"""`flowtell inspect`: one case as flowtell understands it, before any training."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np

from flowtell.base.terminal import say, show_table
from flowtell.commands.description import describe, describe_balance
from flowtell.commands.outputs import lies_in, require_outside
from flowtell.execution.atomic import replacing
from flowtell.execution.processes import run_apart
from flowtell.features.cells.patches import patch_regions
from flowtell.features.clustered import ReferenceClusters
from flowtell.features.preparation import prepare
from flowtell.features.settings import FeatureSettings
from flowtell.flow.fields import Role
from flowtell.flow.flow import Flow
from flowtell.flow.terms import cell_imbalance, equation, scalar_terms, term_values
from flowtell.io.discovery import enclosing_case
from flowtell.io.export import write_vtu
from flowtell.io.formats import stem_of
from flowtell.io.options import ReadOptions
from flowtell.io.reading import read
from flowtell.reporting.drawing.scene import Scene
from flowtell.reporting.drawing.sheet import png
from flowtell.reporting.flow_figures import cluster_balance, cluster_figures, field_figures


def inspect_case(case: Path, out: Path | None, options: ReadOptions) -> None:
    """Print what was read and how it balances; write pictures and a file for ParaView."""
    if out is not None:
        require_outside(out, [case])
    given, roles = run_apart(partial(_read, case, options), case)
    describe(given, roles)
    prepared = prepare(given)
    flow = prepared.flow
    describe_balance(flow)

    clusters = ReferenceClusters.fit(prepared, FeatureSettings())
    labels = clusters.on_reference(prepared, ())["cluster"].labels
    say("\nClusters", "bold")
    balance = cluster_balance(flow, labels)
    show_table(balance[["name", "cells", "balance"]])

    out = out or _default_folder(case)
    scene = Scene(given)
    pictures = {
        "flow.png": field_figures(scene),
        "clusters.png": cluster_figures(scene, labels, balance),
    }
    for name, figures in pictures.items():
        with replacing(out / name) as scratch:
            scratch.write_bytes(png(figures))
    arrays: dict[str, np.ndarray] = {"cluster": labels, **scalar_terms(flow)}
    if names := equation(flow):
        terms = term_values(flow)
        arrays |= dict(zip(names, np.hsplit(terms, len(names)), strict=True))
        arrays["imbalance"] = cell_imbalance(flow, terms)
        arrays["patch"] = patch_regions(flow)["patches"].labels
    write_vtu(given, arrays, out / "inspection.vtu")
    say(f"\nWrote {', '.join(pictures)} and, for ParaView, inspection.vtu in {out}")


def _read(case: Path, options: ReadOptions) -> tuple[Flow, dict[str, Role]]:
    """The flow, free of its files, and the role of every field in them."""
    flow = read(case, **dict(options))
    return flow.loaded(), {name: flow.role(name) for name in flow.fields}


def _default_folder(case: Path) -> Path:
    """Here, unless here is inside the run."""
    path = case.resolve()
    run = path if path.is_dir() else enclosing_case(path) or path.parent
    out = Path("inspection", run.name if path.is_dir() else f"{run.name}-{stem_of(path)}")
    return Path(tempfile.mkdtemp(prefix="inspection-")) if lies_in(out, run) else out
