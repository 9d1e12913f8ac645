"""Other people's weights load right or are refused, by `from_pretrained` and by `convert`."""

import sys
import warnings

import pytest
import transformers
from transformers import AutoModelForTokenClassification

import extra_tokenizers as ours
from tests.support import reference, samples
from tests.support.command import refusal, run
from tests.support.process import full_disk

torch = pytest.importorskip("torch", reason="needs the train extra")


@pytest.fixture
def weights(model_folder):
    return torch.load(model_folder / "pytorch_model.bin")


@pytest.fixture
def write(tmp_path):
    def write(weights, **config):
        folder = samples.write_chinesebert(tmp_path / "source")
        samples.update_json(folder / "config.json", **config)
        torch.save(weights, folder / "pytorch_model.bin")
        return folder

    return write


def prefixed(weights, prefix="model."):
    return {prefix + name: weight for name, weight in weights.items()}


def with_head(weights, **shapes):
    encoder = {name: weight for name, weight in weights.items() if name.startswith("bert.")}
    for name, shape in shapes.items():
        encoder[f"{name}.weight"], encoder[f"{name}.bias"] = (
            torch.randn(shape),
            torch.randn(shape[0]),
        )
    return encoder


TWO_LAYERS = {"classifier.dense_layer": (16, 16), "classifier.dense_to_labels_layer": (3, 16)}


def holds(model, weights):
    return all(torch.equal(weight, weights[name]) for name, weight in model.state_dict().items())


@pytest.mark.parametrize(
    ("name", "auto", "task"),
    [
        ("classifier.ckpt", "SequenceClassification", "text-classification"),
        ("tagger.ckpt", "TokenClassification", "token-classification"),
        ("csc", "MaskedLM", None),
    ],
)
def test_the_samples(tmp_path, name, auto, task):
    source = reference.path(f"chinesebert-finetuned/{name}")
    expected = samples.read_json(reference.path("expected/chinesebert-finetuned.json"))
    options = ["--base", reference.path("chinesebert-tiny"), "--task", task] if task else []
    assert run("convert", source, tmp_path / "out", *options).exit_code == 0
    assert not [module for module in sys.modules if "lightning" in module]
    models = [getattr(transformers, f"AutoModelFor{auto}").from_pretrained(tmp_path / "out")]
    models += [] if task else [ours.ChineseBertForMaskedLM.from_pretrained(source)]
    tokenizer = transformers.AutoTokenizer.from_pretrained(tmp_path / "out")
    assert tokenizer.model_max_length == 512
    for model in models:
        logits = model(**tokenizer(expected["text"], return_tensors="pt")).logits[0]
        torch.testing.assert_close(
            logits, torch.tensor(expected["logits"][name]), atol=2e-5, rtol=0
        )


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("prefix", ["", "model."])
@pytest.mark.parametrize("options", [{}, {"mlp": True}])
@pytest.mark.parametrize("with_config", [False, True])
def test_a_prefix_and_the_two_layer_head(weights, write, tmp_path, prefix, options, with_config):
    from safetensors.torch import load_file

    weights = with_head(weights, **TWO_LAYERS)
    folder = write(prefixed(weights, prefix), num_labels=3)
    config = {"config": ours.ChineseBertConfig.from_pretrained(folder)} if with_config else {}
    model = ours.ChineseBertForTokenClassification.from_pretrained(folder, **options, **config)
    model.save_pretrained(tmp_path / "saved")
    assert samples.read_json(tmp_path / "saved/config.json")["mlp"] is True
    assert load_file(tmp_path / "saved/model.safetensors").keys() <= weights.keys()
    assert holds(model, weights)
    assert holds(AutoModelForTokenClassification.from_pretrained(tmp_path / "saved"), weights)


@pytest.mark.parametrize(
    ("change", "config", "message"),
    [
        (lambda w: prefixed(w, "a.") | prefixed(w, "b."), {}, r"wanted 'bert\.emb.*', found '.\.b"),
        (lambda w: {k: v for k, v in w.items() if "map_fc" not in k}, {}, "wanted '.*map_fc"),
        (lambda w: w, {"num_hidden_layers": 2}, r"wanted '.*layer\.1.*', found '.*layer\.0"),
        (lambda w: w, {"intermediate_size": 8}, r"of the shape \[8\], found \[32\]"),
    ],
)
def test_an_encoder_is_never_random_by_accident(weights, write, tmp_path, change, config, message):
    folder = write(change(weights), **config)
    with pytest.raises(ValueError, match=message):
        ours.ChineseBertForMaskedLM.from_pretrained(folder, ignore_mismatched_sizes=True)
    refused = refusal(run("convert", folder, tmp_path / "out"))
    assert "left random" in refused
    assert "key_mapping" not in refused


@pytest.mark.parametrize(
    ("encoder", "head"),
    [("bert.bert.", "bert."), ("bert.bert.", ""), ("a.b.bert.", "a.b."), ("encoder.", "")],
)
def test_any_prefix_is_found(weights, write, tmp_path, encoder, head):
    weights = with_head(weights, classifier=(2, 16))
    folder = write(
        {
            encoder + name[5:] if name.startswith("bert.") else head + name: weight
            for name, weight in weights.items()
        }
    )
    assert run("convert", folder, tmp_path / "out", "--task", "text-classification").exit_code == 0
    for source in (folder, tmp_path / "out"):
        assert holds(ours.ChineseBertForSequenceClassification.from_pretrained(source), weights)


