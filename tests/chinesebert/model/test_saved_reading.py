"""A saved model reads the pinyin that it was trained with, however its folder came about."""

import shutil
import tempfile
import warnings
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import pytest
import transformers
from hypothesis import settings, strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)
from transformers import AutoTokenizer, BertTokenizer

import extra_tokenizers as ours
from extra_tokenizers import ChineseBertTokenizer
from tests.support import samples
from tests.support.command import run
from tests.support.pinyin_seen import spelled, syllables_read_by

torch = pytest.importorskip("torch", reason="needs the train extra")

TEXT = "单老师银行弟弟"
OPTIONS = {
    "usual": {},
    "phrases": {"phrases": {"单老师": "shan4 lao3 shi1"}},
    "alone": {"context": "none"},
}
SYLLABLES = {
    "usual": "dan1 lao3 shi1 yin2 hang2 di4 di5",  # The fixture's own tables spell `di5`.
    "phrases": "shan4 lao3 shi1 yin2 hang2 di4 di5",
    "alone": "dan1 lao3 shi1 yin2 xing2 di4 di4",
}
load = transformers.AutoModelForSequenceClassification.from_pretrained


@cache
def tokenizer_for(folder, reading, has_added_token=False):
    tokenizer = ChineseBertTokenizer.from_pretrained(folder, **OPTIONS[reading])
    tokenizer.add_tokens(["狗"] * has_added_token)
    return tokenizer


def save_stock_copy(tokenizer, folder):
    """As `Trainer` saves a `BertTokenizer` that was loaded from one of our folders."""
    with tempfile.TemporaryDirectory() as source:
        tokenizer.save_pretrained(source)
        BertTokenizer.from_pretrained(source).save_pretrained(folder)


@pytest.fixture
def usual(model_folder):
    return tokenizer_for(model_folder, "usual")


@pytest.fixture
def with_phrases(model_folder):
    return tokenizer_for(model_folder, "phrases")


@pytest.fixture
def chosen_beside_old_tokenizer(model_folder, usual, with_phrases, tmp_path):
    model = load(model_folder)
    model.set_tokenizer(with_phrases)
    usual.save_pretrained(tmp_path / "model")
    model.save_pretrained(tmp_path / "model")
    return tmp_path / "model"


def test_a_chosen_reading_wins_with_a_warning(chosen_beside_old_tokenizer, usual):
    with pytest.warns(UserWarning, match="differ in their phrases.*a pipeline"):
        model = load(chosen_beside_old_tokenizer)
    assert syllables_read_by(model, usual, TEXT) == SYLLABLES["phrases"]


@pytest.mark.filterwarnings("ignore:.*differ in their")
def test_it_stays_chosen_through_another_load_and_save(
    chosen_beside_old_tokenizer, usual, tmp_path
):
    load(chosen_beside_old_tokenizer).save_pretrained(tmp_path / "again")
    usual.save_pretrained(tmp_path / "again")
    assert syllables_read_by(load(tmp_path / "again"), usual, TEXT) == SYLLABLES["phrases"]


@pytest.mark.filterwarnings("ignore:.*differ in their")
def test_its_conversion_reads_so_too(chosen_beside_old_tokenizer, usual, tmp_path):
    assert run("convert", chosen_beside_old_tokenizer, tmp_path / "converted").exit_code == 0
    assert syllables_read_by(load(tmp_path / "converted"), usual, TEXT) == SYLLABLES["phrases"]


def exported_logits(folder, destination):
    pytest.importorskip("onnxscript")
    assert run("export", folder, destination).exit_code == 0
    batch = AutoTokenizer.from_pretrained(destination)(TEXT, return_tensors="np")
    return torch.from_numpy(ours.ExportedModel.from_pretrained(destination)(**batch)["logits"])


@pytest.mark.integrations
@pytest.mark.filterwarnings("ignore:.*differ in their")
@pytest.mark.parametrize("beside", ["the old tokenizer", "a stock tokenizer"])
def test_its_export_reads_so_too(
    chosen_beside_old_tokenizer, usual, with_phrases, tmp_path, beside
):
    folder = chosen_beside_old_tokenizer
    if beside == "a stock tokenizer":
        (folder / "pinyin_tables.json").unlink()
        save_stock_copy(usual, folder)
    expected = load(folder)(**with_phrases(TEXT, return_tensors="pt")).logits
    torch.testing.assert_close(exported_logits(folder, tmp_path / "export"), expected)


