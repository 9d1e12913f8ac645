"""Programs and pickles of earlier releases keep working. Their fixtures are never rewritten."""

import copy
import io
import pickle
from operator import attrgetter
from pathlib import Path

import numpy as np
import pytest
import transformers
from datasets import load_from_disk

import extra_tokenizers
from extra_tokenizers import (
    ChineseBertTokenizer,
    DataCollatorForPinyinMaskedLM,
    DataCollatorWithExtraFields,
    Field,
    decode_answers,
    decode_entities,
)
from tests.support import samples
from tests.support.process import needs_torch
from tests.support.signatures import parameters

FIXTURES = Path(__file__).parent / "fixtures"
RELEASES = ("0.1.0", "0.2.0", "0.3.0", "0.4.0", "0.5.0", "0.6.0")
SIGNATURES = {
    name: signature
    for name, signature in samples.read_json(FIXTURES / "signatures-0.6.0.json").items()
    # TokenOutput's methods were the engine's, and the manual never showed them.
    if name == "TokenOutput.__init__" or not name.startswith("TokenOutput.")
}
MODELS = ("ChineseBertF", "ChineseBertM")


@pytest.fixture(params=RELEASES)
def unpickle(request):
    def unpickle(name):
        folder = FIXTURES / f"pickles-{request.param}"
        expected = samples.read_json(folder / "expected.json")[name]
        return pickle.loads((folder / f"{name}.pickle").read_bytes()), expected

    return unpickle


@pytest.mark.parametrize(
    "name",
    [pytest.param(name, marks=[needs_torch] * name.startswith(MODELS)) for name in SIGNATURES],
)
def test_a_released_call_still_fits(name):
    released, now = SIGNATURES[name], parameters(attrgetter(name)(extra_tokenizers))
    positional = [each for each in released if each[1] == "POSITIONAL_OR_KEYWORD"]
    required_before = [each for each in released if len(each) == 2]
    now = [each[:2] if each[:2] in required_before else each for each in now]  # May be optional.
    assert now[: len(positional)] == positional
    kinds = [each[1] for each in now]  # No call can use the name of `*args` or `**kwargs`.
    named = [each for each in released if not (each[1].startswith("VAR") and each[1] in kinds)]
    assert [each for each in named if each not in now] == []
    required = [each for each in now if len(each) == 2 and not each[1].startswith("VAR")]
    if "VAR_POSITIONAL" not in [each[1] for each in released]:  # It passed those on unseen.
        assert [each for each in required if each not in released] == []