def test_guards_that_transformers_no_longer_calls_are_an_error(model_folder, monkeypatch):
    hook = "_adjust_missing_and_unexpected_keys"
    monkeypatch.setattr(ours.ChineseBertPreTrainedModel, hook, lambda self, info: None)
    with pytest.raises(RuntimeError, match=f"without calling {hook}"):
        ours.ChineseBertModel.from_pretrained(model_folder)


def test_fusion_weights_under_other_names_are_not_plain_bert(weights, write):
    def rename(name):
        for part in ("pinyin_embeddings", "glyph_", "map_fc"):
            name = name.replace(part, f"my_{part}")
        return name

    folder = write({rename(name): weight for name, weight in weights.items()})
    with pytest.raises(ValueError, match=r"found '.*\.my_"):
        ours.ChineseBertModel.from_pretrained(folder)
    assert holds(
        ours.ChineseBertForMaskedLM.from_pretrained(folder, key_mapping={"my_": ""}), weights
    )


def test_a_dropped_head_is_named(weights, write, tmp_path):
    folder = write(with_head(weights, **TWO_LAYERS, crf=(3, 3)))
    with pytest.warns(UserWarning, match="dropped: classifier.dense_layer, .*, crf"):
        ours.ChineseBertForSequenceClassification.from_pretrained(folder)
    assert "will drop it: crf" in " ".join(run("convert", folder, tmp_path / "out").stderr.split())


@pytest.mark.parametrize(
    ("task", "head", "labels", "expected"),
    [
        ("text-classification", {"classifier": (3, 16)}, "bad, 中,good", ["bad", "中", "good"]),
        ("token-classification", TWO_LAYERS, None, ["LABEL_0", "LABEL_1", "LABEL_2"]),
        ("question-answering", {"qa_outputs": (2, 16)}, None, None),
        ("fill-mask", None, None, None),
    ],
)
def test_a_lightning_file(weights, model_folder, tmp_path, task, head, labels, expected):
    weights = with_head(weights, **head) if head else weights
    torch.save({"epoch": 1, "state_dict": prefixed(weights)}, file := tmp_path / "best.ckpt")
    options = ["--base", model_folder, "--task", task, *(["--labels", labels] if labels else [])]
    assert run("convert", file, tmp_path / "out", *options).exit_code == 0
    (name,) = samples.read_json(tmp_path / "out/config.json")["architectures"]
    with warnings.catch_warnings(action="error", category=UserWarning):
        model = getattr(ours, name).from_pretrained(tmp_path / "out")
    assert holds(model, weights)
    assert expected in (None, [*model.config.id2label.values()])


class Code:
    def __reduce__(self):
        return sys.exit, ("pickled code ran",)


def test_mistakes_with_a_lightning_file(weights, model_folder, tmp_path):
    folder = samples.write_chinesebert(tmp_path / "run")
    file, dest, base = folder / "best.ckpt", tmp_path / "out", ("--base", model_folder)
    torch.save({"state_dict": prefixed(with_head(weights, classifier=(3, 16)))}, file)
    task = "--task", "text-classification"
    for arguments, message in (
        ([folder], "has its weights in best.ckpt"),
        ([file], "Pass --base"),
        ([file, *base], "--task TASK"),
        ([folder, *base, *task], "is not a file"),
        ([file, *base, "--task", "ner"], "--task must be one of"),
        ([file, *base, "--task", "question-answering"], "wanted 'qa_outputs', found classifier"),
        ([file, *base, "--task", "fill-mask"], "is not for fill-mask"),
        ([file, *base, *task, "--labels", "a,b"], "have 3 labels"),
    ):
        assert message in refusal(run("convert", arguments[0], dest, *arguments[1:]))
    torch.save({"state_dict": weights, "callbacks": Code()}, file)
    assert "would have to run sys.exit" in refusal(run("convert", file, dest, *base, *task))
    assert not dest.exists()


@pytest.mark.parametrize("kind", ["model.safetensors", "pytorch_model.bin"])
def test_sharded_weights(weights, tmp_path, kind):
    from safetensors.torch import save_file

    folder = samples.write_chinesebert(tmp_path / "source")
    shards = {name: f"{index % 2}-{kind}" for index, name in enumerate(weights)}
    for shard in {*shards.values()}:
        part = {name: weights[name].clone() for name in weights if shards[name] == shard}
        (torch.save if kind.endswith("bin") else save_file)(part, folder / shard)
    samples.write_json(folder / f"{kind}.index.json", {"weight_map": shards})
    assert run("convert", folder, tmp_path / "out").exit_code == 0
    assert holds(ours.ChineseBertForMaskedLM.from_pretrained(tmp_path / "out"), weights)
    (folder / f"1-{kind}").unlink()
    assert f"lists the shard 1-{kind}" in refusal(run("convert", folder, tmp_path / "again"))


def test_a_full_disk_gives_one_line(model_folder, tmp_path):
    with full_disk(100_000):
        result = run("convert", model_folder, tmp_path / "out")
    assert "too large" in refusal(result)
    assert not list(tmp_path.iterdir())
