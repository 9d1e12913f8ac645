"""Our functions neither read nor change the settings on a stock tokenizer's backend."""

import gc
import weakref

import pytest
import transformers
from tokenizers import AddedToken, normalizers
from transformers import BertTokenizer
from transformers.models.auto.tokenization_auto import TOKENIZER_MAPPING_NAMES

from extra_tokenizers import encode_entities, encode_questions
from extra_tokenizers.runtime.private_backend import with_private_backend
from tests.support.samples import SENTENCES

TEXT = "Hello [MASK] <s> <mask> 银行行长 OK, New York!"
MANY_TOKENS = [f"word{number}" for number in range(40)]
BIO = ["O", "B-LOC", "I-LOC"]
JOBS = {
    "entities": lambda tokenizer: encode_entities(
        [{"text": text} for text in [*SENTENCES, TEXT]], tokenizer, BIO, entities=None
    ),
    "questions": lambda tokenizer: encode_questions(
        [{"question": "猫", "context": TEXT}], tokenizer, answers=None
    ),
}


class Interrupted(BertTokenizer):
    """As if another thread always called this tokenizer just after our call had set it up."""

    shared = None

    def set_truncation_and_padding(self, *args, **kwargs):
        super().set_truncation_and_padding(*args, **kwargs)
        self.shared.enable_truncation(4)
        self.shared.enable_padding(length=64, direction="left")


@pytest.fixture
def stock(bert):
    return BertTokenizer(bert.get_vocab())


def private_ids(tokenizer):
    with with_private_backend(tokenizer) as private:
        return private(TEXT)["input_ids"]


@pytest.mark.parametrize("job", JOBS)
def test_another_threads_settings_do_not_reach_our_call(bert, stock, job):
    interrupted = Interrupted(bert.get_vocab())
    interrupted.shared = interrupted.backend_tokenizer
    assert JOBS[job](interrupted).to_dict() == JOBS[job](stock).to_dict()


@pytest.mark.parametrize("job", JOBS)
def test_our_call_leaves_another_threads_settings(stock, job):
    stock(TEXT, max_length=16, truncation=True, padding="max_length")
    before = stock.backend_tokenizer.to_str()
    JOBS[job](stock)
    assert stock.backend_tokenizer.to_str() == before


def test_two_calls_at_once_get_two_backends(stock):
    stock.add_tokens(MANY_TOKENS)
    private_ids(stock)
    with with_private_backend(stock) as first, with_private_backend(stock) as second:
        assert first.backend_tokenizer is not second.backend_tokenizer


def test_a_later_call_reuses_a_backend_with_many_added_tokens(stock):
    stock.add_tokens(MANY_TOKENS)
    with with_private_backend(stock) as first:
        pass
    with with_private_backend(stock) as second:
        assert first.backend_tokenizer is second.backend_tokenizer


class Respell:
    def normalize(self, normalized):
        normalized.replace("OK", "KO")


def swap_vocabulary(tokenizer):
    backend = tokenizer.backend_tokenizer
    vocab = backend.get_vocab(with_added_tokens=False)
    vocab["银"], vocab["行"] = vocab["行"], vocab["银"]
    backend.model = type(backend.model)(vocab, unk_token="[UNK]")


def set_part(name, part):
    return lambda tokenizer: setattr(tokenizer.backend_tokenizer, name, part)


CHANGES = {
    "a new token": lambda tokenizer: tokenizer.add_tokens(["行长"]),
    "new flags": lambda tokenizer: tokenizer.add_tokens([AddedToken("ell", single_word=True)]),
    "a vocabulary": swap_vocabulary,
    "no normalizer": set_part("normalizer", None),
    "a normalizer in Python": set_part("normalizer", normalizers.Normalizer.custom(Respell())),
    "no pre-tokenizer": set_part("pre_tokenizer", None),
    "no post-processor": set_part("post_processor", None),
    "a setting": lambda tokenizer: setattr(tokenizer, "split_special_tokens", True),
}


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("others", [[], MANY_TOKENS], ids=["few", "many"])
def test_a_change_to_the_tokenizer_takes_effect(stock, change, others):
    stock.add_tokens(["ell", *others])
    private_ids(stock)
    CHANGES[change](stock)
    assert private_ids(stock) == stock(TEXT)["input_ids"]


def test_a_tokenizer_is_not_kept_alive(bert):
    tokenizer = BertTokenizer(bert.get_vocab())
    private_ids(tokenizer)
    reference = weakref.ref(tokenizer)
    del tokenizer
    gc.collect()
    assert reference() is None


def outcome(call):
    try:
        return call(TEXT, "New York").data
    except Exception as error:  # Some take no plain text, and some have no vocabulary by default.
        return repr(error)


@pytest.mark.parametrize("name", sorted(set(filter(None, TOKENIZER_MAPPING_NAMES.values()))))
def test_each_fast_class_encodes_alike_on_a_private_backend(name):
    try:
        tokenizer = getattr(transformers, name)()
    except Exception:
        pytest.skip("needs files or another library")
    if not getattr(tokenizer, "is_fast", False):
        pytest.skip("has no backend")
    tokenizer.add_tokens(["New York", AddedToken("银行", normalized=False, lstrip=True)])
    with with_private_backend(tokenizer) as private:
        assert outcome(private) == outcome(tokenizer)
