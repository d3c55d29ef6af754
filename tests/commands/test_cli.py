import subprocess
import sys

import pytest

from flowtell.base.terminal import say


@pytest.mark.parametrize("command", [[], ["new"], ["inspect"], ["predict"]])
def test_help_imports_nothing_heavy(command):
    script = (
        "import sys, flowtell.cli; flowtell.cli.main(standalone_mode=False); print(*sys.modules)"
    )
    printed = subprocess.check_output([sys.executable, "-c", script, *command, "--help"], text=True)
    assert "Usage:" in printed
    assert not {"numpy", "pandas", "pydantic", "kedro", "rich"}.intersection(
        printed.split("\n")[-2].split()
    )


def test_printed_text_is_not_obeyed(capsys):
    say("[red]a[/b] :smile: \x1b[2J")
    assert capsys.readouterr().out == "[red]a[/b] :smile: ?[2J\n"
