import shutil
from dataclasses import replace

import pytest

import flowtell
from flowtell.io.sample import save_sample
from tests import meshes
from tests.projects import airfoil_labels, change, make_project, reported, run, stamps, start


def test_bad_cases_are_listed_together_and_skipped_only_when_told_to(tmp_path):
    project = make_project(tmp_path, 12, experiments=["hc", "morph_hc"])
    empty, cut, solid, bodiless = (
        project / "runs" / f"{n}.flow" for n in airfoil_labels(5).index[1:]
    )
    empty.write_bytes(b"")
    cut.write_bytes(cut.read_bytes()[:5000])
    save_sample(meshes.smooth_flow(meshes.hexahedra()), solid)
    save_sample(meshes.smooth_flow(meshes.triangles()), bodiless)

    process = start(project)
    output = process.communicate()[0]
    refusal = output[output.index("Error: wings: 4 of its cases cannot be used") :]
    assert process.returncode == 1
    assert "Traceback" not in output
    assert all(str(path) in refusal for path in (empty, cut, solid, bodiless))
    assert len(stamps(project, "03_primary/wings/morph_averages/*.npz")) == 8
    assert not (project / "data/06_models").exists()
    assert "cannot be used" in (project / ".viz/kedro_pipeline_events.json").read_text()

    run(project, {"studies": {"wings": {"skip_bad_cases": True}}})
    page = (project / "data/08_reporting/wings/report.html").read_text()
    assert reported(project)[["n_samples", "n_left_out"]].to_numpy().tolist() == [[7, 4], [7, 4]]
    assert all(f"<b><bdi>{path.stem}</bdi></b>" in page for path in (empty, cut, solid, bodiless))


def test_one_flow_under_two_names_is_refused_before_clustering(tmp_path):
    project = make_project(tmp_path, 8, experiments=["prop_cr_fc"])
    first, second = sorted(airfoil_labels(3).index[1:])
    shutil.copy(project / "runs" / f"{first}.flow", project / "runs" / f"{second}.flow")
    with pytest.raises(flowtell.InputError, match=f"{first} = {second}"):
        run(project)
    assert not stamps(project, "03_primary/wings/cluster_averages/*")


def test_a_misspelt_setting_ends_the_command_without_a_traceback(tmp_path):
    process = start(make_project(tmp_path), "--params", "studies.wings.model.patiense=3")
    output = process.communicate()[0]
    assert (process.returncode, "Traceback" in output) == (1, False)
    assert "studies.wings.model.patiense: there is no such setting" in output


def test_a_study_whose_solver_gives_its_answer_away_is_called_confounded(tmp_path):
    project, labels = make_project(tmp_path, 25), airfoil_labels(25)
    labels["batch"] = ["old", "new"] * 12 + ["old"]
    labels.to_csv(project / "labels.csv")
    for name, batch in labels["batch"].items():
        flow = flowtell.read(project / "runs" / f"{name}.flow")
        save_sample(replace(flow, info={"solver": batch}), project / "runs" / f"{name}.flow")
    change(project, targets={"batch": "class"})
    run(project)
    assert reported(project)["metadata_accuracy"].item() == 1
    assert (
        "This study is confounded" in (project / "data/08_reporting/wings/report.html").read_text()
    )
