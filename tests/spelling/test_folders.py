"""Which of a folder's files are read, and which are written."""

import subprocess

import pytest

from extra_tokenizers.spelling import markdown
from tests.support.command import run

TYPO = "我很高心"


@pytest.fixture
def correct(folders):
    return lambda *arguments: run("correct", "--model", folders / "bert", *arguments)


def write(folder, *names, text=TYPO):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode())


def changed(folder):
    paths = sorted(path for path in folder.rglob("*") if path.is_file() and not path.is_symlink())
    return [
        path.relative_to(folder).as_posix()
        for path in paths
        if "高兴".encode() in path.read_bytes()
    ]


@pytest.mark.parametrize(
    "name", ["a.py", ".hidden/a.md", "._a.md", "node_modules/x/a.md", "venv/a.md", "py311/a.md"]
)
def test_what_is_not_the_owners_prose_is_not_read(correct, tmp_path, name):
    write(tmp_path, "docs/b.MD", name, "py311/pyvenv.cfg")
    assert len(correct("--in-place", tmp_path).stdout.splitlines()) == 1
    assert changed(tmp_path) == ["docs/b.MD"]


@pytest.mark.parametrize("searched", ["", "docs"])
def test_what_git_ignores_is_not_read(correct, tmp_path, searched):
    write(tmp_path, "docs/a.md", "docs/built/a.md", "docs/草稿.md", "docs/inner/out.md")
    write(tmp_path, ".gitignore", text="built/\n草稿.md")
    write(tmp_path, "docs/inner/.gitignore", text="out.md")
    for repository in (tmp_path, tmp_path / "docs/inner"):
        subprocess.run(["git", "init", "-q", repository], check=True)
    assert correct("--in-place", tmp_path / searched).exit_code == 0
    assert changed(tmp_path) == ["docs/a.md"]


def test_an_ignored_folder_is_read_if_it_is_named(correct, tmp_path):
    write(tmp_path, "built/inner/a.md")
    write(tmp_path, ".gitignore", text="built/")
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    assert correct("--check", tmp_path / "built/inner").exit_code == 1


def test_without_git_a_repository_is_left_alone(correct, tmp_path, monkeypatch):
    write(tmp_path, "a.md", ".git/HEAD")
    monkeypatch.setenv("PATH", "")
    result = correct("--in-place", tmp_path)
    assert (result.exit_code, changed(tmp_path)) == (2, [])
    assert "git cannot say what it ignores" in result.stderr


def test_a_text_file_is_written_only_if_it_is_named(correct, tmp_path):
    write(tmp_path, "vocab.txt", "notes.txt")
    result = correct("--in-place", tmp_path, tmp_path / "notes.txt")
    assert changed(tmp_path) == ["notes.txt"]
    assert "vocab.txt:1:4: 心 -> 兴" in result.stdout
    assert "name it to have it corrected" in result.stdout


def test_the_file_of_words_is_never_touched(correct, tmp_path):
    write(tmp_path, "words.md", text="己经->已经")
    words = tmp_path / "words.md"
    result = correct("--in-place", tmp_path, words, "--words", words)
    assert (result.exit_code, result.stdout, words.read_bytes()) == (0, "", "己经->已经".encode())


def test_a_link_out_of_the_folder_is_not_followed(correct, tmp_path):
    write(tmp_path, "outside/a.md", "docs/b.md")
    (tmp_path / "docs/file.md").symlink_to(tmp_path / "outside/a.md")
    (tmp_path / "docs/folder").symlink_to(tmp_path / "outside")
    correct("--in-place", tmp_path / "docs")
    assert changed(tmp_path) == ["docs/b.md"]


def test_a_typo_in_doubt_is_reported_and_left(correct, tmp_path):
    write(tmp_path, "a.md", text=f"a = 1\n{TYPO}")
    assert "a.md:2:4: 心 -> 兴" in correct("--in-place", tmp_path).stdout
    assert changed(tmp_path) == []


def test_a_file_that_the_parser_fails_on_stops_no_other(correct, tmp_path, monkeypatch):
    def find_prose(text, is_markdown, original=markdown.find_prose):
        assert "<![" not in text
        return original(text, is_markdown)

    monkeypatch.setattr(markdown, "find_prose", find_prose)
    write(tmp_path, "a.md", text="<![")
    write(tmp_path, "b.md")
    result = correct("--in-place", tmp_path)
    assert (result.exit_code, changed(tmp_path)) == (2, ["b.md"])
    assert "a.md could not be parsed" in result.stderr
