"""In Markdown of any dialect, no edit may touch code. 错 is in code, and 文 is prose."""

import re

import pytest
from hypothesis import given, strategies as st

from tests.support.speller import written_in_place

INLINE = [
    "`错`",
    "``错 ` 错``",
    "`$错`",
    "`a|错|b`",
    "$错$",
    r"\(错\)",
    r"\[错\]",
    "<code>错</code>",
    "<code>$错</code>",
    "![图](错 错.png)",
    "[链](a$错)",
    "{#错}",
    "{错}",
    "{% note 错 %}",
    "<a @click=\"错('错')\">",
    "<template #slot='错'>",
    "<Tab label={错} items={['错', 1]} />",
]
BLOCKS = [
    "```\n错\n\n错\n```",
    "~~~js\n错\n~~~",
    '=== "错"\n    ```python\n    错\n\n错\n    ```',
    '=== "错"\n\n    ```python\n    错\n\n    错\n    ```',
    "!!! note\n    ~~~\n    错\n\n    错\n    ~~~",
    "<details>\n<summary>题</summary>\n```js\n错\n\n错\n```\n</details>",
    "<details><summary>题</summary>```js\n错\n\n错\n```\n</details>",
    "- 项\n  ```\n错\n\n错\n  ```",
    "```md\n```js\n错\n```\n\n错\n\n```",
    "!!! note\n\n    ```\n    错\n\n\n    错\n    ```",
    "!!! note\n\n        错",
    "import 错 from 'a'",
    "export const title = '错'",
    "export default {\n\n  错: 1,\n\n}",
    "export const a = [\n\n'错',\n\n]",
    "export const a = `\n\n错\n\n`",
    "{/*\n\n错\n\n*/}",
    '<Note title="\n\n错\n\n" />',
    '<div>\n<b @click="错 > 1">\n</div>',
    "<div>\n<!--\n\n错\n\n-->",
    "<div>\n<![错](a.png)\n</div>",
    "$$\n错\n\n错\n\n错\n$$",
    "$$x$$ text\n\n```\n$$\n错\n```",
    "\\[\n\n错\n\n\\]",
    "\\begin{equation}\n\n错\n\n\\end{equation}",
    "{% highlight python %}\n\n错\n\n{% endhighlight %}",
    "{{< highlight go >}}\n\n错\n\n{{< /highlight >}}",
]
# One mark in a block: two could enclose its code in a span, which every dialect then shows as text.
STRAY = st.sampled_from(["", "`", "$", "<", ">", "{", "}", "\\", "=", "*", "[", "|", "~~"])


def writable(text):
    """The characters that an edit may touch, even if each of them ends a sentence."""
    return written_in_place(re.sub("[错文]", r"\g<0>。", text))


@st.composite
def paragraphs(draw):
    parts = [draw(st.sampled_from(INLINE)), draw(STRAY)]
    line = "文 " + " 文 ".join(draw(st.permutations(parts))) + " 文"
    frames = [
        "{}",
        "- {}",
        "> {}",
        "# {}",
        "!!! note\n\n    {}",
        "| 一 | 二 | 三 |\n|-|-|-|\n| {} |",
        "<div>\n{}\n</div>",
    ]
    return draw(st.sampled_from(frames)).format(line)


@given(
    st.lists(paragraphs() | st.sampled_from(BLOCKS), max_size=5), st.sampled_from(["\n", "\r\n"])
)
def test_no_edit_touches_code(blocks, line_end):
    text = "\n\n".join(["文", *blocks]).replace("\n", line_end)
    assert set(writable(text)) == {"文"}


@pytest.mark.parametrize("code", INLINE + BLOCKS)
def test_each_kind_of_code_alone(code):
    assert writable(f"文\n\n{code}\n") == "文"


@pytest.mark.parametrize("mark", ["`", "$", "<", "{", "=", "\\", "]("])
def test_a_stray_mark_puts_only_its_own_block_or_cell_in_doubt(mark):
    assert writable(f"文\n\n错 {mark} 错\n\n文") == "文文"
    assert writable(f"| 文 | 文 |\n|-|-|\n| 错 {mark} 错 | 文 |\n| 文 | 文 |") == "文" * 5


def test_marks_that_the_parser_accounts_for_leave_no_doubt():
    assert writable(r"文`a = {` 文 $x < y$ 文 \$ 文 &lt; <b>文</b>" + "\n\n文 `}` 文") == "文" * 7
