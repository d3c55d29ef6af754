from functools import partial

from flowtell.base.plugins import Plugin
from flowtell.execution import user_code
from flowtell.execution.executor import ExecutionSettings, run_all

PLUGIN = "from my_words import WORD\ndef write(path):\n    path.write_text(WORD)\n"


def test_a_change_in_a_plugins_import_changes_its_version_and_reaches_the_workers(
    tmp_path, monkeypatch
):
    (src := tmp_path / "src").mkdir()
    (src / "my_writer.py").write_text(PLUGIN)
    monkeypatch.syspath_prepend(src)
    monkeypatch.setattr(user_code, "in_use", {})
    plugin, versions = Plugin(type="my_writer.write"), set()
    for word in ("old", "newer"):
        (src / "my_words.py").write_text(f"WORD = {word!r}")
        versions.add(user_code.plugin_version(plugin))
        pieces = {name: partial(plugin, tmp_path / name) for name in "abcd"}
        assert run_all(pieces, ExecutionSettings(), "") == {}
        assert {(tmp_path / name).read_text() for name in pieces} == {word}
    assert len(versions) == 2