@pytest.mark.filterwarnings("ignore:.*was saved with")
@pytest.mark.parametrize(
    "name", ["chinesebert", "chinesebert-pypinyin", "dallebart", "dallebart-hub"]
)
def test_a_pickled_tokenizer(unpickle, name, hub, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # The local word list is pickled with a relative path.
    hub.publish("someone/dalle", samples.write_dallebart(tmp_path / "dalle"))
    tokenizer, expected = unpickle(name)
    texts = samples.CAPTIONS if name.startswith("dalle") else samples.SENTENCES
    assert tokenizer(texts, padding=True).data == expected
    assert tokenizer.encode_columns(texts).to_pydict() == tokenizer(texts).data
    assert tokenizer(texts, padding=True)[0].ids == expected["input_ids"][0]
    assert pickle.loads(pickle.dumps(tokenizer))(texts, padding=True).data == expected
    assert isinstance(tokenizer.decode(expected["input_ids"][0]), str)
    tokenizer.save_pretrained("saved")
    assert type(tokenizer).from_pretrained("saved").encode(texts[0]) == tokenizer.encode(texts[0])


@pytest.mark.parametrize("name", ["padding", pytest.param("masking", marks=needs_torch)])
def test_a_pickled_collator(unpickle, name):
    collator, expected = unpickle(name)
    rows = [collator.tokenizer(text) for text in samples.SENTENCES]
    rows = [{**row, "tags": [1] * len(row["input_ids"]), "label": 1} for row in rows]
    assert {key: value.tolist() for key, value in collator(rows).items()} == expected
    assert "padding=True" in repr(collator)


# A pickled model holds the insides of transformers' classes too, which change with its releases.
same_transformers = pytest.mark.skipif(
    transformers.__version__ != "5.27.1", reason="needs the transformers that wrote the pickle"
)


@needs_torch
@same_transformers
@pytest.mark.parametrize("release", RELEASES)
def test_a_whole_pickled_model(release):
    import torch

    model, logits = pickle.loads((FIXTURES / f"pickles-{release}/model.pickle").read_bytes())
    output = model(torch.tensor([[1, 2, 3]]), torch.arange(24).view(1, 3, 8))
    torch.testing.assert_close(output.logits, torch.tensor(logits))
    with pytest.raises(ValueError, match="set_tokenizer"):
        model(torch.tensor([[1, 2, 3]]))
    model.set_tokenizer(ChineseBertTokenizer())
    assert model(torch.tensor([[1, 2, 3]])).logits.shape == output.logits.shape


@needs_torch
@same_transformers
@pytest.mark.parametrize("unpickle", RELEASES[3:], indirect=True)
def test_a_pickled_corrector(unpickle):
    corrector, expected = unpickle("corrector")
    assert [each["text"] for each in corrector(samples.SENTENCES)] == expected != samples.SENTENCES


@pytest.mark.parametrize("release", RELEASES[1:])
def test_other_pickled_values(bert, release):
    values = pickle.loads((FIXTURES / f"pickles-{release}/values.pickle").read_bytes())
    assert values["field"] == Field(None, fill=[-100, -100], points_into="input_ids")
    assert repr(values["field"]) == "Field(None, fill=[-100, -100], points_into='input_ids')"
    assert values["pieces"] == bert.pre_tokenize("猫 OK")
    assert (values["encoding"], values["config"].mlp) == (bert("银行"), True)


@pytest.mark.parametrize(
    "name", [f"{each}/lists" for each in RELEASES] + [f"{each}/packed" for each in RELEASES[1:]]
)
@pytest.mark.parametrize("form", [None, "numpy"])
def test_an_encoded_dataset(name, form, tmp_path):
    tokenizer = ChineseBertTokenizer.from_pretrained(samples.write_chinesebert(tmp_path))
    dataset = load_from_disk(FIXTURES / f"datasets-{name}").remove_columns("text")
    rows, expected = list(dataset.with_format(form)), tokenizer(samples.SENTENCES, padding=True)
    assert DataCollatorWithExtraFields(tokenizer, return_tensors=None)(rows) == expected
    assert tokenizer.pad(list(dataset)) == expected


@pytest.mark.parametrize("release", RELEASES[2:4])
def test_stored_windows_decode(bert, release):
    data = [{"text": text, "context": text} for text in samples.SENTENCES[1::4]]
    collate = DataCollatorWithExtraFields(bert, return_tensors="np", pad_to_multiple_of=8)
    windows, labels = (
        load_from_disk(FIXTURES / f"windows-{release}/entities"),
        ["O", "B-LOC", "I-LOC"],
    )
    logits = np.eye(3)[collate(list(windows))["labels"].clip(0)]
    found = decode_entities(data, windows, logits, labels)
    assert [each["text"] for (each,) in found] == ["重庆", "中国"]

    windows, collate.tokenizer = (
        load_from_disk(FIXTURES / f"windows-{release}/answers"),
        copy.copy(bert),
    )
    collate.tokenizer.padding_side = "left"  # As when they were encoded.
    batch = collate(list(windows))
    logits = (9 * np.eye(16)[batch[name]] for name in ("start_positions", "end_positions"))
    assert [each["text"] for each in decode_answers(data, windows, *logits)] == ["重庆", "中国"]


def named_in_pickle(value):
    named = set()

    class Unpickler(pickle.Unpickler):
        def find_class(self, module, name):
            named.update([name] * module.startswith("extra_tokenizers"))
            return super().find_class(module, name)

    Unpickler(io.BytesIO(pickle.dumps(value))).load()
    return named


def test_a_new_pickle_names_only_public_classes(tokenizer):
    tokenizer(["a #sunset"] * 50)
    assert named_in_pickle(tokenizer) == {type(tokenizer).__name__}


@pytest.mark.parametrize(
    ("kind", "options"),
    [(DataCollatorWithExtraFields, {}), (DataCollatorForPinyinMaskedLM, {"segmenter": list})],
)
def test_so_does_that_of_a_used_collator(bert, kind, options):
    collator = kind(bert, return_tensors="np", fields={"weights": Field("input_ids")}, **options)
    rows = [bert(text) for text in samples.SENTENCES]
    collator([{**row, "weights": row["input_ids"], "tags": row["input_ids"]} for row in rows])
    assert named_in_pickle(collator) == {kind.__name__, "ChineseBertTokenizer", "Field"}
