"""No mask shows the pinyin of the token that it hides."""

import pytest
import transformers
from transformers import DataCollatorForLanguageModeling

import extra_tokenizers as ours
from extra_tokenizers import ChineseBertConfig, ChineseBertTokenizer, DataCollatorForPinyinMaskedLM
from extra_tokenizers.chinesebert.tasks import MODELS
from tests.support import samples
from tests.support.pinyin_seen import pinyin_read_by
from tests.support.samples import SENTENCES

torch = pytest.importorskip("torch", reason="needs the train extra")
ASKS_FOR_TOKENIZER = r"model\.set_tokenizer\(tokenizer\)"


@pytest.fixture
def bert(model_folder):
    return ChineseBertTokenizer.from_pretrained(model_folder)


@pytest.fixture
def model(model_folder):
    return ours.ChineseBertForMaskedLM.from_pretrained(model_folder)


def from_config(name="ChineseBertForMaskedLM", **changes):
    return getattr(ours, name)(ChineseBertConfig(**samples.bert_config() | changes)).eval()


def stock_batch(tokenizer):
    transformers.set_seed(0)
    rows = [tokenizer(text) for text in SENTENCES * 9]
    return dict(DataCollatorForLanguageModeling(tokenizer, mlm_probability=0.5)(rows))


def masked_by_hand(tokenizer):
    """银行在重庆, with the mask's id in place of 银. Without 银, 行 is read otherwise."""
    batch = tokenizer("银行在重庆", return_tensors="pt")
    batch["input_ids"][0, 1] = tokenizer.mask_token_id
    return dict(batch)


@pytest.mark.parametrize("name", MODELS)
def test_a_mask_written_into_the_ids_gives_the_output_of_the_masked_text(model_folder, bert, name):
    model = getattr(ours, name).from_pretrained(model_folder)
    by_hand, by_text = (
        {key: value[None] if "Choice" in name else value for key, value in batch.items()}
        for batch in (masked_by_hand(bert), bert("[MASK]行在重庆", return_tensors="pt"))
    )
    assert model(**by_hand)[0].equal(model(**by_text)[0])


def test_an_encoder_leaves_alone_an_id_that_it_only_guesses_to_be_the_mask(bert):
    batch = masked_by_hand(bert)
    assert pinyin_read_by(from_config("ChineseBertModel"), **batch).equal(batch["pinyin_ids"])


def test_a_resized_encoder_refuses_pinyin_under_its_earlier_mask(model_folder, bert):
    model = ours.ChineseBertModel.from_pretrained(model_folder)
    model.resize_token_embeddings(len(bert) + 1, mean_resizing=False)
    model(**bert("[MASK]行", return_tensors="pt"))
    with pytest.raises(ValueError, match=f"was resized.*{ASKS_FOR_TOKENIZER}"):
        model(**masked_by_hand(bert))


def test_an_encoder_that_cannot_read_zeroes_the_mask_that_it_was_told(model_folder):
    tokenizer = ChineseBertTokenizer.from_pretrained(model_folder, mask_token="[unused7]")
    model = from_config("ChineseBertModel", mask_token_id=7)
    seen = pinyin_read_by(model, **masked_by_hand(tokenizer))
    assert seen[0].tolist() == samples.rows("_ _ hang2 zai4 chong2 qing4 _")


@pytest.mark.parametrize("mask_token", ["[MASK]", "[unused7]"])
@pytest.mark.parametrize("has_labels", [True, False])
def test_the_stock_collators_batch_is_read_again(model, model_folder, mask_token, has_labels):
    tokenizer = ChineseBertTokenizer.from_pretrained(model_folder, mask_token=mask_token)
    model.set_tokenizer(tokenizer)
    batch = stock_batch(tokenizer) | ({} if has_labels else {"labels": None})
    expected = tokenizer.convert_ids_to_pinyin_ids(batch["input_ids"])
    assert pinyin_read_by(model, **batch).equal(expected)


def test_the_callers_batch_is_not_changed(model, bert):
    batch = stock_batch(bert)
    model(**batch)
    assert batch["pinyin_ids"].equal(stock_batch(bert)["pinyin_ids"])


