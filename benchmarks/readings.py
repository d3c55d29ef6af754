"""How fast a model of sensors answers: `python -m benchmarks.readings MODEL READINGS.csv`."""

import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.timing import timed
from flowtell.study.stored.files import model_file
from flowtell.study.stored.readings import answers_for, load_sensors, readings_for

ROWS = 10_000


def processor_seconds(*command):
    """The least of three runs."""
    times = []
    for _ in range(4):
        times.append(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]))
        subprocess.run(command, check=True, capture_output=True)
    return np.diff(times).min()


def main(model, table):
    command = processor_seconds("flowtell", "predict", model, "--readings", table)
    peer = processor_seconds(sys.executable, "-c", "import pandas")
    print(f"The command: {command:.2f} s, of which importing pandas alone takes {peer:.2f} s")
    predictor, random = (
        load_sensors(model_file(Path(model), "sensors"))[1],
        np.random.default_rng(0),
    )
    rows = random.choice(readings_for(predictor, table).values, ROWS)
    whole = pd.DataFrame(rows, columns=predictor.names)
    with tempfile.TemporaryDirectory() as folder:
        whole.to_csv(file := Path(folder, "readings.csv"), index=False, float_format="%.5g")
        for name, source in {
            "a DataFrame": whole,
            "a CSV file": file,
            "one sensor stuck at -9999": whole.assign(**{whole.columns[0]: -9999}),
            "3% blank, at random": whole.mask(random.random(rows.shape) < 0.03),
        }.items():
            seconds = timed(lambda s=source: answers_for(predictor, readings_for(predictor, s)))[0]
            print(f"{name}: {ROWS / seconds:,.0f} rows a second")


if __name__ == "__main__":
    main(*sys.argv[1:])
