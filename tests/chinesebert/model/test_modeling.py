import logging
import warnings

import pytest
import transformers

import extra_tokenizers
from extra_tokenizers import (
    ChineseBertConfig,
    ChineseBertTokenizer,
    DataCollatorWithExtraFields,
)
from extra_tokenizers.chinesebert.tasks import MODELS
from tests.support import reference, samples
from tests.support.samples import SENTENCES

torch = pytest.importorskip("torch", reason="needs the train extra")


def load(name, folder, **options):
    return getattr(extra_tokenizers, name).from_pretrained(folder, **options)


def labelled_batch(name, tokenizer):
    batch = dict(tokenizer(SENTENCES[:2], padding=True, return_tensors="pt"))
    targets = torch.tensor([0, 1])
    if name.endswith("MultipleChoice"):
        rows = [tokenizer([text] * 3, SENTENCES[2:5]).data for text in SENTENCES[:2]]
        return DataCollatorWithExtraFields(tokenizer)([row | {"label": 1} for row in rows]).data
    if name.endswith("QuestionAnswering"):
        return batch | {"start_positions": targets, "end_positions": targets + 1}
    if name.endswith(("MaskedLM", "TokenClassification")):
        return batch | {"labels": batch["attention_mask"]}
    return batch if name == "ChineseBertModel" else batch | {"labels": targets}


def close(actual, expected, tolerance=1e-4):
    torch.testing.assert_close(actual, torch.as_tensor(expected), atol=tolerance, rtol=0)


@pytest.mark.parametrize("attention", ["eager", "sdpa"])
def test_the_authors_outputs(attention):
    folder, records = (
        reference.path("chinesebert-tiny"),
        reference.records("chinesebert-tiny.jsonl"),
    )
    tokenizer = ChineseBertTokenizer.from_pretrained(folder)
    encoder, masked = (
        load(name, folder, attn_implementation=attention)
        for name in ("ChineseBertModel", "ChineseBertForMaskedLM")
    )
    for group in (records, *([record] for record in records)):
        batch = tokenizer([record["text"] for record in group], padding=True, return_tensors="pt")
        output, logits = encoder(**batch), masked(**batch).logits
        for row, record in enumerate(group):
            length = len(record["input_ids"])
            close(output.last_hidden_state[row, :length], record["last_hidden_state"])
            close(output.pooler_output[row], record["pooler_output"])
            close(logits[row, :length], record["mlm_logits"])


def test_the_large_configuration_has_the_published_weights():
    expected = samples.read_json(reference.path("expected/chinesebert-large-shapes.json"))
    sizes = {"hidden_size": 1024, "intermediate_size": 4096}
    config = ChineseBertConfig(num_hidden_layers=24, num_attention_heads=16, **sizes)
    with torch.device("meta"):
        encoder = extra_tokenizers.ChineseBertModel(config)
        weights = extra_tokenizers.ChineseBertForMaskedLM(config).state_dict()
    weights |= encoder.state_dict(prefix="bert.")
    weights["bert.embeddings.position_ids"] = encoder.embeddings.position_ids
    assert {name: list(weight.shape) for name, weight in weights.items()} == expected


def test_the_real_weights_are_skipped_only_if_the_hub_lacks_them(hub, model_folder):
    with pytest.raises(pytest.skip.Exception):
        test_the_published_outputs_of_the_real_weights()
    hub.publish("ShannonAI/ChineseBERT-base", model_folder)
    hub.failures["pytorch_model.bin"] = 500
    with pytest.raises((OSError, pytest.skip.Exception)) as error:
        test_the_published_outputs_of_the_real_weights()
    assert error.errisinstance(OSError)


@pytest.mark.downloads
def test_the_published_outputs_of_the_real_weights():
    name = reference.repository("ShannonAI/ChineseBERT-base")
    tokenizer = ChineseBertTokenizer.from_pretrained(name)
    states = load("ChineseBertModel", name)(**tokenizer("我喜欢猫", return_tensors="pt"))
    close(states.last_hidden_state[0, 0, :3], [0.0287, -0.0126, 0.0389], 2e-4)
    batch = tokenizer("北京是[MASK]国的首都。", return_tensors="pt")
    best = load("ChineseBertForMaskedLM", name)(**batch).logits[0, 4].softmax(-1).topk(3)
    assert tokenizer.convert_ids_to_tokens(best.indices) == ["中", "我", "祖"]
    close(best.values, [0.711, 0.2488, 0.016], 1e-3)


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("source", ["ours", "the authors'"])
def test_an_original_checkpoint_lacks_only_the_task_head(
    model_folder, source, name, caplog, monkeypatch
):
    folder = model_folder if source == "ours" else reference.path("chinesebert-tiny")
    monkeypatch.setattr(logging.getLogger("transformers"), "propagate", True)
    with warnings.catch_warnings(action="error"):
        _, report = load(name, folder, output_loading_info=True)
    assert {key.split(".")[0] for key in report["missing_keys"]} <= {"classifier", "qa_outputs"}
    assert not report["unexpected_keys"]
    assert len(set(caplog.messages)) == bool(report["missing_keys"])


