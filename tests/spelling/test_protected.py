"""In each text, 错 is in something that must stay, and 文 is prose."""

import re

import pytest

from extra_tokenizers.spelling.draft import Draft
from extra_tokenizers.spelling.terms import Words
from tests.support.process import ROOT

INSIDE_PROSE = [
    "文 https://example.com/错错.html，文",
    "文文https://例子.错/错?q=错&a[]=错#错。文",
    "文（https://a.cn/错_(错)错）文(www.a.cn/错)文",
    "文<https://a.cn/错>文 a.cn/错 文",
    "文：错错@错.cn文，错.a1@b.com 文",
    "文 /错/错 文 ~/错 ./错 ../错/错，文",
    r"文 C:\错\错 文、错\错 文 \\错\错",
    "文 docs/错 错/错/ 错/错.md文 文 错/错/错",
    "文《错错.docx》文，错（错）v2.tar.gz文，错(1).7z 文",
    "文/文，文2024/1/1文，3.5文，文...文，文@文",
    "文文TCP/IP文。文C/C++文。",
    "文[[错]]文[[错|错]]文{% note 错 %}文{{ 错 }}文",
    "文\n错 <!-- extra-tokenizers: ignore -->\n文",
    "文\n\n<!-- extra-tokenizers: off -->\n错\n\n- 错\n\n<!-- extra-tokenizers: on -->\n\n文",
    "文\r\n错 extra-tokenizers: off\r\n错\r\nextra-tokenizers: on 错\r\n文",
    "文\nextra-tokenizers: off\n错\n\nextra-tokenizers: only\n\n错",
    "文\nextra-tokenizers: off 错 extra-tokenizers: on\n文",
    "错 extra-tokenizers:ignore\n文\nextra-tokenizers:off\n错\nextra-tokenizers:  on\n文",
    "文\nextra-tokenizers: on\n文\nextra-tokenizers: offer\n文",
]
LINKS = [
    "[文](错) 文 ![文](错/错 '错')文[文](#错)文 [文](<错 错>) [文](错(错)错)文",
    "[文](file:错) [文](javascript:错) <ab:错>文",
    "[文][错]文\n\n[错]: /错 '错'\n\n[^错]: 文",
    "[错]文[错][]文![错]文[*错错*]\n\n[错]: /a\n[*错错*]: /b",
    "[文] is defined nowhere, and nor is [文][文]",
    "文[^错]文",
]
CODE = [
    "文`错`文``错`错``文 ` 文",
    "`文\n\n文`",
    "文\n```python 错\n错\n\n错\n```\n文",
    "文\r\n\r\n~~~\r\n错\r\n```\r\n错\r\n~~~ 错\r\n错\r\n~~~~\r\n文",
    "````md\n```\n错\n```\n错\n````\n文",
    "- 文\n  ```\n  错\n  ```\n> ```\n> 错\n> ```\n1. ```\n   错\n   ```\n文",
    "\ufeff```\r错\r```\r文",
    "```错``` 文\n文\n```\n错\n```",
    "\n---\ntags:\n  - 错\n---\n文",
    "```md\n> ```\n> 错\n```\n文",
    "- > ```\n  > 错\n  > ```\n\n文",
    "> ```\n> ls\n\n文",
    "---\ntitle: 错\n---\n文",
    "\ufeff---\r\ntitle: 错\r\n---\r\n文",
    "+++\ntitle = '错'\n+++\n文",
    "文$错$文$$错$$文\n\n$$\n错\n$$\n\n文",
    "文$5文$10文",
    "| 文 | 文 |\n|---|---|\n| `错` | 文 |",
]
HTML = [
    '<a href="错" title="错">文</a>文',
    "文<code>错</code>文<kbd>错</kbd>文<!-- 错 -->文",
    "<pre>\n错\n\n错\n</pre>\n\n文",
    "<script>\n错\n\n错\n</script>\n\n文<style>错</style>",
    '<div title="错">\n文<code>错</code>文`错`\n</div>',
    "<div>\n<pre>\n错\n\n错\n</pre>\n</div>\n\n文",
    "<details>\n<summary>文</summary>\n\n文\n\n</details>",
    "&#23383;0&#23383;`错`文",
]


