"""`python -m benchmarks.case CASE REFERENCE`: a real solver's case, such as OpenFOAM's motorBike.

The reference is another case of its kind, or the same one saved at another time.
"""

import contextlib
import io
import tempfile
from pathlib import Path

import click
import numpy as np

from benchmarks.__main__ import print_table
from benchmarks.chain import Chain, beside_peers
from benchmarks.timing import on_all_cores, timed
from flowtell.commands.inspect import inspect_case
from flowtell.features.settings import FeatureSettings
from flowtell.io.options import ReadOptions
from flowtell.io.reading import read
from flowtell.study.source import Source

CLUSTERS = ["prop_cr_fc"]


@click.command()
@click.argument("paths", nargs=2, type=click.Path(exists=True), metavar="CASE REFERENCE")
@click.option("--peers", is_flag=True, help="Add the usual tools. It needs U, p and nut.")
@click.option("--cores", is_flag=True, help="Add one core beside all, on an idle machine.")
def main(paths, peers, cores):
    case, reference = (Source(path, ReadOptions()) for path in paths)
    chain = Chain(reference, CLUSTERS, FeatureSettings())
    works = (lambda: read(case.path).loaded(), lambda: case.prepared(chain.extractor.frame))
    works += (lambda: chain.features(case),)
    # In turn, so that a change in the machine's load reaches all three.
    reading, terms, features = np.min([[timed(own)[0] for own in works] for _ in range(5)], axis=0)
    print(
        f"Reading {reading:.2f} s; file to terms {terms:.2f} s; file "
        f"to cluster features {features:.2f} s, or {features / terms:.2f} times as long."
    )
    if peers:
        name = Path(case.path).name
        print_table(beside_peers("File to cluster features", name, reference, case, CLUSTERS))
    if cores:
        print("File to cluster features:", on_all_cores(lambda: chain.features(case)))
        print("The reference:", on_all_cores(lambda: Chain(reference, CLUSTERS, FeatureSettings())))
        print("inspect:", on_all_cores(lambda: _inspect(Path(case.path)), repeats=2))


def _inspect(case):
    with tempfile.TemporaryDirectory() as out, contextlib.redirect_stdout(io.StringIO()):
        inspect_case(case, Path(out), ReadOptions())


if __name__ == "__main__":
    main()
