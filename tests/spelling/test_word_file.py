import pytest

from extra_tokenizers.cli.word_file import read_words


def read(tmp_path, text):
    file = tmp_path / "words.txt"
    file.write_bytes(text.encode())
    return read_words(file)


@pytest.mark.parametrize(
    "text",
    [
        "高新区\n开发区\n",
        "\ufeff高新区\r\n\r\n 开发区\u3000\r\n",
        "高新区\r开发区",
        "高新区 3 n\n开发区\t9",
        "高新区，开发区",
        "1.高新区\n(2)开发区",
        "【高新区】\n**开发区**",
        "高新区 n\n* **开发区**",
        "高新区、开发区。",
        "- 高新区\n* 开发区",
        "1. 高新区\n2、开发区",
        '"高新区",\n“开发区”',
        "# 地名\n高新区  # 成都\n开发区",
    ],
)
def test_lists_as_people_write_them(tmp_path, text):
    assert read(tmp_path, text) == {"高新区": "高新区", "开发区": "开发区"}


@pytest.mark.parametrize(
    "text",
    ["己经->已经", "己经 -> 已经", "己经->已经,", "- 己经→已经", "己经－>已经", "己经 --> 已经"],
)
def test_a_wrong_and_a_right_spelling(tmp_path, text):
    assert read(tmp_path, text) == {"己经": "已经"}


@pytest.mark.parametrize(
    "line",
    [
        "高新区 开发区",
        "己经: 已经",
        "己经,已经",
        "必竞，毕竟",
        "己经 - 已经",
        "己经<-已经",
        "高新区 x",
        "★高新区",
        "己经->已",
        "己经->已经, 几经",
        "己经->已经->几经",
        "teh->the",
        "高心->高新",
    ],
)
def test_an_ambiguous_line_is_refused_by_its_number(tmp_path, line):
    with pytest.raises(ValueError, match=r"words\.txt, line 2: "):
        read(tmp_path, f"高心->高兴\n{line}\n")
