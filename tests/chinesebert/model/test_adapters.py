"""An adapter reloads with the reading, the tokens and the glyphs that it was trained with."""

import copy
import pickle
import shutil

import pytest
import transformers

import extra_tokenizers as ours
from extra_tokenizers import ChineseBertTokenizer
from tests.support import samples
from tests.support.pinyin_seen import syllables_read_by

torch = pytest.importorskip("torch", reason="needs the train extra")
peft = pytest.importorskip("peft")
pytestmark = [
    pytest.mark.integrations,
    pytest.mark.filterwarnings("ignore:.*(is plain BERT|Could not find a config file)"),
]

PHRASES = {"银行": "yin1 xing1"}
TEXT = "银行的狗"
load = ours.ChineseBertForSequenceClassification.from_pretrained


def lora(**options):
    settings = {"task_type": "SEQ_CLS", "target_modules": ["query", "map_fc"]}
    return peft.LoraConfig(init_lora_weights=False, **settings | options)


def by_load_adapter(base, adapter):
    model = base()
    model.load_adapter(adapter)
    return model


LOADERS = {
    "AutoPeftModel": lambda _, adapter: peft.AutoPeftModelForSequenceClassification.from_pretrained(
        adapter
    ),
    "PeftModel": lambda base, adapter: peft.PeftModel.from_pretrained(base(), adapter),
    "Auto class": lambda _, adapter: (
        transformers.AutoModelForSequenceClassification.from_pretrained(adapter)
    ),
    "our class": lambda _, adapter: load(adapter),
    "load_adapter": by_load_adapter,
}


