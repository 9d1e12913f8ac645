"""In Markdown, only sentences are written. 文 is in one, and 错 must be left."""

import json

import pytest

from extra_tokenizers.spelling.markdown import Hold, find_prose
from tests.support import reference
from tests.support.speller import written_in_place

SENTENCES = [
    *(f"文{mark}错" for mark in "，。！？；："),
    "文\n文。\n错",
    "**文** `a` [文](b) <b>文</b>![文](c)。",
    "C#文，a@文。",
    "!!! note\n\n    文。\n\n    错",
]
FRAGMENTS = [
    "错, 错. 错! 错、错",
    "错\n\n文。",
    "- 错\n- 文。\n  - 错\n    - 文。",
    "| 错 | 文。 |\n|-|-|\n| 错 | 文，错 |",
    "<table><tr><td>错</td><td>文。</td></tr></table>",
    "错 `，` $，$ <code>，</code> [错](a '，') <!-- ， -->",
    '<div class="mermaid">\nmindmap\n  错\n</div>\n<p>文。</p>',
    "::: mermaid\nmindmap\n  错\n:::\n文。",
    "Slug: 错\nTags: 错, 错\nSummary: 文。\n\n文。",
]
IDENTIFIERS = [
    "#错 文。",
    "文#错，文@错，文。",
    "文 #a/错-错_错 #📚错 @错·错 ＃错 ＠错 文。",
    "[文][错]文，[文][a 错]文，[错][]文。",
    "# 错。",
]


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("text", SENTENCES + FRAGMENTS + IDENTIFIERS)
def test_only_sentences_are_written(text, line_end):
    assert written_in_place(text.replace("\n", line_end)) == "文" * text.count("文")


@pytest.mark.parametrize(("text", "hold"), [("错", Hold.FRAGMENT), ("@错。", Hold.IDENTIFIER)])
def test_what_is_left_is_still_examined(text, hold):
    assert [run.hold for run in find_prose(text, is_markdown=True)] == [hold]


def test_plain_text_needs_no_punctuation():
    assert [run.hold for run in find_prose("文 #文", is_markdown=False)] == [Hold.NONE] * 2


@pytest.fixture(scope="module")
def pages():
    lines = reference.path("corpora/technical-pages.jsonl").read_text(encoding="utf-8").split("\n")
    return [json.loads(line) for line in lines if line]


def test_95_percent_of_real_pages_prose_is_writable(pages):
    runs = [run for page in pages for run in find_prose(page["text"], is_markdown=True)]
    writable = sum(end - start for start, end, hold in runs if not hold)
    assert writable / sum(end - start for start, end, _ in runs) >= 0.95
