"""Draws the README's picture, after `make run`: python examples/picture.py docs/images/report.png

It is the opening of AirDEF's report, over the reason for one answer. Chromium takes the picture.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from kedro.framework.session import KedroSession
from kedro.framework.startup import bootstrap_project
from PIL import Image, ImageOps

import flowtell
from flowtell.flow.fields import magnitudes
from flowtell.project.closing import load_outcome
from flowtell.reporting.drawing.scene import Scene
from flowtell.reporting.drawing.view import usual_range
from flowtell.reporting.explanation import explain
from flowtell.reporting.flow_figures import field_figure, field_title
from flowtell.reporting.pages import environment

PAGE = """
{% extends "base.html.jinja" %}
{% from "parts.html.jinja" import answer, row %}
{% block body %}
<h2>What can be told from the flow? <small>kedro run</small></h2>
<p>Simulated airfoils with a bump or cavity on either side, or a cut trailing edge.</p>
{{ answer(outcome, outcome.answer) }}
<h2>Why this answer? <small>flowtell predict --report</small></h2>
<p>For this case, <b>{{ reason.target }}</b> = {{ reason.answer }}: a bump on the upper side.</p>
{{ row([flow, reason.figures[0]]) }}
{% endblock %}
"""
AUTO_ALONE = {"studies": {"airdef": {"experiments": ["auto"]}}}
FLAGS = (
    "headless disable-gpu disable-quic no-first-run disable-background-networking disable-sync "
    "disable-component-update hide-scrollbars force-device-scale-factor=1.5 window-size=1150,900"
)


def page() -> str:
    bootstrap_project(Path.cwd())
    with KedroSession.create(Path.cwd(), runtime_params=AUTO_ALONE) as session:
        context = session.load_context()
        outcome = load_outcome(context.project.studies["airdef"], context.catalog)
    model = flowtell.load_model(context.data / "06_models" / "airdef")
    name = outcome.truth.query("upper == 2 and lower == 0 and cut == 0").index[0]
    source = outcome.study.cases[name].source
    case = source.prepared(model.extractor.frame)
    features, answers = model.extractor(case), model.predict(source.path)
    scene = Scene(source.read())
    reasons, _ = explain(model, case, scene, features, answers)
    view, speed = scene.window(0.15), magnitudes(scene.flow.fields["U"])
    flow = field_figure(view, field_title(scene, "U"), "U", speed, usual_range(view.seen(speed)))
    return environment().from_string(PAGE).render(outcome=outcome, flow=flow, reason=reasons[0])


def main(out: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        (html := Path(folder, "page.html")).write_text(page(), "utf-8")
        flags = [*FLAGS.split(), f"user-data-dir={folder}", f"screenshot={out.absolute()}"]
        flags += ["no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
        command = ["chromium", *(f"--{flag}" for flag in flags), html.as_uri()]
        subprocess.run(command, check=True, capture_output=True)
    shot = Image.open(out).convert("RGB")
    ImageOps.expand(shot.crop(ImageOps.invert(shot).getbbox()), 24, "white").save(out)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