@pytest.fixture(scope="module")
def plain_bert(model_folder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("plain")
    config = transformers.BertConfig(**samples.bert_config() | {"architectures": None})
    transformers.BertModel(config).save_pretrained(folder)
    shutil.copy(model_folder / "vocab.txt", folder)
    return folder


@pytest.fixture(autouse=True)
def _without_a_font(monkeypatch):
    """Each glyph is noise. `test_warm_start.py` draws real ones."""
    monkeypatch.setattr(
        "extra_tokenizers.chinesebert.model.embeddings.draw",
        lambda chars, fonts: torch.rand(len(chars), 3, 24, 24).numpy(),
    )


def change(model, folder, changes):
    """Make the changes, and return the model's tokenizer."""
    options = {"phrases": PHRASES} if "phrases" in changes else {}
    tokenizer = ChineseBertTokenizer.from_pretrained(folder, **options)
    if "tokens" in changes:
        tokenizer.add_tokens(["狗", *(f"word{n}" for n in range(500 * ("many" in changes)))])
        model.resize_token_embeddings(len(tokenizer), mean_resizing=False)
    if "glyphs" in changes:
        model.draw_glyphs(tokenizer, "font.ttf")
        model.draw_glyphs(tokenizer, "font.ttf", "银")
    model.set_tokenizer(tokenizer)
    return tokenizer


def logits(model, tokenizer):
    return model.eval()(input_ids=tokenizer(TEXT, return_tensors="pt")["input_ids"]).logits


@pytest.mark.parametrize("loader", LOADERS)
@pytest.mark.parametrize(
    ("start", "changes"),
    [
        ("ChineseBERT", "phrases"),
        ("ChineseBERT", "tokens"),
        ("ChineseBERT", "glyphs"),
        ("BERT", "tokens"),
        ("BERT", "phrases, tokens and glyphs"),
    ],
)
def test_it_reloads_with_the_same_logits(
    model_folder, plain_bert, tmp_path, start, changes, loader
):
    folder = model_folder if start == "ChineseBERT" else plain_bert
    model = load(folder)
    tokenizer = change(model, folder, changes)
    adapted = peft.get_peft_model(model, lora())
    adapted.save_pretrained(tmp_path)
    again = LOADERS[loader](lambda: load(folder), str(tmp_path))
    torch.testing.assert_close(logits(again, tokenizer), logits(adapted, tokenizer))


def adapted_and_then_changed(model, folder):
    model = peft.get_peft_model(model, lora())
    return model, change(model, folder, "phrases, tokens and glyphs")


def by_add_adapter(model, folder):
    tokenizer = change(model, folder, "tokens and glyphs")
    model.add_adapter(lora(modules_to_save=["classifier"]))
    return model, tokenizer


def with_config(config):
    def adapt(model, folder):
        tokenizer = change(model, folder, "tokens and glyphs")
        return peft.get_peft_model(model, config()), tokenizer

    return adapt


WAYS = {
    "changed afterwards": adapted_and_then_changed,
    "add_adapter": by_add_adapter,
    "LoRA on the tokens": with_config(lambda: lora(target_modules=["word_embeddings"])),
    "trained tokens": with_config(lambda: lora(modules_to_save=["word_embeddings"])),
    "some trained tokens": with_config(lambda: lora(trainable_token_indices=[5])),
    "prefix tuning": with_config(
        lambda: peft.PrefixTuningConfig(task_type="SEQ_CLS", num_virtual_tokens=2)
    ),
}


@pytest.mark.parametrize("way", WAYS)
def test_other_ways_to_adapt_and_a_second_save(model_folder, tmp_path, way):
    model, tokenizer = WAYS[way](load(model_folder), model_folder)
    expected = logits(model, tokenizer)
    for folder in (tmp_path / "first", tmp_path / "second"):
        model.save_pretrained(folder)
        tokenizer.save_pretrained(folder)  # As `Trainer` does.
        model = LOADERS["AutoPeftModel"](None, str(folder))
    torch.testing.assert_close(logits(model, tokenizer), expected)


@pytest.mark.parametrize("is_tied", [True, False])
def test_a_masked_lms_decoder_is_saved_too(model_folder, tmp_path, is_tied):
    model = ours.ChineseBertForMaskedLM.from_pretrained(model_folder, tie_word_embeddings=is_tied)
    model.save_pretrained(tmp_path / "base")
    model = ours.ChineseBertForMaskedLM.from_pretrained(tmp_path / "base")
    tokenizer = change(model, model_folder, "tokens")
    model.get_output_embeddings().bias.data[-1] = 3
    adapted = peft.get_peft_model(model, lora(task_type=None))
    adapted.save_pretrained(tmp_path / "adapter")
    again = transformers.AutoModelForMaskedLM.from_pretrained(str(tmp_path / "adapter"))
    torch.testing.assert_close(logits(again, tokenizer), logits(adapted, tokenizer))


def test_too_many_tokens_for_the_name_ask_for_the_tokenizer(model_folder, tmp_path):
    model = load(model_folder)
    tokenizer = change(model, model_folder, "many tokens")
    adapted = peft.get_peft_model(model, lora())
    adapted.save_pretrained(tmp_path)
    again = load(tmp_path)
    with pytest.raises(ValueError, match="set_tokenizer"):
        logits(again, tokenizer)
    again.set_tokenizer(tokenizer)
    torch.testing.assert_close(logits(again, tokenizer), logits(adapted, tokenizer))


def test_a_pipeline_gets_the_adapters_tokens_and_phrases(model_folder, tmp_path):
    adapter = save_adapter(model_folder, "phrases and tokens", tmp_path)
    tokenizer = change(load(model_folder), model_folder, "phrases and tokens")
    assert transformers.pipeline("text-classification", adapter).tokenizer(TEXT) == tokenizer(TEXT)


def test_a_pipeline_asks_for_a_tokenizer_that_the_name_cannot_hold(model_folder, tmp_path):
    adapter = save_adapter(model_folder, "many tokens", tmp_path)
    with pytest.raises(ValueError, match="pass it as tokenizer="):
        transformers.pipeline("text-classification", adapter)


@pytest.fixture
def with_tables(model_folder):
    return with_config(lora)(load(model_folder), model_folder)


def test_the_saved_tables_are_not_trained(with_tables, model_folder):
    usual = peft.get_peft_model(load(model_folder), lora())
    assert with_tables[0].get_nb_trainable_parameters()[0] == usual.get_nb_trainable_parameters()[0]


def merged_saved_and_loaded(model, folder):
    model.merge_and_unload().save_pretrained(folder)
    return load(folder)


def with_another_adapter_added_and_deleted(model, _):
    model.add_adapter("other", lora())
    model.set_adapter("other")
    model.set_adapter("default")
    model.delete_adapter("other")
    assert model.get_model_status().active_adapters == ["default"]
    return model


@pytest.mark.parametrize(
    "journey",
    [
        merged_saved_and_loaded,
        with_another_adapter_added_and_deleted,
        pytest.param(lambda model, _: copy.deepcopy(model), id="copied"),
        pytest.param(lambda model, _: pickle.loads(pickle.dumps(model)), id="pickled"),
    ],
)
def test_pefts_other_calls_still_work(with_tables, tmp_path, journey):
    model, tokenizer = with_tables
    expected = logits(model, tokenizer)
    torch.testing.assert_close(logits(journey(model, tmp_path), tokenizer), expected)


def test_the_base_alone_does_not_run_without_the_adapters_tables(with_tables):
    model, tokenizer = with_tables
    base = load(model.peft_config["default"].base_model_name_or_path)
    with pytest.raises(ValueError, match="Load the adapter, and not its base alone"):
        logits(base, tokenizer)


def save_adapter(model_folder, changes, folder):
    model = load(model_folder)
    change(model, model_folder, changes)
    peft.get_peft_model(model, lora()).save_pretrained(folder)
    return str(folder)


@pytest.mark.parametrize("loader", ["AutoPeftModel", "our class"])
@pytest.mark.parametrize(
    ("first", "second"), [("", "phrases"), ("phrases", ""), ("", "glyphs"), ("tokens", "tokens")]
)
def test_a_second_adapter_that_needs_another_model_is_refused(
    model_folder, tmp_path, loader, first, second
):
    model = LOADERS[loader](None, save_adapter(model_folder, first, tmp_path / "first"))
    with pytest.raises(ValueError, match="into a model of its own"):
        model.load_adapter(save_adapter(model_folder, second, tmp_path / "second"), "second")


@pytest.mark.parametrize("loader", ["AutoPeftModel", "our class"])
def test_a_refused_adapter_leaves_the_logits_alone(model_folder, bert, tmp_path, loader):
    model = LOADERS[loader](None, save_adapter(model_folder, "tokens", tmp_path / "first"))
    expected = logits(model, bert)
    with pytest.raises(ValueError, match="another table"):
        model.load_adapter(save_adapter(model_folder, "tokens", tmp_path / "second"), "second")
    torch.testing.assert_close(logits(model, bert), expected)


def test_a_trained_table_asks_for_a_base_of_its_size(model_folder, tmp_path):
    model, _ = WAYS["trained tokens"](load(model_folder), model_folder)
    model.save_pretrained(tmp_path)
    with pytest.raises(ValueError, match="resize the base"):
        peft.PeftModel.from_pretrained(load(model_folder), tmp_path)


@pytest.mark.parametrize("loader", ["AutoPeftModel", "our class"])
def test_a_second_adapter_with_the_same_reading_loads(model_folder, bert, tmp_path, loader):
    model = LOADERS[loader](None, save_adapter(model_folder, "phrases", tmp_path / "first"))
    model.load_adapter(save_adapter(model_folder, "phrases", tmp_path / "second"), "second")
    model.set_adapter("second")
    assert syllables_read_by(model, bert, "银行") == "yin1 xing1"


def test_a_tokenizer_that_disagrees_with_the_adapter_gets_a_warning(model_folder, tmp_path):
    adapter = save_adapter(model_folder, "", tmp_path)
    ChineseBertTokenizer.from_pretrained(model_folder, phrases=PHRASES).save_pretrained(adapter)
    with pytest.warns(UserWarning, match="differ in their phrases"):
        load(adapter)
