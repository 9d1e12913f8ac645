"""On a terminal, `--in-place` asks. These tests answer through a pseudo-terminal."""

import os
import re
import select
import subprocess
import sys

import pytest

from extra_tokenizers.cli.main import app

pty = pytest.importorskip("pty")

SENTENCE = "我很高心。"
FRAGMENT = "我很高心"
CTRL_C = "\x03"
CTRL_D = "\x04"


def write(path, *paragraphs):
    path.write_bytes("\n\n".join(paragraphs).encode())
    return path


def outcome(*paths):
    """For each typo, 兴 if it has been corrected, and 心 if not."""
    return "".join(re.findall("[心兴]", "".join(path.read_bytes().decode() for path in paths)))


@pytest.fixture
def command(folders):
    # A listed spelling is corrected however often it recurs.
    words = write(folders / "wrong-spellings", "高心->高兴")
    return ["correct", "--model", str(folders / "bert"), "--words", str(words), "--in-place"]


@pytest.fixture
def answer(command, monkeypatch):
    """Runs the command with these lines typed ahead, and returns its exit status."""

    def run(typed, *arguments):
        keyboard, terminal = pty.openpty()
        with os.fdopen(keyboard, "wb", buffering=0) as keys, os.fdopen(terminal) as stdin:
            keys.write(f"{typed}{CTRL_D}".encode())  # A question too many must not hang the test.
            monkeypatch.setattr(sys, "stdin", stdin)
            return app([*command, *map(str, arguments)], standalone_mode=False)

    return run


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("y\nn\ny\nn\n", "兴心兴心"),
        ("n\na\n", "心兴兴兴"),
        ("y\nq\ny\ny\n", "兴心心心"),
        ("y\n", "兴心心心"),
        ("\nyn\n好\n YES \nNo\nquit\n", "兴心心心"),
    ],
    ids=["y and n", "a", "q", "Ctrl-D", "other lines are asked again"],
)
def test_the_answers_decide_over_all_files(answer, tmp_path, typed, expected):
    files = [write(tmp_path / name, *[SENTENCE] * 2) for name in ("a.md", "b.md")]
    assert answer(typed, *files) == 0
    assert outcome(*files) == expected


LEFT = [FRAGMENT, f"# {SENTENCE}", f"a = {SENTENCE}", f"#{SENTENCE}"]


@pytest.mark.parametrize("left", LEFT)
def test_a_typo_that_would_be_left_can_be_accepted(answer, tmp_path, left):
    file = write(tmp_path / "a.md", left)
    answer("y\n", file)
    assert outcome(file) == "兴"


def test_all_does_not_accept_the_typos_that_would_be_left(answer, tmp_path):
    file = write(tmp_path / "a.md", FRAGMENT, SENTENCE, *LEFT, SENTENCE)
    answer("a\n", file)
    assert outcome(file) == "心兴心心心心兴"


def test_a_question_shows_the_edit_its_reason_and_its_context(answer, tmp_path, capsys):
    answer("n\n", write(tmp_path / "a.md", f"\x1b[2J [red] {FRAGMENT}啊"))
    question, context, _ = capsys.readouterr().err.splitlines()
    assert re.search("a.md:1:15: 心 -> 兴 .* may not be in a sentence", question)
    assert context.strip() == f"\\x1b[2J [red] {FRAGMENT}啊"


def test_the_report_says_which_typos_were_not_accepted(answer, tmp_path, capsys):
    answer("y\nn\n", write(tmp_path / "a.md", SENTENCE, SENTENCE))
    report = capsys.readouterr().out.splitlines()
    assert ["you did not accept it" in line for line in report] == [False, True]


def test_yes_skips_the_questions(answer, tmp_path):
    file = write(tmp_path / "a.md", SENTENCE, FRAGMENT)
    answer("n\ny\n", file, "--yes")
    assert outcome(file) == "兴心"


def test_no_answer_writes_a_file_that_is_not_prose(answer, tmp_path):
    file = write(tmp_path / "a.py", SENTENCE)
    answer("y\n", file)
    assert outcome(file) == "心"


def test_a_file_that_cannot_be_written_takes_no_answers(answer, tmp_path):
    files = [write(tmp_path / name, SENTENCE) for name in ("a.md", "b.md")]
    files[0].chmod(0o444)
    assert answer("y\nn\n", *files) == 2
    assert outcome(*files) == "心兴"


def read_until(screen, text):
    shown = b""
    while text.encode() not in shown:
        assert select.select([screen], [], [], 300)[0], shown
        shown += os.read(screen, 4096)


@pytest.mark.slow
def test_ctrl_c_keeps_the_answers_so_far(command, tmp_path):
    file = write(tmp_path / "a.md", *[SENTENCE] * 3)
    screen, terminal = pty.openpty()
    # As under a shell, the terminal controls the process, and so turns the key into a signal.
    program = (
        "import os, signal; os.login_tty(os.dup(0)); "
        "signal.signal(signal.SIGINT, signal.default_int_handler); "
        "from extra_tokenizers.cli import app; app()"
    )
    process = subprocess.Popen([sys.executable, "-c", program, *command, file], stdin=terminal)
    try:
        for key in ("y\n", CTRL_C):
            read_until(screen, "[q]uit: ")
            os.write(screen, key.encode())
        read_until(screen, "a.md:5:4")
        assert process.wait(60) == 130
    finally:
        process.kill()
        os.close(screen)
        os.close(terminal)
    assert outcome(file) == "兴心心"
