import logging
import signal
import sys
from types import SimpleNamespace

import pytest

from discotune.harness.cli import main


@pytest.fixture
def cli(capsys, monkeypatch, tmp_path):
    """Call the command in this process, from an empty folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(signal, "signal", lambda *_: signal.SIG_DFL)
    log = logging.getLogger("discotune")
    for name in ("handlers", "level", "propagate"):
        monkeypatch.setattr(log, name, getattr(log, name))

    def call(*arguments):
        monkeypatch.setattr(sys, "argv", ["discotune", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        out, err = capsys.readouterr()
        return SimpleNamespace(code=stop.value.code, out=out, err=err)

    return call
