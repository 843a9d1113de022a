import io
import os
import sys
from subprocess import CompletedProcess

import pytest

from transformer.cli import main


@pytest.fixture
def command(monkeypatch, capsys):
    """Run `transformer ...` in this process, which is much quicker than starting one. A traceback fails the test."""

    def run(*arguments, stdin=b""):
        monkeypatch.setattr(sys, "argv", ["transformer", *map(str, arguments)])
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        monkeypatch.setattr(os, "environ", dict(os.environ))
        with pytest.raises(SystemExit) as ending:
            main()
        code, (stdout, stderr) = ending.value.code, capsys.readouterr()
        if isinstance(code, str):  # as the interpreter treats a message
            code, stderr = 1, stderr + code + "\n"
        return CompletedProcess(arguments, code, stdout, stderr)

    return run
