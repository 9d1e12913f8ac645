"""Files as people really have them."""

import codecs
import json

import pytest
from transformers import AutoTokenizer

from tests.support import samples
from tests.support.process import WITHOUT_TORCH, python

FORMS = {
    "byte-order mark": lambda data: codecs.BOM_UTF8 + data,
    "CRLF": lambda data: data.replace(b"\n", b"\r\n"),
    "CR": lambda data: data.replace(b"\n", b"\r"),
    "no final newline": lambda data: data.rstrip(b"\n"),
    "blank lines at the end": lambda data: data + b"\n\n",
    "blanks at line ends": lambda data: data.replace(b"\n", b" \n"),
}
DAMAGE = {
    "Git LFS pointer": lambda data: b"version https://git-lfs.github.com/spec/v1\noid sha256:0\n",
    "another encoding": lambda data: data.decode().encode("utf-16"),
    "not valid UTF-8": lambda data: "银".encode("gbk") * 9 + data,
    "is empty": lambda data: b"",
    "cut off": lambda data: data[: data.rindex(b"}")],
}


@pytest.fixture(params=["published", "saved"])
def checkpoint(request, tokenizer_class, folder):
    if request.param == "published":
        return folder
    tokenizer_class.from_pretrained(folder).save_pretrained(folder.with_name("saved"))
    return folder.with_name("saved")


def text_files(folder):
    return [path for path in folder.rglob("*") if path.suffix in (".json", ".txt")]


def behaviour(tokenizer, texts):
    return tokenizer(texts, padding=True).data, tokenizer.get_vocab(), tokenizer.model_max_length


@pytest.mark.parametrize("form", FORMS)
def test_ordinary_forms_give_the_same_ids(tokenizer_class, checkpoint, texts, form):
    expected = behaviour(tokenizer_class.from_pretrained(checkpoint), texts)
    for path in text_files(checkpoint):
        path.write_bytes(FORMS[form](path.read_bytes()))
    assert behaviour(tokenizer_class.from_pretrained(checkpoint), texts) == expected


@pytest.mark.parametrize("cause", DAMAGE)
def test_damage_is_named(tokenizer_class, checkpoint, texts, cause):
    for path in text_files(checkpoint):
        if cause == "cut off" and path.suffix != ".json":
            continue
        data = path.read_bytes()
        path.write_bytes(DAMAGE[cause](data))
        with pytest.raises(ValueError, match=f"{path.name} .*{cause}"):
            tokenizer_class.from_pretrained(checkpoint)(texts)
        path.write_bytes(data)


@pytest.mark.parametrize("name", ["config.json", "tokenizer_config.json"])
@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("max_text_length", "64"),
        ("model_max_length", 0.5),
        ("model_max_length", float("nan")),
        ("max_len", True),
        ("normalize_text", "false"),
        ("do_lower_case", 0),
    ],
)
def test_a_setting_of_the_wrong_type_is_named(tokenizer_class, folder, name, key, value):
    samples.update_json(folder / name, **{key: value})
    with pytest.raises(ValueError, match=f"^{name} in .*: {key} must be .*, not {value!r}"):
        tokenizer_class.from_pretrained(folder)


def test_a_length_may_have_a_point_and_null_means_the_default(tokenizer_class, checkpoint, texts):
    expected = tokenizer_class.from_pretrained(checkpoint)(texts, truncation=True, max_length=5)
    settings = {"model_max_length": 5.0, "max_text_length": 5.0}
    for name in ("config.json", "tokenizer_config.json"):
        samples.update_json(checkpoint / name, normalize_text=None, do_lower_case=None, **settings)
    assert tokenizer_class.from_pretrained(checkpoint)(texts, truncation=True) == expected


def test_an_empty_folder_is_refused(tokenizer_class, tmp_path):
    with pytest.raises(OSError, match=r"has neither vocab\.(txt|json) nor tokenizer\.json"):
        tokenizer_class.from_pretrained(tmp_path)


def test_the_other_models_checkpoint_is_refused(
    kind, tokenizer_class, bert, dalle, dalle_folder, tmp_path
):
    bert_folder = samples.write_chinesebert(tmp_path / "published")
    other, published = (dalle, dalle_folder) if kind == "chinesebert" else (bert, bert_folder)
    other.save_pretrained(tmp_path / "saved")
    for folder in (published, tmp_path / "saved"):
        with pytest.raises((OSError, ValueError), match=r"tokenizer\.json.*another model's"):
            tokenizer_class.from_pretrained(folder)


@pytest.mark.parametrize(
    ("kind", "name", "change", "message"),
    [
        ("chinesebert", "vocab.txt", lambda text: text[:200], r"no line that reads \[UNK\]"),
        ("chinesebert", "vocab.txt", lambda text: "\n" + text, "starts with a blank line"),
        ("chinesebert", "vocab.txt", lambda text: text.replace("\n", "\n\n"), "blank lines"),
        ("chinesebert", "vocab.txt", lambda text: text.replace("\n", "\r\r\n"), "blank lines"),
        ("dallebart", "merges.txt", lambda text: text + "q\n", "is not two tokens"),
        ("dallebart", "vocab.json", lambda text: json.dumps({"a": "1"}), "an id of its own"),
        ("dallebart", samples.WORD_LIST, lambda text: "word,count\n" + text, "not a word list"),
    ],
    indirect=["kind"],
)
def test_content_that_would_shift_ids_is_refused(
    tokenizer_class, folder, texts, name, change, message
):
    (folder / name).write_bytes(change((folder / name).read_bytes().decode()).encode())
    with pytest.raises(ValueError, match=f"{name}.*{message}"):
        tokenizer_class.from_pretrained(folder)(texts)


def test_a_path_with_spaces_and_chinese(tokenizer, texts, tmp_path):
    tokenizer.save_pretrained(tmp_path / "我的 模型")
    assert AutoTokenizer.from_pretrained(tmp_path / "我的 模型")(texts) == tokenizer(texts)


@pytest.mark.slow
def test_a_locale_that_is_not_utf8(tokenizer_class, folder, texts):
    code = f"""
import locale, extra_tokenizers, transformers
assert locale.getpreferredencoding() != "UTF-8"
extra_tokenizers.{tokenizer_class.__name__}.from_pretrained(".").save_pretrained("saved")
print(transformers.AutoTokenizer.from_pretrained("saved")({texts!a}).data)
"""
    locale = {"LC_ALL": "C", "PYTHONUTF8": 0, "PYTHONCOERCECLOCALE": 0}
    result = python("-c", WITHOUT_TORCH + code, cwd=folder, **locale)
    assert result.stdout.strip() == str(tokenizer_class.from_pretrained(folder)(texts).data)
