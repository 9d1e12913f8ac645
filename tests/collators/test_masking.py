import copy

import numpy as np
import pytest
from transformers import BertTokenizer

from extra_tokenizers import ChineseBertTokenizer, DataCollatorForPinyinMaskedLM, TokenOutput
from extra_tokenizers.collators.whole_words import word_numbers
from tests.support import reference, samples
from tests.support.process import needs_torch
from tests.support.samples import SENTENCES


def masker(tokenizer, **options):
    defaults = {"seed": 0, "return_tensors": "np", "segmenter": list}
    return DataCollatorForPinyinMaskedLM(tokenizer, **defaults | options)


def check_recipe(tokenizer, texts, **options):
    original = tokenizer(texts, padding=True, truncation=True, return_tensors="np")
    batch = masker(tokenizer, **options)([tokenizer(text, truncation=True) for text in texts])
    ids, pinyin, chosen = batch["input_ids"], batch["pinyin_ids"], batch["labels"] != -100
    ordinary = ~np.isin(original["input_ids"], tokenizer.all_special_ids)
    assert not (chosen & ~ordinary).any()
    assert chosen.any(axis=1)[ordinary.any(axis=1)].all()
    assert (batch["labels"][chosen] == original["input_ids"][chosen]).all()
    assert (ids[~chosen] == original["input_ids"][~chosen]).all()
    assert (pinyin[~chosen] == original["pinyin_ids"][~chosen]).all()

    masked = chosen & (ids == tokenizer.mask_token_id)
    kept = chosen & (ids == original["input_ids"])
    replaced = chosen & ~masked & ~kept
    assert chosen.sum() / ordinary.sum() == pytest.approx(0.15, abs=0.01)
    shares = [each.sum() / chosen.sum() for each in (masked, replaced, kept)]
    assert shares == pytest.approx([0.8, 0.1, 0.1], abs=0.015)
    assert not pinyin[masked].any()
    assert (pinyin[kept] == original["pinyin_ids"][kept]).all(axis=1).mean() > 0.99
    assert not np.isin(ids[replaced], tokenizer.all_special_ids).any()
    return list(zip(ids[replaced].tolist(), pinyin[replaced].tolist(), strict=True))


def test_the_recipe_on_real_text(real_bert):
    pytest.importorskip("rjieba", reason="needs the train extra")
    table = samples.read_json(reference.path("chinesebert-tokenizer/config/id2pinyin.json"))
    for index, row in check_recipe(real_bert, reference.reviews("dev")["text"], segmenter=None):
        assert row in table[str(index)]


@pytest.mark.parametrize("layout", ["bare", "original"])
def test_a_random_token_gets_one_of_its_own_readings(tmp_path, layout):
    tokenizer = ChineseBertTokenizer.from_pretrained(samples.write_chinesebert(tmp_path, layout))
    readings = {}
    for index, row in check_recipe(tokenizer, ["".join(SENTENCES) * 3] * 1500):
        readings.setdefault(tokenizer.decode([index]), set()).add(tokenizer.decode_pinyin(row))
    assert (readings["北"], readings["ok"]) == ({"bei3", "bei4"}, {None})
    assert readings["行"] >= {"xing2", "hang2"} if layout == "bare" else readings["行"] == {"heng2"}


@pytest.mark.parametrize("segmenter", [None, lambda text: ["我", "在", "重庆"]])
def test_a_word_is_masked_as_a_whole(bert, segmenter):
    if segmenter is None:
        pytest.importorskip("rjieba", reason="needs the train extra")

    def share_split(probability):
        collator = masker(bert, segmenter=segmenter, **probability)
        chosen = collator([bert("我在重庆")] * 2000)["labels"] != -100
        assert chosen[:, 3].any()
        return (chosen[:, 3] != chosen[:, 4]).mean()

    assert share_split({"whole_word_probability": 1}) == 0
    # One of the four tokens is chosen, and so half of the rows masked by token split the word.
    assert share_split({"whole_word_probability": 0}) == pytest.approx(0.5, abs=0.04)
    assert share_split({}) == pytest.approx(0.05, abs=0.015)


def test_words_come_from_tokens():
    tokens = [None, "重", "庆", "play", "##ing", "ok", None, "重", None, "庆"]
    seen = []

    def segmenter(text):
        seen.append(text)
        return text.replace("庆p", "庆 p").split()

    assert word_numbers(tokens, segmenter) == [-1, 0, 0, 1, 1, 2, -1, 3, -1, 4]
    assert seen == [" 重庆playing ok 重 庆"]
    with pytest.raises(ValueError, match="segmenter must return the words"):
        word_numbers(tokens, lambda text: ["北京"])


def test_other_fields_survive_and_rows_are_not_modified(bert):
    rows = [dict(bert(text), text=text, weights=[0.5] * (len(text) + 2)) for text in SENTENCES[:2]]
    rows = [row | {"input_ids": np.array(row["input_ids"])} for row in rows]
    before = repr(rows)
    batch = masker(bert, mlm_probability=1)(rows)
    assert (batch["text"], batch["weights"].shape) == (SENTENCES[:2], (2, 9))
    assert (batch["labels"] != -100).sum() == 4 + 7
    assert repr(rows) == before


