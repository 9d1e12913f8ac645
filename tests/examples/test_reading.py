"""A file as people save it reads as a clean one does, or is refused with its line and the cause."""

import json
import runpy
from types import SimpleNamespace

import pytest

from tests.support.process import ROOT

reading = SimpleNamespace(**runpy.run_path(str(ROOT / "examples/reading.py")))
COLUMNS = ["label", "text_a"]


@pytest.fixture
def file(tmp_path):
    def write(content):
        path = tmp_path / "data.txt"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.mark.parametrize(
    ("content", "columns"),
    [
        ("label\ttext_a\n1\t好\n0\t不好\n", None),
        ("label\ttext_a\n1\t好\t\n0\t不好\t\n", None),
        ("label\ttext_a\t\r\n1\t好\t\r\n0\t不好\t", None),
        ("\ufefflabel\ttext_a\r1\t好\r0\t不好\r", None),
        ("Reviews, 2024\n\nlabel\ttext_a\n1\t好\n\t\n  \n0\t不好\n\n", None),
        ("Label\tTEXT_A\n1\t好\n0\t不好\n", None),
        ('"label"\t"text_a"\n"1"\t"好"\n"0"\t"不好"\n', None),
        (" label \t Text A \n 1 \t 好\n0\t不好 \n", None),
        ("label,text_a\n1,好\n,\n0,不好\n", None),
        ('sep=;\n"label";"text_a"\n1;"好"\n0;"不好"\n', None),
        ("id\ttext_a\tlabel\tnote\n7\t好\t1\n8\t不好\t0\tx\n", None),
        ("\ttext_a\tlabel\n0\t好\t1\n1\t不好\t0\n", None),
        ("label\ttext_a\n1\t好\nlabel\ttext_a\n0\t不好\n", None),
        ("1\t好\t\n\n0\t不好\t\n", COLUMNS),
        ("1,好\n,\n0,不好\n", COLUMNS),
        ("1;好\n0;不好\n", COLUMNS),
        ("Label\tText_A\n1\t好\n0\t不好\n", COLUMNS),
        ("gold label\treview\n1\t好\n0\t不好\n", COLUMNS),
        ('\ufeff\n"label","sentence1"\r\n1,好\r\n0,不好', COLUMNS),
    ],
)
def test_forms_of_a_table(file, content, columns):
    table = reading.read_table(file(content), COLUMNS, ["text_b"], columns)
    del table["line"]
    assert table == {"label": ["1", "0"], "text_a": ["好", "不好"]}


@pytest.mark.parametrize(
    ("content", "texts"),
    [
        ('label\ttext_a\n1\t"好\n0\t不好"\n', ['"好', '不好"']),
        ('label\ttext_a\n1\t"好"啊\n0\tNA\n', ['"好"啊', "NA"]),
        ('label\ttext_a\n1\t"他说""好"""\n0\ta, b\n', ['他说"好"', "a, b"]),
        ('label,text_a\n1,"好,\n很好"\n0,a\u2028b\n', ["好,\n很好", "a\u2028b"]),
    ],
)
def test_texts_stay_as_they_are(file, content, texts):
    assert reading.read_table(file(content), COLUMNS)["text_a"] == texts


@pytest.mark.parametrize(
    ("content", "columns", "message"),
    [
        ("Reviews\n1\t好\n0\t不好\n", COLUMNS, "line 1: .*no text_a in 'Reviews'. Remove a title"),
        ("label\ttext_a\n1\t好\n\t不好\n", None, "line 3: .*no label"),
        ("标签\t评论\n好\t猫\n好\t狗\n", COLUMNS, "line 1: this looks like a header"),
        ("y\tx\npos\tfine\npos\tgood\n", COLUMNS, "line 1: this looks like a header"),
        ("label,text_a\n1,好,很好\n", None, "line 2: expected 2 columns.*found 3"),
        ("1\t好\n", None, "line 1: no header names the columns label, text_a"),
        ("label\ttext_a\tLabel\n1\t好\t0\n", None, "line 1: two columns are called label"),
        ("label\ttext_a\n", None, "line 1: the file has no rows"),
        ("label\ttext_a\n1\t好\n".encode("gbk"), None, "line 2: this is not UTF-8"),
        ("label\ttext_a\n1\t好\n".encode("utf-16"), None, "line 1: this is not UTF-8"),
    ],
)
def test_a_doubtful_table_is_refused(file, content, columns, message):
    with pytest.raises(SystemExit, match=f"data.txt, {message}"):
        reading.read_table(file(content), COLUMNS, columns=columns)


