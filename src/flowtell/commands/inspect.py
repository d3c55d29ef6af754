"""`flowtell inspect`: one case as flowtell understands it, before any training."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from flowtell.base.terminal import say, show_table
from flowtell.clustering.settings import ClusteringSettings
from flowtell.commands.outputs import lies_in, require_outside
from flowtell.execution.atomic import replacing
from flowtell.features.clustered import ReferenceClusters
from flowtell.features.patches import patch_regions
from flowtell.features.preparation import prepare
from flowtell.flow.flow import Flow
from flowtell.flow.imbalance import likely_causes
from flowtell.flow.terms import cell_imbalance, equation, momentum_residual, term_values
from flowtell.io.discovery import enclosing_case
from flowtell.io.export import write_vtu
from flowtell.io.formats import stem_of
from flowtell.io.options import ReadOptions
from flowtell.io.reading import read
from flowtell.reporting.flow_figures import cluster_balance, clusters_figure, flow_figure

# If the case is in SI units; flowtell only needs them to be consistent.
_UNITS = {"U": "m/s", "p": "m2/s2", "nut": "m2/s", "k": "m2/s2"}


def inspect_case(case: Path, out: Path | None, options: ReadOptions) -> None:
    """Print what was read and how it balances; write pictures and a file for ParaView."""
    if out is not None:
        require_outside(out, [case])
    given = read(case, **dict(options))
    _describe(given)
    sample = prepare(given)
    flow, terms = sample.flow, term_values(sample.flow)
    residual = momentum_residual(flow, terms)
    say(f"\nMomentum residual: {residual:.2f} (0 balances, 1 does not)", "bold")
    for hint in likely_causes(flow):
        say(hint, "yellow")

    labels = ReferenceClusters.fit(sample, ClusteringSettings(), seed=0).labels
    say("\nClusters", "bold")
    show_table(cluster_balance(flow, labels)[["cells", "balance"]])

    out = out or _default_folder(case)
    pictures = {"flow.png": flow_figure(flow), "clusters.png": clusters_figure(flow, labels)}
    for name, picture in pictures.items():
        with replacing(out / name) as scratch:
            scratch.write_bytes(picture)
    vectors = terms.reshape(len(terms), -1, flow.dim).swapaxes(0, 1)
    arrays: dict[str, np.ndarray] = dict(zip(equation(flow.turbulence), vectors, strict=True))
    arrays |= {"imbalance": cell_imbalance(flow, terms), "cluster": labels}
    write_vtu(given, arrays | {"patch": patch_regions(flow).labels}, out / "inspection.vtu")
    say(f"\nWrote {', '.join(pictures)} and, for ParaView, inspection.vtu in {out}")


def _describe(flow: Flow) -> None:
    info, points = flow.info, flow.mesh.points
    say(flow.source, "bold")
    facts = ("format", "solver", "turbulence_model", "time", "converged")
    stated = {key.replace("_", " "): info[key] for key in facts if info.get(key) is not None}
    say("; ".join(f"{key}: {_plain(value)}" for key, value in stated.items()))
    spans = zip("xyz", points.min(axis=0), points.max(axis=0), strict=False)
    extent = ", ".join(f"{axis} {low:.4g} to {high:.4g}" for axis, low, high in spans)
    say(f"{flow.dim}D, {flow.mesh.n_cells:,} cells; {extent}")
    kind = "laminar" if flow.turbulence == "laminar" else flow.turbulence.upper()
    say(f"{kind}, nu = {flow.nu:.4g}\n")
    rows = {}
    for name, values in flow.fields.items():
        unit = _UNITS[name]
        sizes = np.linalg.norm(values, axis=1) if values.ndim > 1 else values
        rows[name] = {"min": f"{sizes.min():.4g}", "max": f"{sizes.max():.4g}", "in SI": unit}
        if "fields" in info:
            rows[name]["read from"] = info["fields"].get(name, "")
    show_table(pd.DataFrame.from_dict(rows, orient="index").rename_axis("field"))


def _plain(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return f"{value:g}" if isinstance(value, float) else str(value)


def _default_folder(case: Path) -> Path:
    """Here, unless here is inside the run."""
    path = case.resolve()
    run = path if path.is_dir() else enclosing_case(path) or path.parent
    out = Path("inspection", run.name if path.is_dir() else f"{run.name}-{stem_of(path)}")
    return Path(tempfile.mkdtemp(prefix="inspection-")) if lies_in(out, run) else out