def test_tokens_added_later_are_known(bert):
    tokenizer = copy.deepcopy(bert)
    collator = masker(tokenizer, mlm_probability=1)
    tokenizer.add_tokens(["狗"])
    tokenizer.add_tokens(["[URL]"], special_tokens=True)
    assert collator([tokenizer("狗[URL]")])["labels"].tolist() == [[-100, len(bert), -100, -100]]


def test_a_seed_repeats_runs_but_not_batches(bert):
    def run(seed):
        collator = masker(bert, seed=seed)
        return [collator([bert("".join(SENTENCES))])["labels"].tobytes() for _ in range(3)]

    assert run(1) == run(1)
    assert len({*run(1), *run(2)}) == 6


@needs_torch
@pytest.mark.slow
@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_masks_differ_between_epochs_and_workers(bert, start):
    from torch.utils.data import DataLoader

    def run(context):
        rows = [bert("".join(SENTENCES)).data] * 2
        options = {"num_workers": 2, "multiprocessing_context": context}
        loader = DataLoader(rows, collate_fn=masker(bert), **options)
        return [batch["labels"].tobytes() for _ in range(2) for batch in loader]

    masks = run(start)
    assert len(set(masks)) == 4
    assert masks == run("fork")


def test_wrong_uses_are_refused(bert, bert_folder):
    with pytest.raises(TypeError, match="needs a ChineseBertTokenizer"):
        masker(BertTokenizer.from_pretrained(bert_folder))
    with pytest.raises(ValueError, match="mlm_probability must be"):
        masker(bert, mlm_probability=15)


def test_the_arguments_of_the_stock_collator(bert):
    rows = [bert("".join(SENTENCES))] * 200
    shares = {"mask_replace_prob": 0.3, "random_replace_prob": 0.5}
    batch = masker(bert, mlm=True, whole_word_mask=False, **shares)(rows)
    ids, labels = (batch[name][batch["labels"] != -100] for name in ("input_ids", "labels"))
    found = [(ids == bert.mask_token_id).mean(), (ids == labels).mean()]
    assert found == pytest.approx([0.3, 0.2], abs=0.04)
    whole = masker(bert, whole_word_mask=True, segmenter=lambda text: [text.strip()])(rows)
    assert (whole["labels"][:, 1:-1] != -100).all()
    causal = masker(bert, mlm=False, mlm_probability=None)([bert("猫"), bert("银行")])
    assert causal["labels"][0].tolist() == [*bert.encode("猫"), -100]
    assert causal["pinyin_ids"].tolist() == bert(["猫", "银行"], padding=True)["pinyin_ids"]
    with pytest.raises(ValueError, match="add up to 1"):
        masker(bert, mask_replace_prob=1)


@pytest.mark.parametrize("form", [list, np.array])
def test_bare_ids_get_their_pinyin_before_masking(bert, form):
    rows = [bert(text, return_token_type_ids=False) for text in SENTENCES]
    bare = masker(bert)([form(row["input_ids"]) for row in rows])
    np.testing.assert_equal(bare.data, masker(bert)(rows).data)


def test_habits_from_the_stock_collator(bert):
    rows, options = [bert("我喜欢猫" * 20)], {"segmenter": list, "return_tensors": None}
    expected = DataCollatorForPinyinMaskedLM(bert, seed=3, **options)(rows)["labels"]
    collator = DataCollatorForPinyinMaskedLM(bert, seed=0, **options)
    assert collator(rows)["labels"] != expected
    collator.seed = 3
    labels = collator(rows, return_tensors="np")["labels"]
    assert (type(labels), labels.tolist()) == (np.ndarray, expected)
    assert type(collator(rows)["labels"]) is list
    collator.whole_word_mask = False
    assert collator.whole_word_probability == 0
    with pytest.raises(ValueError, match="return_tensors must be"):
        collator(rows, "jax")


def test_rows_without_pinyin_are_read_before_they_are_masked(bert):
    def masked(**options):
        collator = DataCollatorForPinyinMaskedLM(bert, return_tensors=None, segmenter=list, seed=0)
        return collator([bert(text, **options) for text in SENTENCES]).data

    assert masked(return_pinyin_ids=False) == masked()


def test_a_subclasss_outputs_give_no_answer_away(bert_folder):
    class More(ChineseBertTokenizer):
        def extra_outputs(self):
            codes = TokenOutput("codes", by_character=lambda text: [*map(ord, text)])
            return [*super().extra_outputs(), codes, TokenOutput("same", by_id=range(len(self)))]

    tokenizer = More.from_pretrained(bert_folder)
    options = {"mlm_probability": 0.5, "mask_replace_prob": 0.5, "random_replace_prob": 0.5}
    batch = masker(tokenizer, **options)([tokenizer(text) for text in SENTENCES])
    original = tokenizer(SENTENCES, padding=True, return_tensors="np")
    assert (batch["same"] == batch["input_ids"]).all()
    assert (batch["codes"] == np.where(batch["labels"] == -100, original["codes"], 0)).all()