@pytest.mark.parametrize("header", ["", "source\ttarget\n", "src\ttgt\n", "wrong\tcorrect\n"])
def test_pairs_need_no_header_and_unequal_ones_are_counted(file, capsys, header):
    path = file(f"{header}天汽,好\t天气,好\n很好\t很好啊\n猫\t猫\n")
    assert reading.read_pairs(path) == [("天汽,好", "天气,好"), ("猫", "猫")]
    assert "1 of 3 pairs differ in length" in capsys.readouterr().err


@pytest.mark.parametrize("labels", [("1", "1.0"), ("1", "１"), ("good", "Good")])
def test_two_spellings_of_a_label_are_refused(labels):
    with pytest.raises(SystemExit, match=r"dev, line 3: .*is also spelled"):
        reading.label_names({"dev": {"label": labels, "line": [2, 3]}})


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (["good", "bad", "NaN"], "'NaN' marks a missing label"),
        (["0", "1", "#REF!"], "'#REF!' marks a missing label"),
        (["-1", "1", "Total"], "the label 'Total' is no number"),
    ],
)
def test_a_stray_label_makes_no_class(labels, message):
    table = {"label": labels, "line": [2, 3, 4]}
    with pytest.raises(SystemExit, match=f"dev, line 4: {message}"):
        reading.label_names({"dev": table})
    assert reading.label_names({"dev": {"label": labels[:2], "line": [2, 3]}}) == sorted(labels[:2])


@pytest.mark.parametrize(
    "content",
    [
        "重\tB-LOC\n庆\tI-LOC\n好\tO\n\n猫\tO\n",
        "重0\tB-LOC\n庆1\tI-LOC\n好0\tO\n\n猫0\tO\n",
        "重\tB-LOC \n庆\tI-LOC\t\n好\tO \n\n猫\tO ",
        "重庆\tB-LOC\n好\tO\n\n猫\tO\n",
        "重\tB-LOC\n庆\tI-LOC\n好\tO\n  \n\t\n\n猫\tO\n\n",
        "\ufeff-DOCSTART- -X- O\r\n\r\n重 ns B-LOC\r\n庆 ns E-LOC\r\n好 a O\r\n\r\n猫 n O\r\n",
        "重庆 S_LOC\n好 o\n\n猫 O\n",
    ],
)
def test_forms_of_tagged_sentences(file, content):
    assert reading.read_tagged(file(content)) == {
        "chars": [["重", "庆", "好"], ["猫"]],
        "tags": [["B-LOC", "I-LOC", "O"], ["O"]],
    }


@pytest.mark.parametrize("line", ["庆", "O", "庆\tLOC", "庆,I-LOC"])
def test_a_line_without_a_token_and_a_tag_is_refused(file, line):
    with pytest.raises(SystemExit, match=r"data\.txt, line 2: expected a token, then O or a tag"):
        reading.read_tagged(file(f"重\tB-LOC\n{line}\n"))


def test_questions(file):
    qa = {"question": "在哪", "answers": [{"text": 2024, "answer_start": "1"}]}
    text = json.dumps({"data": [{"paragraphs": [{"context": "在2024", "qas": [qa]}]}]}, indent=1)
    assert reading.read_questions(file("\ufeff" + text.replace("\n", "\r\n"))) == [
        {
            "question": "在哪",
            "context": "在2024",
            "answers": {"text": ["2024"], "answer_start": [1]},
        }
    ]
    with pytest.raises(SystemExit, match=r"data\.txt, line 3: this is not valid JSON"):
        reading.read_questions(file(text[:15]))
    with pytest.raises(SystemExit, match="not in SQuAD's layout"):
        reading.read_questions(file("[]"))


def test_an_answer_with_an_empty_text_is_no_answer(file):
    qa = {"question": "在哪", "answers": [{"text": "", "answer_start": -1}]}
    text = json.dumps({"data": [{"paragraphs": [{"context": "猫", "qas": [qa]}]}]})
    assert reading.read_questions(file(text))[0]["answers"] == {"text": [], "answer_start": []}


def test_an_end_tag_separates_two_entities(file):
    tags = reading.read_tagged(file("京 E-LOC\n上 I-LOC\n海 E-LOC\n"))["tags"]
    assert tags == [["I-LOC", "B-LOC", "I-LOC"]]