def test_a_compiled_model_is_guarded_too(model, bert):
    compiled = torch.compile(model, backend="eager", fullgraph=True)
    batch = stock_batch(bert)
    assert compiled(**batch).loss == model(**batch | {"pinyin_ids": None}).loss


def test_none_turns_the_guard_off(model_folder, bert):
    model = ours.ChineseBertForMaskedLM.from_pretrained(model_folder, mask_token_id=None)
    batch = stock_batch(bert)
    assert pinyin_read_by(model, **batch).equal(batch["pinyin_ids"])


def test_typos_keep_their_pinyin(model, bert):
    batch = bert("行行行[MASK]喵喵喵喵", return_tensors="pt")
    for right in ("银银银银喵喵喵喵", "行行行行猫猫猫猫"):  # 喵 is [UNK].
        labels = bert(right, return_tensors="pt")["input_ids"]
        assert pinyin_read_by(model, **batch, labels=labels).equal(batch["pinyin_ids"])


@pytest.fixture
def retrained(bert):
    """A smaller vocabulary, in which [MASK] is id 4."""
    return bert.train_new_from_iterator(SENTENCES, 150)


@pytest.mark.parametrize("knows_tokenizer", [True, False])
def test_our_collators_batch_is_untouched(retrained, knows_tokenizer):
    model = from_config()
    if knows_tokenizer:
        model.set_tokenizer(retrained)
    collate = DataCollatorForPinyinMaskedLM(retrained, segmenter=list, mlm_probability=0.9, seed=0)
    batch = collate([retrained(text) for text in SENTENCES * 9])
    assert pinyin_read_by(model, **batch).equal(batch["pinyin_ids"])


@pytest.mark.parametrize("size", ["smaller", "larger", "from a configuration"])
@pytest.mark.parametrize("has_labels", [True, False])
def test_a_new_vocabulary_asks_for_its_tokenizer(model, retrained, size, has_labels):
    if size == "larger":
        retrained.add_tokens([f"word{number}" for number in range(300)])
    model.resize_token_embeddings(len(retrained), mean_resizing=False)
    if size == "from a configuration":
        model = from_config(vocab_size=len(retrained))
    with pytest.raises(ValueError, match=ASKS_FOR_TOKENIZER):
        model(**stock_batch(retrained) | ({} if has_labels else {"labels": None}))


@pytest.mark.parametrize("kind", ["not resized", "of the usual size"])
def test_the_labels_reveal_a_new_vocabulary(model, retrained, kind):
    if kind == "of the usual size":
        model = from_config(vocab_size=21128, hidden_size=2)
    with pytest.raises(ValueError, match=f"Id 4 seems to be the mask.*{ASKS_FOR_TOKENIZER}"):
        model(**stock_batch(retrained))


def test_ids_of_a_smaller_new_vocabulary_are_not_read_as_the_old(model, retrained):
    model.resize_token_embeddings(len(retrained))
    with pytest.raises(ValueError, match=ASKS_FOR_TOKENIZER):
        model(retrained("银行", return_tensors="pt")["input_ids"])


@pytest.mark.parametrize("order", ["resize first", "set_tokenizer first"])
def test_with_its_tokenizer_a_new_vocabulary_leaks_nothing(model, retrained, order):
    steps = [
        lambda: model.resize_token_embeddings(len(retrained), pad_to_multiple_of=64),
        lambda: model.set_tokenizer(retrained),
    ]
    for step in steps if order == "resize first" else reversed(steps):
        step()
    batch = stock_batch(retrained)
    expected = retrained.convert_ids_to_pinyin_ids(batch["input_ids"])
    assert pinyin_read_by(model, **batch).equal(expected)


def test_a_model_that_cannot_read_zeroes_the_tokens_that_its_labels_show_replaced(bert):
    batch = bert("银行重庆", return_tensors="pt")
    labels = batch["input_ids"].clone()
    batch["input_ids"][0, 1:3] = torch.tensor(bert.convert_tokens_to_ids(["[MASK]", "猫"]))
    seen = pinyin_read_by(from_config(), **batch, labels=labels)
    assert seen[0].tolist() == samples.rows("_ _ _ chong2 qing4 _")
