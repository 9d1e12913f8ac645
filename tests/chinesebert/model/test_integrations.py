"""PEFT, sentence-transformers and export. The manual's recipes run in `test_docs.py`."""

import pytest
import transformers
from datasets import Dataset

import extra_tokenizers as ours
from tests.support.samples import SENTENCES, bert_config, write_chinesebert, write_weights

pytestmark = pytest.mark.integrations


@pytest.fixture
def torch():
    return pytest.importorskip("torch", reason="needs the train extra")


@pytest.fixture
def peft(torch):
    return pytest.importorskip("peft")


@pytest.fixture
def model(model_folder):
    transformers.set_seed(0)
    return ours.ChineseBertForSequenceClassification.from_pretrained(model_folder)


@pytest.fixture
def batches(bert):
    """Two batches that differ in both sizes."""
    return [
        bert(some, padding=True, return_tensors="pt") for some in (SENTENCES[:2], SENTENCES[2:])
    ]


@pytest.mark.parametrize("method", ["LoRA", "LoRA on conv", "prefix tuning"])
def test_an_adapter_trains_and_reloads(peft, torch, model, bert, batches, tmp_path, method):
    if method.startswith("LoRA"):
        targets = ["query", "value"] if method == "LoRA" else ["conv"]
        config = peft.LoraConfig(task_type="SEQ_CLS", target_modules=targets)
    else:
        config = peft.PrefixTuningConfig(task_type="SEQ_CLS", num_virtual_tokens=3)
    model = peft.get_peft_model(model, config)
    before = {n: x.clone() for n, x in model.named_parameters() if x.requires_grad}
    rows = Dataset.from_dict({**bert(SENTENCES), "label": [1] * len(SENTENCES)})
    settings = transformers.TrainingArguments(
        tmp_path, max_steps=3, learning_rate=0.01, use_cpu=True
    )
    transformers.Trainer(model, settings, ours.DataCollatorWithExtraFields(bert), rows).train()
    assert [n for n, x in model.named_parameters() if n in before and x.equal(before[n])] == []

    batch = batches[0]
    logits = model.eval()(**batch).logits
    assert not logits.equal(model(**batch | {"pinyin_ids": batch["pinyin_ids"] * 0}).logits)
    model.save_pretrained(tmp_path / "adapter")
    again = peft.AutoPeftModelForSequenceClassification.from_pretrained(tmp_path / "adapter")
    assert type(again.get_base_model()) is ours.ChineseBertForSequenceClassification
    torch.testing.assert_close(again(**batch).logits, logits)


@pytest.mark.filterwarnings("ignore:.*is plain BERT")
@pytest.mark.parametrize("targets", ["all-linear", ["query", "value", "map_fc"]])
def test_an_adapter_on_plain_bert_reloads(peft, torch, batches, tmp_path, targets):
    config = transformers.BertConfig(**bert_config() | {"architectures": None})
    transformers.BertModel(config).save_pretrained(tmp_path / "bert")
    model = ours.ChineseBertForSequenceClassification.from_pretrained(tmp_path / "bert")
    lora = peft.LoraConfig(task_type="SEQ_CLS", target_modules=targets, init_lora_weights=False)
    model = peft.get_peft_model(model, lora).eval()
    model.save_pretrained(tmp_path / "adapter")
    batch = batches[0]
    logits = model(**batch).logits
    assert not logits.equal(model(**batch | {"pinyin_ids": batch["pinyin_ids"] * 0}).logits)
    for seed, loader in enumerate(
        (
            peft.AutoPeftModelForSequenceClassification,
            transformers.AutoModelForSequenceClassification,
            ours.ChineseBertForSequenceClassification,
        )
    ):
        transformers.set_seed(seed)
        again = loader.from_pretrained(tmp_path / "adapter")
        torch.testing.assert_close(again(**batch).logits, logits)


def test_prompt_tuning_is_refused(peft, model, batches):
    config = peft.PromptTuningConfig(task_type="SEQ_CLS", num_virtual_tokens=3)
    with pytest.raises(ValueError, match=r"needs input_ids.*glyphs"):
        peft.get_peft_model(model, config)(**batches[0])


@pytest.mark.parametrize("layout", ["original", "inline", "remote code", "saved"])
def test_sentence_transformers(torch, tmp_path, layout):
    library = pytest.importorskip("sentence_transformers")
    folder = write_weights(write_chinesebert(tmp_path / "published", layout))
    model = ours.ChineseBertModel.from_pretrained(folder)
    tokenizer = ours.ChineseBertTokenizer.from_pretrained(folder)
    if layout == "saved":
        folder = tmp_path / "saved"
        model.save_pretrained(folder)
        tokenizer.save_pretrained(folder)
    vectors = library.SentenceTransformer(str(folder), device="cpu").encode(SENTENCES[:2])
    batch = tokenizer(SENTENCES[:2], padding=True, return_tensors="pt")
    states, mask = model(**batch)[0], batch["attention_mask"][..., None]
    torch.testing.assert_close(torch.tensor(vectors), (states * mask).sum(1) / mask.sum(1))


@pytest.mark.parametrize("target", ["torch.export", "ONNX"])
def test_an_export_takes_any_size(torch, model, batches, tmp_path, target):
    runtime = pytest.importorskip("onnxruntime")
    example, other = map(dict, batches)
    shapes = {name: {0: torch.export.Dim.DYNAMIC, 1: torch.export.Dim.DYNAMIC} for name in example}
    program = torch.export.export(model, (), example, dynamic_shapes=shapes)
    if target == "ONNX":
        torch.onnx.export(program, f=tmp_path / "model.onnx")
        inputs = {name: value.numpy() for name, value in other.items()}
        logits = torch.tensor(
            runtime.InferenceSession(tmp_path / "model.onnx").run(None, inputs)[0]
        )
    else:
        logits = program.module()(**other).logits
    torch.testing.assert_close(logits, model(**other).logits)
