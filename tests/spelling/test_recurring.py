"""A spelling that recurs is taken as intended."""

import pytest

from extra_tokenizers.spelling.draft import Draft
from extra_tokenizers.spelling.recurring import Recurring
from extra_tokenizers.spelling.terms import Words
from tests.support.command import run


@pytest.mark.parametrize(("times", "edits"), [(4, 4), (5, 0)])
def test_five_times_in_one_text(corrector, times, edits):
    assert len(corrector("我很高心\n" * times)["edits"]) == edits


def test_the_call_counts_within_each_text(corrector):
    assert {result["text"] for result in corrector(["我很高心"] * 9)} == {"我很高兴"}


def test_the_command_counts_over_all_its_files_and_each_file_once(folders, tmp_path):
    command = ["correct", "--check", "--model", folders / "bert"]
    files = [tmp_path / f"{number}.txt" for number in range(5)]
    for file in files:
        file.write_bytes("我很高心".encode())
    assert run(*command, *files).exit_code == 0
    assert run(*command, *files[:4], *files[:4]).stdout.count("心 -> 兴") == 4


def test_a_wrong_spelling_that_the_user_lists_is_corrected_however_often(corrector):
    assert corrector("我很高心\n" * 9, words={"高心": "高兴"})["text"] == "我很高兴\n" * 9


def is_intended(texts, proposals, position, new):
    """Whether the edit is dropped, if the model proposes it in the first few of the texts."""
    recurring = Recurring(texts)
    for text in texts[:proposals]:
        recurring.note(Draft(text, Words([]), Words([])), position, new)
    return recurring.is_intended(texts[0], position, new)


@pytest.mark.parametrize(
    ("repeated", "position", "new", "expected"),
    [
        ("卷积核", 2, "和", True),
        ("慢慢的走", 2, "地", False),
        ("a解构b", 1, "结", False),  # Two Han characters are too few.
    ],
)
def test_what_counts_as_recurring(repeated, position, new, expected):
    assert is_intended([repeated] * 5, 5, position, new) == expected


@pytest.mark.parametrize(("typos", "correct_uses"), [(1, 4), (5, 500)])
def test_a_common_phrase_hides_no_typo(typos, correct_uses):
    texts = [f"我们在{char}" for char in "见说来看走"[:typos]] + ["我们在家"] * correct_uses
    assert not is_intended(texts, typos, 2, "再")
