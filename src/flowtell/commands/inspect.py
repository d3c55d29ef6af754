"""`flowtell inspect`: one case as flowtell understands it, before any training."""

import tempfile
from collections.abc import Callable
from functools import partial
from operator import call
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from flowtell.base.arrays import Ints
from flowtell.base.terminal import say, show_table
from flowtell.base.threads import in_threads
from flowtell.commands.description import describe, describe_balance
from flowtell.commands.outputs import lies_in, require_outside
from flowtell.execution.atomic import replacing
from flowtell.execution.processes import run_apart
from flowtell.features.cells.patches import patch_regions
from flowtell.features.clustered import ReferenceClusters
from flowtell.features.preparation import PreparedFlow, prepare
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

    scene = Scene(given)
    jobs: list[Callable[[], Any]] = [
        partial(_clusters, prepared),
        lambda: png(field_figures(scene)),
        partial(_term_arrays, flow),
    ]
    (labels, balance), fields, arrays = in_threads(call, jobs)
    say("\nClusters", "bold")
    show_table(balance[["name", "cells", "balance"]])

    out = out or _default_folder(case)
    pictures = {"flow.png": fields, "clusters.png": png(cluster_figures(scene, labels, balance))}
    for name, picture in pictures.items():
        with replacing(out / name) as scratch:
            scratch.write_bytes(picture)
    write_vtu(given, {"cluster": labels, **arrays}, out / "inspection.vtu")
    say(f"\nWrote {', '.join(pictures)} and, for ParaView, inspection.vtu in {out}")


def _clusters(case: PreparedFlow) -> tuple[Ints, pd.DataFrame]:
    clusters = ReferenceClusters.fit(case, FeatureSettings())
    labels = clusters.on_reference(case, ())["cluster"].labels
    return labels, cluster_balance(case.flow, labels)


def _term_arrays(flow: Flow) -> dict[str, np.ndarray]:
    """The terms, in single precision, and the patches."""
    arrays, patches = dict(scalar_terms(flow)), {}
    if names := equation(flow):
        terms = term_values(flow)
        arrays |= dict(zip(names, np.hsplit(terms, len(names)), strict=True))
        arrays["imbalance"] = cell_imbalance(flow, terms)
        patches["patch"] = patch_regions(flow)["patches"].labels
    return {name: values.astype(np.float32) for name, values in arrays.items()} | patches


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
