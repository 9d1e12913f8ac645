"""`DataCollatorForMaskedLMWithExtraFields`."""

import pickle
from itertools import pairwise

import numpy as np
import pytest
from transformers import BertTokenizer, GPT2Tokenizer, RobertaTokenizer

from extra_tokenizers import DataCollatorForMaskedLMWithExtraFields
from tests.support.own_fields import subclass_of

TEXT = "playing ok, a red 猫 " * 5
TAGS = [9] * len(TEXT)


def masker(tokenizer, **options):
    defaults = {"seed": 0, "return_tensors": "np"}
    return DataCollatorForMaskedLMWithExtraFields(tokenizer, **defaults | options)


@pytest.fixture(scope="module", params=["WordPiece", "BPE"])
def mine(request, bert_folder, dalle_folder):
    if request.param == "WordPiece":
        return subclass_of(BertTokenizer).from_pretrained(bert_folder)
    return subclass_of(RobertaTokenizer).from_pretrained(dalle_folder)


@pytest.fixture(scope="module")
def batches(mine):
    """The same rows, padded only and masked."""
    rows = [mine(TEXT, tags=TAGS), mine("ok", tags=[9, 9])] * 400
    return mine.pad(rows, return_tensors="np"), masker(mine)(rows)


def test_labels_hold_the_chosen_ids(batches):
    plain, masked = batches
    chosen = masked["labels"] != -100
    assert (masked["labels"][chosen] == plain["input_ids"][chosen]).all()


def test_special_tokens_and_padding_are_never_chosen(batches):
    plain, masked = batches
    assert (masked["labels"][plain["tags"] < 0] == -100).all()


def test_the_shares_are_the_stock_collators(mine, batches):
    plain, masked = batches
    chosen = masked["labels"] != -100
    ordinary = ~np.isin(plain["input_ids"], mine.all_special_ids)
    ids = masked["input_ids"][chosen]
    shares = [chosen[ordinary].mean(), (ids == mine.mask_token_id).mean()]
    assert shares == pytest.approx([0.15, 0.8], abs=0.025)


def test_an_output_by_id_follows_the_new_ids(batches):
    _, masked = batches
    is_token = masked["attention_mask"] == 1
    assert (masked["doubled"] == 2 * masked["input_ids"])[is_token].all()


@pytest.mark.parametrize("name", ["codes", "tags"])
def test_other_outputs_are_zero_where_the_token_has_changed(batches, name):
    plain, masked = batches
    assert not masked[name][masked["input_ids"] != plain["input_ids"]].any()


@pytest.mark.parametrize("name", ["input_ids", "codes", "tags"])
def test_tokens_that_are_not_chosen_stay(batches, name):
    plain, masked = batches
    assert (masked[name] == plain[name])[masked["labels"] == -100].all()


def test_whole_words_are_chosen_together(mine):
    row = mine("playing ok, playing", return_tags=False)
    chosen = masker(mine, whole_word_mask=True)([row] * 200)["labels"] != -100
    words = row.word_ids()[1:-1]
    together = [(chosen[:, at] == chosen[:, at + 1]).all() for at in range(1, len(words))]
    assert together == [first == second for first, second in pairwise(words)]


def test_a_stock_tokenizer_is_enough(bert_folder):
    stock = BertTokenizer.from_pretrained(bert_folder)
    batch = masker(stock, mlm_probability=1)([stock.encode("ok")])
    assert batch["labels"].tolist() == [[-100, stock.convert_tokens_to_ids("ok"), -100]]


def test_a_pickle_goes_on_with_the_same_masks(bert_folder):
    stock = BertTokenizer.from_pretrained(bert_folder)
    collator = masker(stock, return_tensors=None)
    assert pickle.loads(pickle.dumps(collator))([stock(TEXT)]) == collator([stock(TEXT)])


def test_a_tokenizer_without_a_mask_token_is_refused():
    with pytest.raises(TypeError, match="this GPT2Tokenizer has none"):
        masker(GPT2Tokenizer())