def test_a_chosen_reading_beside_its_own_tokenizer_gives_no_warning(
    chosen_beside_old_tokenizer, with_phrases
):
    with_phrases.save_pretrained(chosen_beside_old_tokenizer)
    with warnings.catch_warnings(record=True, action="always") as caught:
        load(chosen_beside_old_tokenizer)
    assert caught == []


@pytest.fixture
def trained_with_stock_tokenizer(model_folder, with_phrases, tmp_path):
    """The model has inherited phrases, and the stock tokenizer was loaded from a folder without."""
    load(model_folder).save_pretrained(tmp_path / "start")
    with_phrases.save_pretrained(tmp_path / "start")
    load(tmp_path / "start").save_pretrained(tmp_path / "trained")
    save_stock_copy(tokenizer_for(model_folder, "alone"), tmp_path / "trained")
    return tmp_path / "trained"


def test_a_stock_tokenizer_leaves_the_model_its_reading(trained_with_stock_tokenizer, usual):
    model = load(trained_with_stock_tokenizer)
    assert syllables_read_by(model, usual, TEXT) == SYLLABLES["phrases"]


def test_auto_tokenizer_then_reads_as_the_model(trained_with_stock_tokenizer):
    tokenizer = AutoTokenizer.from_pretrained(trained_with_stock_tokenizer)
    assert spelled(tokenizer(TEXT)["pinyin_ids"]) == SYLLABLES["phrases"]


def test_so_does_a_pipeline(trained_with_stock_tokenizer, with_phrases):
    classify = transformers.pipeline("text-classification", str(trained_with_stock_tokenizer))
    logits = classify.model(**with_phrases(TEXT, return_tensors="pt")).logits
    assert classify(TEXT)[0]["score"] == pytest.approx(logits.softmax(-1).max().item(), abs=1e-7)


def test_a_stock_tokenizer_beside_plain_bert_stays_stock(with_phrases, tmp_path):
    config = transformers.BertConfig(**samples.bert_config() | {"architectures": None})
    transformers.BertModel(config).save_pretrained(tmp_path)
    save_stock_copy(with_phrases, tmp_path)
    assert type(AutoTokenizer.from_pretrained(tmp_path)) is BertTokenizer


def test_options_that_a_stock_tokenizer_has_copied_count_for_nothing(with_phrases, tmp_path):
    save_stock_copy(with_phrases, tmp_path)
    assert ChineseBertTokenizer.from_pretrained(tmp_path).phrases == {}


def test_a_model_of_0_6_0_beside_a_stock_copy_reads_as_it_was_saved(tmp_path):
    saved = Path(__file__).parents[2] / "fixtures/saved-0.6.0"
    shutil.copytree(saved / "model", tmp_path, dirs_exist_ok=True)
    tokenizer = BertTokenizer.from_pretrained(saved / "tokenizer")
    tokenizer.save_pretrained(tmp_path)
    assert syllables_read_by(load(tmp_path), tokenizer, "单老师") == "shan4 lao3 shi1"


@pytest.mark.parametrize("size", [200, 280])
def test_the_tokenizer_from_before_a_resize_is_not_taken_for_the_new_one(
    model_folder, usual, tmp_path, size
):
    model = load(model_folder)
    model.resize_token_embeddings(size, mean_resizing=False)
    usual.save_pretrained(tmp_path)
    for _ in range(2):
        model.save_pretrained(tmp_path)
        model = load(tmp_path)
    with pytest.raises(ValueError, match=r"it was resized.*set_tokenizer"):
        model(torch.tensor([[5]]))


class Saved(NamedTuple):
    """What the oracle knows of a model or a tokenizer."""

    reading: str
    kind: str
    """A model's is chosen, inherited or outdated. A tokenizer's is ours or stock."""
    has_added_token: bool