@pytest.mark.filterwarnings("ignore:`gradient_checkpointing_enable` is deprecated")
@pytest.mark.parametrize("name", MODELS)
def test_every_model_learns_saves_and_loads(model_folder, bert, name, tmp_path):
    model, batch = load(name, model_folder), labelled_batch(name, bert)
    output = model(**batch)
    flat = batch | {"pinyin_ids": batch["pinyin_ids"].flatten(-2).to(torch.int8)}
    positional = model(flat.pop("input_ids"), flat.pop("pinyin_ids"), **flat)
    assert torch.equal(positional[0], output[0])
    assert not torch.equal(model(**batch | {"pinyin_ids": batch["pinyin_ids"] * 0})[0], output[0])

    model.save_pretrained(tmp_path)
    assert (tmp_path / "model.safetensors").exists()
    again = getattr(transformers, MODELS[name]).from_pretrained(tmp_path)
    assert type(again) is type(model)
    assert torch.equal(again(**batch)[0], output[0])

    again.train().gradient_checkpointing_enable()
    with torch.autocast("cpu", torch.bfloat16):
        again(**batch)[0].float().square().sum().backward()
    for weight in again.base_model.embeddings.parameters():
        assert weight.grad.abs().sum() > 0


def test_the_decoder_stays_tied_and_glyphs_follow_a_resize(model_folder, bert, tmp_path):
    model, size = load("ChineseBertForMaskedLM", model_folder), len(bert)
    batch = bert("银行", return_tensors="pt")
    before = model(**batch).logits
    model.resize_token_embeddings(size + 3, mean_resizing=False)
    model.set_tokenizer(bert)
    model.save_pretrained(tmp_path)
    for each in (model, load("ChineseBertForMaskedLM", tmp_path)):
        assert each.get_output_embeddings().weight is each.bert.embeddings.word_embeddings.weight
        close(each(**batch).logits[..., :size], before)
        new = torch.tensor([[size + 2]])
        assert each(new, torch.zeros(1, 1, 8, dtype=torch.long)).logits.shape == (1, 1, size + 3)


def test_the_authors_calling_style(model_folder, bert):
    model = load("ChineseBertModel", model_folder)
    input_ids, pinyin_ids = bert.tokenize_sentence("我喜欢猫")
    expected = model(**bert("我喜欢猫", return_tensors="pt"), output_hidden_states=True)
    assert len(expected.hidden_states) == 2
    close(model.forward(input_ids.view(1, -1), pinyin_ids.view(1, -1, 8))[0], expected[0])
    embeds = model.get_input_embeddings()(input_ids[None])
    close(model(input_ids[None], pinyin_ids, inputs_embeds=embeds)[0], expected[0])


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize(
    ("key", "spoil", "message"),
    [
        ("pinyin_ids", lambda ids: ids[..., :-1, :], "pinyin_ids has the shape"),
        ("pinyin_ids", lambda ids: ids.transpose(-1, -2), "pinyin_ids has the shape"),
        ("pinyin_ids", lambda ids: ids.float(), "pinyin_ids must be a tensor of integers"),
        ("input_ids", lambda ids: ids.float(), "input_ids must be a tensor of integers"),
    ],
)
def test_a_wrong_batch_says_how_to_build_one(model_folder, bert, name, key, spoil, message):
    batch = labelled_batch(name, bert)
    with pytest.raises(ValueError, match=f"{message}.*DataCollatorWithExtraFields"):
        load(name, model_folder)(**batch | {key: spoil(batch[key])})


@pytest.mark.parametrize("name", MODELS)
def test_dummy_inputs_run_and_the_embeddings_are_called_once(model_folder, name):
    model, calls = load(name, model_folder), []
    embeddings = model.base_model.embeddings
    embeddings.register_forward_pre_hook(lambda *_: calls.append("before"))
    embeddings.map_fc.register_forward_hook(lambda *_: calls.append("fused"))
    assert model(**model.dummy_inputs)[0].isfinite().all()
    assert calls == ["before", "fused"]


@pytest.mark.filterwarnings("ignore:.*deprecated")
@pytest.mark.parametrize("name", MODELS)
def test_gradient_checkpointing_in_the_configuration(name):
    config = ChineseBertConfig.from_dict(samples.bert_config() | {"gradient_checkpointing": True})
    assert getattr(extra_tokenizers, name)(config).is_gradient_checkpointing


def test_the_embeddings_can_be_called_as_the_authors_are(model_folder, bert):
    model, batch = load("ChineseBertModel", model_folder), bert("银行", "猫", return_tensors="pt")
    expected = model(**batch, output_hidden_states=True).hidden_states[0]
    ids, pinyin, types = batch["input_ids"], batch["pinyin_ids"], batch["token_type_ids"]
    close(model.embeddings(input_ids=ids, pinyin_ids=pinyin, token_type_ids=types), expected, 0)
    close(model.embeddings(ids, pinyin.flatten(1), types), expected, 0)
    close(model.embeddings(ids, types), expected, 0)
