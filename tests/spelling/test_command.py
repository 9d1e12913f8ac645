import json
import os
import re
import subprocess
import sys

import pytest
import transformers
from typer.testing import CliRunner

from extra_tokenizers.cli.main import app
from tests.support.command import refusal, run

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
    (path := tmp_path / "text.txt").write_bytes(WRONG.encode())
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


def test_a_long_fence_is_left_alone(correct, file):
    code = "```\r\n" + "今天天汽很好\r\n" * 300 + "```\r\n"
    file.write_bytes(f"{code}我很高心".encode())
    piped = CliRunner().invoke(app, correct, file.read_bytes())
    assert run(*correct, file).stdout_bytes == piped.stdout_bytes == f"{code}我很高兴".encode()


def test_a_file_of_words(correct, file):
    (words := file.with_name("words")).write_bytes("\ufeff天汽\r\n\r\n 很高芯 \r\n".encode())
    assert run(*correct, file, "--words", words).stdout == WRONG.replace("高心", "高芯")
    words.write_bytes("天汽\n很高心->很高新".encode())
    assert run(*correct, file, "--words", words).stdout == WRONG.replace("高心", "高新")
    words.write_bytes("天汽 高心".encode())
    assert "line 1: expected a word" in refusal(run(*correct, file, "--words", words))


def test_dtype(correct, file):
    results = [
        run(*correct, file, "--json", "--dtype", dtype).stdout for dtype in ("float32", "bfloat16")
    ]
    exact, rounded = (json.loads(each.splitlines()[0]) for each in results)
    assert exact["text"] == rounded["text"]
    assert exact["edits"] != rounded["edits"]


def test_an_error_is_status_2_and_the_other_files_are_done(correct, file):
    for mode in ("--check", "--in-place"):
        (undecodable := file.with_name("gbk")).write_bytes(WRONG.encode("gbk"))
        result = run(*correct, mode, file.with_name("absent"), undecodable, file)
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
        [file.parent],
        [file.with_name("absent")],
    ):
        assert run(*correct, *options).exit_code == 2


@pytest.mark.parametrize(("name", "status"), [("a.md", 0), ("a.MARKDOWN", 0), ("a.rst", 1)])
def test_the_suffix_says_whether_an_indented_line_is_code(correct, tmp_path, name, status):
    (tmp_path / name).write_bytes("    我很高心".encode())
    assert run(*correct, "--check", tmp_path / name).exit_code == status


def test_a_typo_in_a_heading_is_reported_and_left(correct, tmp_path):
    file = tmp_path / "a.md"
    file.write_bytes("我很高心？\n===\n\n今天天汽很好。\n".encode())
    right = "我很高心？\n===\n\n今天天气很好。\n".encode()
    printed = run(*correct, file)
    assert printed.stdout_bytes == right
    for report in (printed.stderr, run(*correct, "--in-place", file).stdout):
        assert re.search("a.md:1:4: 心 -> 兴 .* in a heading.*links to it would break", report)
    assert (file.read_bytes(), run(*correct, "--check", file).exit_code) == (right, 1)


def test_the_script_is_the_whole_files(correct, file):
    file.write_bytes("天氣真好，我很高興\n今天天汽很好\n".encode())
    assert "气" not in run(*correct, file, "--threshold", 0).stdout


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


def test_a_file_past_the_limit_is_refused_without_reading_it_whole(correct, file):
    os.truncate(file, 10**12)  # Sparse, so it takes no room.
    assert "text.txt is over the limit of 50 MB" in refusal(run(*correct, file))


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


def at_a_terminal(arguments, typed, until):
    """What the screen shows up to `until`, while standard input is still open."""
    pty = pytest.importorskip("pty")
    screen, output = pty.openpty()
    keyboard, source = pty.openpty()
    command = [sys.executable, "-c", "from extra_tokenizers.cli.main import app; app()", *arguments]
    environment = os.environ | {"TERM": "xterm", "PYTHONUTF8": "1"}
    with subprocess.Popen(command, stdin=source, stdout=output, stderr=output, env=environment):
        os.close(output)
        os.write(keyboard, typed.encode())
        shown = b""
        while until.encode() not in shown:
            shown += os.read(screen, 4096)
        os.write(keyboard, b"\4")  # Ctrl-D
    for descriptor in (screen, keyboard, source):
        os.close(descriptor)
    return shown.decode(errors="replace")


@pytest.mark.slow
def test_a_terminal_gets_each_line_at_once_with_marks_and_a_bar(correct):
    shown = at_a_terminal(correct, "\x1b[9J\n我很高心\n", until="兴")
    assert "Correcting" in shown
    assert "\x1b[9J" not in shown
    assert "我很高\x1b[1;7" in shown


@pytest.mark.slow
def test_a_report_at_a_terminal_shows_the_words_around_the_edit(correct, file):
    shown = at_a_terminal([*correct, "--check", file], "", until="很好")
    assert re.search("汽 -> 气 .*今天天\x1b.*汽\x1b.*很好", shown)