def after_loading(model, tokenizer):
    """The rule, as the manual states it."""
    if model.kind == "chosen" or tokenizer is None or tokenizer.kind == "stock":
        return model
    if model.has_added_token and not tokenizer.has_added_token:
        return model
    return Saved(tokenizer.reading, "inherited", model.has_added_token)


class Folders(RuleBasedStateMachine):
    """Any steps, in any order, into either of two folders."""

    folder_names = st.sampled_from(["a", "b"])
    readings = st.sampled_from(list(OPTIONS))

    def __init__(self, published, root):
        super().__init__()
        self.published = published
        self.root = Path(tempfile.mkdtemp(dir=root))
        self.model = load(published).eval()
        self.expected = Saved("usual", "inherited", False)
        self.base = "published"  # None once the folder that the model came from is overwritten.
        self.models = {}
        self.tokenizers = {}

    def tokenizer(self, reading):
        return tokenizer_for(self.published, reading, self.expected.has_added_token)

    def folder_to_write(self, name):
        if name == self.base:
            self.base = None
        return self.root / name

    @rule(reading=readings)
    def set_tokenizer(self, reading):
        self.model.set_tokenizer(self.tokenizer(reading))
        self.expected = self.expected._replace(reading=reading, kind="chosen")

    @precondition(lambda self: not self.expected.has_added_token)
    @rule()
    def resize(self):
        had_room = len(self.model.bert.embeddings.reading["tokens"]) > self.model.config.vocab_size
        self.model.resize_token_embeddings(self.model.config.vocab_size + 1, mean_resizing=False)
        kind = self.expected.kind if had_room else "outdated"
        self.expected = self.expected._replace(kind=kind, has_added_token=True)

    @rule(name=folder_names)
    def save_model(self, name):
        self.model.save_pretrained(self.folder_to_write(name))
        self.models[name] = self.expected

    @rule(name=folder_names, reading=readings, kind=st.sampled_from(["ours", "stock"]))
    def save_tokenizer(self, name, reading, kind):
        save = ChineseBertTokenizer.save_pretrained if kind == "ours" else save_stock_copy
        save(self.tokenizer(reading), self.folder_to_write(name))
        self.tokenizers[name] = Saved(reading, kind, self.expected.has_added_token)

    @precondition(lambda self: self.models)
    @rule(data=st.data())
    def load_model(self, data):
        self.base = data.draw(st.sampled_from(sorted(self.models)))
        self.model = load(self.root / self.base)
        self.expected = after_loading(self.models[self.base], self.tokenizers.get(self.base))

    @precondition(lambda self: self.base and self.expected.kind != "outdated" and find_spec("peft"))
    @rule()
    def adapt_save_load_and_merge(self):
        import peft

        lora = peft.LoraConfig(
            task_type="SEQ_CLS", target_modules=["map_fc"], init_lora_weights=False
        )
        adapted = peft.get_peft_model(self.model, lora).eval()
        adapted.save_pretrained(self.root / "adapter")
        again = peft.AutoPeftModelForSequenceClassification.from_pretrained(self.root / "adapter")
        batch = self.tokenizer("usual")(TEXT + "狗", return_tensors="pt")
        if "set_tokenizer" in self.reading_of(again):  # Only if the base cannot read either.
            assert "set_tokenizer" in self.reading_of(load(self.root / self.base))
        else:
            del batch["pinyin_ids"]
        torch.testing.assert_close(again(**batch).logits, adapted(**batch).logits)
        self.model = adapted.merge_and_unload()
        self.base = None

    def reading_of(self, model):
        try:
            return syllables_read_by(model, self.tokenizer("usual"), TEXT)
        except ValueError as error:
            return str(error)

    @invariant()
    def the_model_reads_by_the_rule(self):
        if self.expected.kind == "outdated":
            assert "set_tokenizer" in self.reading_of(self.model)
        else:
            assert self.reading_of(self.model) == SYLLABLES[self.expected.reading]

    def teardown(self):
        shutil.rmtree(self.root)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
def test_any_steps_in_any_order(model_folder, tmp_path):
    examples = settings().max_examples // 16
    run_state_machine_as_test(
        lambda: Folders(model_folder, tmp_path),
        settings=settings(max_examples=examples, stateful_step_count=14),
    )
