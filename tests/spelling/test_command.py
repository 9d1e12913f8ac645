import json
import os
import subprocess
import sys

import pytest
import transformers
from typer.testing import CliRunner

from extra_tokenizers.cli import app
from tests.support.command import refusal, run

WRONG, RIGHT = (
    "今天天汽很好\n\n [red]\x1b[2J\n我很高心\n",
    "今天天气很好\n\n [red]\x1b[2J\n我很高兴\n",
)


@pytest.fixture
def correct(folders):
    return ["correct", "--model", str(folders / "bert")]


@pytest.mark.parametrize(
    "saved", [WRONG, WRONG[:-1], "\ufeff" + WRONG.replace("\n", "\r\n"), WRONG.replace("\n", "\r")]
)
def test_a_file_or_standard_input(correct, tmp_path, saved):
    (tmp_path / "text").write_bytes(saved.encode())
    piped = CliRunner().invoke(app, correct, saved.encode())
    assert run(*correct, tmp_path / "text").stdout_bytes == piped.stdout_bytes == RIGHT.encode()


def test_a_log_gets_no_progress_bars(correct):
    transformers.logging.enable_progress_bar()
    # Older releases of rich print an empty line to standard error for a bar that is off.
    assert CliRunner().invoke(app, correct, WRONG).output in (RIGHT, RIGHT + "\n")


def test_json_and_keep(correct, tmp_path):
    (tmp_path / "text").write_bytes(WRONG.encode())
    printed = run(*correct, tmp_path / "text", "--json", "--keep", "猫，高心").stdout
    assert [
        [edit["new"] for edit in json.loads(line)["edits"]] for line in printed.splitlines()
    ] == [
        ["气"],
        *[[]] * 3,
    ]


@pytest.mark.parametrize("encoding", ["gbk", "utf-16"])
def test_another_encoding_is_named(correct, tmp_path, encoding):
    (tmp_path / "text").write_bytes(WRONG.encode(encoding))
    assert "text is not UTF-8" in refusal(run(*correct, tmp_path / "text"))


@pytest.mark.slow
def test_a_terminal_gets_each_line_at_once_with_marks_and_a_bar(correct):
    screen, terminal = pytest.importorskip("pty").openpty()
    command = [sys.executable, "-c", "from extra_tokenizers.cli import app; app()", *correct]
    environment = os.environ | {"TERM": "xterm", "PYTHONUTF8": "1"}
    options = {"stdout": terminal, "stderr": terminal, "env": environment}
    with subprocess.Popen(command, stdin=subprocess.PIPE, **options) as process:
        os.close(terminal)
        process.stdin.write("\x1b[9J\n我很高心\n".encode())
        process.stdin.flush()
        shown = b""
        while "兴".encode() not in shown:
            shown += os.read(screen, 4096)
    os.close(screen)
    assert process.returncode == 0
    assert b"Correcting" in shown
    assert b"\x1b[9J" not in shown
    assert "我很高\x1b[1;7" in shown.decode(errors="replace")
