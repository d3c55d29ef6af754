"""Making sure that a part of the pipeline, run alone, starts from current results."""

from collections.abc import Iterable

from kedro.io import CatalogProtocol
from kedro.pipeline import Pipeline

from flowtell.base.errors import InputError
from flowtell.execution.tasks import Tasks


def refresh(
    needed: Iterable[str], asked: Pipeline, whole: Pipeline, catalog: CatalogProtocol
) -> None:
    """Bring the `needed` datasets up to date, or refuse if that takes work that was not asked for.

    Nodes only list, tabulate or plan, so the earlier ones are simply called again. What is slow
    is in their `Tasks`, whose fingerprints must then be those of the stored results.
    """
    made = whole.all_outputs().intersection(needed)
    for node in whole.to_outputs(*made).nodes if made else ():
        for name, data in node.run({name: catalog.load(name) for name in node.inputs}).items():
            if not isinstance(data, Tasks) or node in asked.nodes:
                catalog.save(name, data)
            elif not (catalog.exists(name) and data.gave(catalog.load(name))):
                raise InputError(
                    f"This part of the pipeline needs {name}, which is "
                    f"{'out of date' if catalog.exists(name) else 'not yet made'}. With the same "
                    f"--env and --params, do a whole `kedro run`, or first:\n"
                    f"  kedro run --pipelines {min(node.tags)} --namespaces {name.split('.')[0]}"
                )