def open_characters(text, is_markdown):
    is_fixed = Draft(text, Words([]), Words([]), is_markdown).is_fixed
    return "".join(char for char, fixed in zip(text, is_fixed, strict=True) if not fixed)


@pytest.mark.parametrize("is_markdown", [True, False])
@pytest.mark.parametrize("text", INSIDE_PROSE + LINKS + CODE + HTML)
def test_only_prose_may_change(text, is_markdown):
    assert open_characters(text, is_markdown) == "文" * text.count("文")


@pytest.mark.parametrize(
    ("text", "in_markdown", "elsewhere"),
    [
        ("一\n\n    二\n\n\t三", "一", "一二三"),
        ("- 一\n\n      二", "一", "一二"),
        ("一\n~~~~\n\n二", "一", "一二"),  # An underline, as in reStructuredText.
        ("一\n\n\u3000\u3000二", "一二", "一二"),
        ("一`二\n三\n四`五", "一五", "一二三四五"),
        ("一$二\n三$四", "一四", "一二三四"),
        ("一{{二\n三}}四", "一四", "一二三四"),
        ("一\n\n```\n二", "一", "一二"),
        ("一\n\n~~~~~~~~\n\n二\n\n~~~~~~~~\n\n三", "一三", "一二三"),
        ("[一]: 二。", "", "一二"),
        ("<!-- 一\n二", "一二", "一二"),
        ("<pre>一\n二", "", "二"),
    ],
)
def test_what_is_code_only_in_markdown(text, in_markdown, elsewhere):
    assert open_characters(text, is_markdown=True) == in_markdown
    assert open_characters(text, is_markdown=False) == elsewhere


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    "text",
    [
        "!!! note\n\n    文\n\n文",
        "!!! note\n    文\n\n\n\n    文\n文",
        "!!!note\n\n\t文",
        '!!! 错 inline end "文"\n\n    文',
        '??? tip "文"\n\n    文\n\n???+ tip\n\n    文',
        "文\n!!! note\n\n    文",
        "!!! note\n\n    文`错`\n\n        错\n\n    ```\n    错\n\n\n    错\n    ```\n\n    文",
        "!!! note\n\n    !!! tip\n\n        文\n\n            错\n\n    - 文",
        "- 文\n\n    !!! note\n\n        文\n\n            错\n\n- 文",
        "> !!! note\n>\n>     文\n\n    错",
        "!!! note\n\n    文\n\n文\n\n    错",
        "    !!! note\n\n        错\n\n文",
        "!!! 文，文\n\n    错",
        "文\n\n!!! note",
    ],
)
def test_an_admonitions_body_is_prose_and_its_code_stays(text, line_end):
    examined = open_characters(text.replace("\n", line_end), is_markdown=True)
    assert examined == "文" * text.count("文")


def test_the_call_leaves_it_and_corrects_the_prose(corrector):
    for text in ("`我很高心`", "我很高心.md", "[](我很高心)", "~~~\n我很高心\n~~~", "我很高心`"):
        assert corrector(text, threshold=0)["edits"] == []
    assert corrector("a://b，我很高心")["text"] == "a://b，我很高兴"
    assert corrector(["```", "我很高心"])[1]["text"] == "我很高兴"


@pytest.mark.parametrize(
    "text", ["a < b，我很高心", "a = b，我很高心", "[张三]: 我很高心", "`\n我很高心\n`"]
)
def test_the_call_corrects_plain_text(corrector, text):
    assert corrector(text, words={"高心": "高兴"})["text"] == text.replace("高心", "高兴")


def test_no_pattern_has_a_possessive_group():
    """Python 3.11.2, which Debian 12 ships, matches those wrongly. Atomic groups are right."""
    for path in (ROOT / "src").rglob("*.py"):
        assert not re.search(r"(?<!\\)\)[*+?]\+", path.read_text(encoding="utf-8")), path
