"""Which of a folder's files are read, and which are written."""

import os
import re
import subprocess

import pytest

from extra_tokenizers.spelling import markdown
from tests.support.command import run

TYPO = "我很高心。"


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


@pytest.fixture(params=["git is missing", "another owner"])
def without_git(request, tmp_path, monkeypatch):
    """Makes `tmp_path` a repository about which git cannot be asked."""
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    if request.param == "git is missing":
        monkeypatch.setenv("PATH", "")
    else:  # git's own switch for testing that case. No `safe.directory` may excuse it.
        monkeypatch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
        monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
        monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")


@pytest.mark.usefixtures("without_git")
@pytest.mark.parametrize("searched", ["", "docs"])
def test_without_git_a_folder_is_checked_with_a_warning(correct, tmp_path, searched):
    write(tmp_path, "docs/a.md")
    result = correct("--check", tmp_path / searched)
    assert result.exit_code == 1
    assert "a.md:1:4: 心 -> 兴" in result.stdout
    assert "git's ignore rules were not applied" in result.stderr


@pytest.mark.usefixtures("without_git")
def test_without_git_only_named_files_are_written(correct, tmp_path):
    write(tmp_path, "found.md", "named.md")
    result = correct("--in-place", tmp_path, tmp_path / "named.md")
    assert result.exit_code == 0
    assert changed(tmp_path) == ["named.md"]
    assert re.search("found.md:1:4: .* git may ignore this file", result.stdout)


def test_outside_a_repository_git_is_not_needed(correct, tmp_path, monkeypatch):
    write(tmp_path, "a.md")
    monkeypatch.setenv("PATH", "")
    assert correct("--in-place", tmp_path).stderr == ""
    assert changed(tmp_path) == ["a.md"]


@pytest.mark.parametrize("name", ["a.md", "a.MARKDOWN", "a.mdown", "a.mkd", "a.mdx", "a.TXT"])
def test_a_named_prose_file_is_written(correct, tmp_path, name):
    write(tmp_path, name)
    correct("--in-place", tmp_path / name)
    assert changed(tmp_path) == [name]


@pytest.mark.parametrize("name", ["a.py", "a.json", "a.rst", "a.html", "a.md.j2", "README"])
def test_any_other_file_is_only_reported_on_even_if_it_is_named(correct, tmp_path, name):
    write(tmp_path, name)
    result = correct("--in-place", tmp_path / name)
    assert changed(tmp_path) == []
    assert re.search(":1:4: 心 -> 兴 .* only Markdown and .txt files are written", result.stdout)


def test_any_other_file_is_still_printed_corrected(correct, tmp_path):
    write(tmp_path, "a.rst")
    assert correct(tmp_path / "a.rst").stdout == "我很高兴。"


@pytest.mark.parametrize(("link", "target"), [("a.md", "b.py"), ("a.txt", "b.md")])
def test_a_links_name_does_not_make_its_target_prose(correct, tmp_path, link, target):
    write(tmp_path, target)
    (tmp_path / link).symlink_to(tmp_path / target)
    correct("--in-place", tmp_path / link)
    assert changed(tmp_path) == []


@pytest.mark.parametrize(
    ("text", "reason"), [("我很高心", "may not be in a sentence"), ("#我很高心。", "#tag")]
)
def test_a_typo_outside_a_sentence_is_reported_and_left(correct, tmp_path, text, reason):
    write(tmp_path, "a.md", text=text)
    write(tmp_path, "words", text="高心->高兴")
    result = correct("--in-place", tmp_path, "--words", tmp_path / "words")
    assert (tmp_path / "a.md").read_bytes() == text.encode()
    assert re.search(f"心 -> 兴 .* left for you: .*{reason}", result.stdout)


def test_a_typo_outside_a_sentence_is_still_printed_corrected(correct, tmp_path):
    write(tmp_path, "a.md", text="我很高心")
    assert correct(tmp_path / "a.md").stdout == "我很高兴"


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
