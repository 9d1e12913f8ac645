"""In each text, 错 is in something that must stay, and 文 is prose."""

import pytest

from extra_tokenizers.spelling import protected

CASES = [
    "文 https://example.com/错错.html，文",
    "文文https://例子.错/错?q=错&a[]=错#错。文",
    "文（https://a.cn/错_(错)错）文(www.a.cn/错)文",
    "文<https://a.cn/错>文 a.cn/错 文",
    "文：错错@错.cn文，错.a1@b.com 文",
    "文 /错/错 文 ~/错 ./错 ../错/错，文",
    r"文 C:\错\错 文、错\错 文 \\错\错",
    "文 docs/错 错/错/ 错/错.md文 文",
    "文《错错.docx》文，错（错）v2.tar.gz文，错(1).7z 文",
    "文/文，文/文/文，2024/1/1文，3.5文，文...文，文@文",
    "[文](错) 文 ![文](错/错 '错')文[文](#错)文 [文](<错 错>) [文](错(错)错)文",
    "[文][错]文\n[错]: 错 '1'\n[^1]: 文\n[文]: 文，文",
    '<a href="错">文</a>文',
    "文`错`文``错`错``文 ` 文",
    "`文\n文`",
    "文\n```python 错\n错\n\n错\n```\n文",
    "文\r\n~~~\r\n错\r\n```\r\n错\r\n~~~ 错\r\n错\r\n~~~~\r\n文",
    "````md\n```\n错\n```\n错\n````\n文",
    "- 文\n  ```\n  错\n  ```\n> ```\n> 错\n> ```\n1. ```\n   错\n   ```\n文",
    "\ufeff```\r错\r```\r文",
    "```错``` 文\n文\n```\n错",
]


@pytest.mark.parametrize("text", CASES)
def test_what_is_protected(text):
    shown = [*text]
    for start, end in protected.find(text):
        shown[start:end] = "_" * (end - start)
    assert "错" not in shown
    assert shown.count("文") == text.count("文"), "".join(shown)


def test_the_call_leaves_it_and_corrects_the_prose(corrector):
    for text in ("`我很高心`", "我很高心.md", "[](我很高心)", "~~~\n我很高心"):
        assert corrector(text, threshold=0)["edits"] == []
    assert corrector("a://b，我很高心")["text"] == "a://b，我很高兴"
    assert corrector(["```", "我很高心"])[1]["text"] == "我很高兴"
