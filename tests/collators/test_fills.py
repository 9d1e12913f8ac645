"""What the padding holds, where a field's values decide that."""

import numpy as np
import pytest
from datasets import Dataset

from extra_tokenizers import DataCollatorForPinyinMaskedLM, Field
from tests.support.process import needs_torch

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
SHORT, LONG = [5, 6, 7], [5, 6, 7, 8, 9, 10, 11]


def two_rows(**columns):
    columns = {"input_ids": (SHORT, LONG)} | columns
    return [{name: values[row] for name, values in columns.items()} for row in (0, 1)]


@pytest.mark.parametrize("name", ["ner_tags", "tags", "targets"])
@pytest.mark.parametrize("container", [list, np.array])
@pytest.mark.parametrize("declared", [False, True])
def test_tags_that_hold_minus_100_are_labels(make, name, container, declared):
    rows = two_rows(**{name: (container([1, 1, 1]), container([-100] + [1] * 6))})
    fields = {name: Field("input_ids")} if declared else None
    assert make(fields=fields)(rows)[name][0].tolist() == [1, 1, 1] + [-100] * 5


def test_tags_without_minus_100_keep_0_as_a_crf_needs(make):
    assert make()(two_rows(tags=([1] * 3, [1] * 7)))["tags"][0].tolist() == [1] * 3 + [0] * 5


@pytest.mark.parametrize("container", [list, Dataset.from_list])
@pytest.mark.parametrize("fields", [None, {"tags": Field("input_ids")}])
def test_from_dataset_finds_the_one_row_that_holds_it(make, container, fields):
    plain = two_rows(tags=([1] * 3, [1] * 7))
    rows = plain * 500
    rows[333] = {"input_ids": LONG, "tags": [1] * 6 + [-100]}
    assert make(container(rows), fields=fields)(plain)["tags"][0, -1] == -100


def test_a_batch_that_is_filled_otherwise_than_an_earlier_one_warns(make):
    collator = make()
    collator(two_rows(tags=([-100] * 3, [1] * 7)))
    with pytest.warns(UserWarning, match=r"padded with 0 in this batch.*fill=-100"):
        collator(two_rows(tags=([1] * 3, [1] * 7)))


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"fields": {"labels_chosen": Field("input_ids_chosen")}},
        {"per_token": {"labels_chosen": False}},
    ],
)
def test_a_declaration_without_a_fill_keeps_the_fill(make, options):
    rows = [{"input_ids_chosen": ids, "labels_chosen": ids} for ids in (SHORT, LONG)]
    assert make(**options)(rows)["labels_chosen"][0, -1] == -100


def test_sequence_ids(make):
    rows = two_rows(sequence_ids=([None, 0, None], [None, 0, None, 1, 1, 1, None]))
    assert make()(rows)["sequence_ids"][0].tolist() == [-100, 0] + [-100] * 6


def test_nan_beside_whole_numbers_stays(make):
    rows = two_rows(weights=(np.float32([1, np.nan, 2]), np.ones(7, np.float32)))
    np.testing.assert_equal(make()(rows)["weights"][0, :4], [1, np.nan, 2, 0])


@pytest.mark.parametrize("from_dataset", [False, True])
def test_the_ids_of_each_tokens_characters(make, from_dataset):
    rows = two_rows(char_input_ids=([[9] * 50] * 3, [[9] * 50] * 7))
    batch = make(rows if from_dataset else None)(rows)
    assert batch["char_input_ids"].shape == (2, 8, 50)
    assert batch["char_input_ids"][0, :, 0].tolist() == [9] * 3 + [0] * 5


def test_several_other_texts_are_not_taken_for_characters(make):
    rows = [{"input_ids": SHORT, "negative_input_ids": [SHORT, LONG, SHORT]}]
    assert make()(rows)["negative_input_ids"].shape == (1, 3, 7)


GRIDS = two_rows(labels=(np.ones((2, 3, 3), int).tolist(), np.zeros((2, 7, 7), int).tolist()))


@pytest.mark.parametrize(
    ("dataset", "fields"),
    [(None, None), (GRIDS, None), (None, {"labels": Field(None, "input_ids", "input_ids")})],
)
def test_multi_hot_grids_warn_of_their_fill(make, dataset, fields):
    declaration = r"Field\(None, 'input_ids', 'input_ids', fill=0\)"
    with pytest.warns(UserWarning, match=f"padded with -100.*{declaration}"):
        assert make(dataset, fields=fields)(GRIDS)["labels"].shape == (2, 2, 8, 8)


def test_multi_hot_grids_with_a_declared_fill(make):
    assert make(pad_values={"labels": 0})(GRIDS)["labels"].min() == 0


def causal(length, hidden):
    return np.triu(np.full((length, length), hidden, np.float32), 1)


@pytest.mark.parametrize("hidden", [-1e4, -np.inf, 0])
@pytest.mark.parametrize("from_dataset", [False, True])
def test_an_additive_mask_hides_the_padding(make, hidden, from_dataset):
    rows = two_rows(attention_mask=(causal(3, hidden).tolist(), causal(7, hidden).tolist()))
    mask = make(rows if from_dataset else None)(rows)["attention_mask"]
    assert (mask[0, :, 3:] == np.finfo(np.float32).min).all()
    np.testing.assert_equal(mask[0, :3, :3], causal(3, hidden))


def test_a_square_mask_of_ones_is_not_additive(make):
    rows = two_rows(attention_mask=(np.ones((3, 3)), np.ones((7, 7))))
    assert make()(rows)["attention_mask"].min() == 0


@needs_torch
@pytest.mark.parametrize("attention", ["eager", "sdpa"])
@pytest.mark.parametrize("hidden", [-1e4, -np.inf])
def test_with_an_additive_mask_a_row_gives_what_it_gives_alone(make, attention, hidden):
    import torch
    from transformers import BertConfig, BertModel

    sizes = {"hidden_size": 8, "num_attention_heads": 2, "num_hidden_layers": 2}
    model = BertModel(BertConfig(vocab_size=20, attn_implementation=attention, **sizes)).eval()
    rows = two_rows(attention_mask=(causal(3, hidden)[None], causal(7, hidden)[None]))
    batch = make(return_tensors="pt")(rows)
    assert batch["attention_mask"].shape == (2, 1, 8, 8)
    states = model(**batch)[0]
    alone = model(torch.tensor([SHORT]), torch.tensor(causal(3, hidden)[None, None]))[0]
    torch.testing.assert_close(states[:1, :3], alone)
    assert not states.isnan().any()


def test_masking_never_overwrites_labels(bert):
    collator = DataCollatorForPinyinMaskedLM(bert, return_tensors="np", segmenter=list)
    with pytest.raises(ValueError, match="already have a 'labels' column"):
        collator([{**bert("银行"), "labels": [-100, 1, 2, -100]}])


def test_masking_takes_labels_that_only_copy_the_ids(bert):
    collator = DataCollatorForPinyinMaskedLM(bert, return_tensors="np", segmenter=list)
    rows = [{**bert(text), "labels": bert.encode(text)} for text in ("银行", "猫")]
    assert collator(rows)["labels"][:, 0].tolist() == [-100, -100]
