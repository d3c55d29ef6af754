from flowtell.execution import storage
from flowtell.execution.tasks import Tasks
from tests.projects import make_project, run


def test_autos_score_and_model_come_before_another_experiment_trains(tmp_path, monkeypatch, capsys):
    project, ready = make_project(tmp_path, 9, experiments=["auto", "another"]), {}
    (project / "conf/base/parameters_own.yml").write_text(
        "experiments: {another: {regions: expert, quantities: hand_crafted, model: auto}}"
    )

    def watched(tasks, folder, run=Tasks.run):
        ready[tasks.title] = (project / "data/06_models/wings/auto/model.npz").exists()
        return run(tasks, folder)

    monkeypatch.setattr(Tasks, "run", watched)
    outputs = ["wings.auto.evaluation", "wings.auto.model", "wings.another.evaluation"]
    run(project, to_outputs=outputs)
    assert ready["wings: training another"]
    scores = storage.load(project / "data/07_model_output/wings/auto/evaluation.npz")["scores"]
    assert f"auto gets camber right in {scores['camber.accuracy']:.1%}" in capsys.readouterr().out

    run(project, to_outputs=outputs)
    assert "auto gets" not in capsys.readouterr().out
