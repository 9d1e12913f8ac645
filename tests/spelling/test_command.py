import io
import json
import os
import re
import signal
import subprocess
import sys
from contextlib import nullcontext

import pytest
import transformers
import typer
from typer.testing import CliRunner

from extra_tokenizers.cli.lines import correct_lines
from extra_tokenizers.cli.main import app
from tests.support.command import refusal, run
from tests.support.process import full_disk

WRONG, RIGHT = (
    "今天天汽很好\n\n [red]\x1b[2J\n我很高心\n",
    "今天天气很好\n\n [red]\x1b[2J\n我很高兴\n",
)


@pytest.fixture
def correct(folders):
    return ["correct", "--model", str(folders / "bert")]


SAVED = {
    "clean": lambda text: text,
    "no final newline": lambda text: text[:-1],
    "a byte-order mark and CRLF": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "mixed": lambda text: text.replace("\n\n", "\r\r\n").replace(" [", "\x0c\x85\u2028\0["),
}


@pytest.fixture
def file(tmp_path):
    (path := tmp_path / "text").write_bytes(WRONG.encode())
    return path


@pytest.mark.parametrize("form", SAVED)
def test_only_the_edits_change_any_bytes(correct, file, form):
    wrong, right = (SAVED[form](text).encode() for text in (WRONG, RIGHT))
    file.write_bytes(wrong)
    piped = CliRunner().invoke(app, correct, wrong)
    assert run(*correct, file).stdout_bytes == piped.stdout_bytes == right
    checked = run(*correct, "--check", file)
    assert (checked.exit_code, file.read_bytes()) == (1, wrong)
    pattern = rf"{re.escape(str(file))}:(\d+):(\d+): (.) -> (.) \([01]\.\d\d\)\n"
    assert re.findall(pattern, checked.stdout) == [("1", "4", "汽", "气"), ("4", "4", "心", "兴")]
    replaced = run(*correct, "--in-place", file)
    assert (replaced.exit_code, replaced.stdout, file.read_bytes()) == (0, checked.stdout, right)
    assert (run(*correct, "--check", file).exit_code, [*file.parent.iterdir()]) == (0, [file])


@pytest.mark.parametrize(
    ("encoding", "start", "wrong", "right"),
    [
        ("gbk", b"", "我很高心", "我很高兴"),
        ("gb18030", b"\x84\x31\x95\x33", "我很高心", "我很高兴"),
        ("utf-8-sig", b"", "我很高心", "我很高兴"),
        ("big5", b"\xa2\xcc ", "他在銀航", None),  # Python writes this character otherwise.
        ("big5", b"", "我很高心", "我很高心"),  # Big5 has no 兴.
    ],
)
def test_other_encodings(correct, file, encoding, start, wrong, right):
    options, codec = ["--encoding", encoding], encoding.removesuffix("-sig")
    if right is None:
        (words := file.with_name("words")).write_bytes("在銀行".encode())
        options, right = [*options, "--words", words], "他在銀行"
    file.write_bytes(start + wrong.encode(codec))
    assert run(*correct, *options, file).stdout_bytes == start + right.encode(codec)
    assert run(*correct, *options, "--in-place", file).exit_code == 0
    assert file.read_bytes() == start + right.encode(codec)


def test_a_report_is_utf8_in_any_locale_and_escapes_the_path(correct, file):
    file = file.rename(file.with_name("a\x1b[2J"))
    printed = CliRunner(charset="ascii").invoke(app, [*correct, "--check", str(file)]).stdout_bytes
    assert "a\\x1b[2J:1:4: 汽 -> 气".encode() in printed


def test_a_fence_reaches_across_batches(correct, file):
    code = "```\r\n" + "我很高心\r\n" * 300 + "```\r\n"
    file.write_bytes(f"{code}我很高心".encode())
    piped = CliRunner().invoke(app, correct, file.read_bytes())
    assert run(*correct, file).stdout_bytes == piped.stdout_bytes == f"{code}我很高兴".encode()


def test_a_file_of_words(correct, file):
    (words := file.with_name("words")).write_bytes("\ufeff天汽\r\n\r\n 很高芯 \r\n".encode())
    assert run(*correct, file, "--words", words).stdout == WRONG.replace("高心", "高芯")
    words.write_bytes("天汽\t9".encode())
    assert "line 1: expected one word" in refusal(run(*correct, file, "--words", words))


def test_dtype(correct, file):
    results = [
        run(*correct, file, "--json", *more).stdout for more in ([], ["--dtype", "bfloat16"])
    ]
    exact, rounded = (json.loads(each.splitlines()[0]) for each in results)
    assert exact["text"] == rounded["text"]
    assert exact["edits"] != rounded["edits"]


def test_an_error_is_status_2_and_the_other_files_are_done(correct, file):
    for mode in ("--check", "--in-place"):
        result = run(*correct, mode, file.with_name("absent"), file.parent, file)
        assert (result.exit_code, result.stderr.count("Error: ")) == (2, 2)
        assert "心 -> 兴" in result.stdout
    assert file.read_bytes() == RIGHT.encode()
    for options in (
        ["--check", file, "--model", file.parent],
        ["--check", file, "--encoding", "utf-16"],
        ["--check", file, "--encoding", "rot13"],
        ["--check", "--in-place", file],
        ["--in-place"],
        [file, file],
        [file.with_name("absent")],
    ):
        assert run(*correct, *options).exit_code == 2


def test_in_place_keeps_the_mode_and_links_and_leaves_a_clean_file_alone(correct, file):
    file.chmod(0o751)
    (link := file.with_name("link")).symlink_to(file)
    run(*correct, "--in-place", link)
    before = file.stat()
    assert (link.is_symlink(), before.st_mode & 0o777) == (True, 0o751)
    assert file.read_bytes() == RIGHT.encode()
    run(*correct, "--in-place", file)
    assert (file.stat().st_ino, file.stat().st_mtime_ns) == (before.st_ino, before.st_mtime_ns)


@pytest.mark.parametrize("accident", ["a full disk", "SIGTERM", "another editor"])
def test_an_interrupted_run_loses_nothing(correct, file, monkeypatch, accident):
    expected = WRONG.encode() * (2 if accident == "another editor" else 1)
    if accident == "SIGTERM":
        monkeypatch.setattr(os, "fsync", lambda _: signal.raise_signal(signal.SIGTERM))
    elif accident == "another editor":
        monkeypatch.setattr(typer, "echo", lambda *_, **options: file.write_bytes(expected))
    with full_disk(10) if accident == "a full disk" else nullcontext():
        assert run(*correct, "--in-place", file).exit_code != 0
    assert (file.read_bytes(), [*file.parent.iterdir()]) == (expected, [file])


@pytest.mark.parametrize("mode", ["ab", "wb"])
@pytest.mark.parametrize("piped", [False, True])
def test_the_input_may_not_be_the_output(file, monkeypatch, capsys, mode, piped):
    with file.open(mode) as output, file.open("rb") as source, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", output)
        patch.setattr(sys, "stdin", source)
        assert app(["correct", "-" if piped else str(file)], standalone_mode=False) == 1
    assert "is also the output" in (error := capsys.readouterr().err)
    assert "--in-place" in error
    assert file.read_bytes() == (WRONG.encode() if mode == "ab" else b"")


def test_a_line_past_the_limit_is_refused_without_reading_it_whole():
    def lengths(file):
        lines = correct_lines(lambda texts: [{"edits": []}] * len(texts), file, "f", "utf-8")
        return [len(line.text) for line in lines]

    assert lengths(io.BytesIO(("\ufeff" + "𠀀" * 1_000_000 + "\r\n").encode())) == [1_000_000]
    for text in ("a" * 1_000_001, "猫" * 10_000_000):
        with pytest.raises(ValueError, match="f, line 2: a line may have at most 1,000,000"):
            lengths(file := io.BytesIO(f"\n{text}".encode()))
        assert file.tell() < 5_000_000


def test_a_log_gets_no_progress_bars(correct):
    transformers.logging.enable_progress_bar()
    assert CliRunner().invoke(app, correct, WRONG).output == RIGHT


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
    command = [sys.executable, "-c", "from extra_tokenizers.cli.main import app; app()", *correct]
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
