"""Added tokens have one id on every path."""

import copy
import pickle
import threading

import pytest
from datasets.fingerprint import Hasher
from hypothesis import given, strategies as st
from tokenizers import AddedToken

from tests.support.oracle import check_call, observe
from tests.support.process import WITHOUT_TORCH, python
from tests.support.strategies import ADDED

EMPTY_TOKENS = """
import copy, pickle, resource
from tokenizers import normalizers
from extra_tokenizers import ChineseBertTokenizer
resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))

plain = ChineseBertTokenizer.from_pretrained(sys.argv[1])
tokenizer, size = copy.deepcopy(plain), len(plain)
tokens = ["\\ue0ef", "银行", "\\u200b", "\\u0301", *(f"词{n}" for n in range(int(sys.argv[2])))]
tokenizer.add_tokens(tokens)
tokenizer.save_pretrained("saved")
text, expected = "猫\\ue0ef o\\u200bk 银行", [*plain.encode("猫 ok")[:-1], size + 1, 102]
loaded = ChineseBertTokenizer.from_pretrained("saved")
for each in (tokenizer, loaded, pickle.loads(pickle.dumps(tokenizer))):
    assert each.convert_tokens_to_ids(tokens[:4]) == [*range(size, size + 4)]
    assert each.convert_ids_to_tokens([*range(size, size + 4)]) == tokens[:4]
    assert each.encode(text) == each(text)[0].ids == expected
    assert each([text] * 99)["input_ids"][0] == expected
    assert each([text, (text, text)])["input_ids"][0] == expected

class Nothing:
    def normalize(self, text):
        text.replace("\\ue0ef", "")

tokenizer.backend_tokenizer.normalizer = normalizers.Normalizer.custom(Nothing())
try:
    tokenizer(text)
except ValueError as error:
    print(error)
"""


@pytest.mark.slow
@pytest.mark.repeated
@pytest.mark.parametrize("others", [0, 400])
def test_a_token_that_normalizes_to_nothing_keeps_its_id_and_never_matches(
    bert_folder, tmp_path, others
):
    """In a process with a cap on memory, all of which the backend would use up."""
    pytest.importorskip("resource")
    result = python("-c", WITHOUT_TORCH + EMPTY_TOKENS, bert_folder, others, cwd=tmp_path)
    assert "normalizes to nothing" in result.stdout


MANY = [f"词{number}" for number in range(400)]
DIRECT_CHANGES = {
    "a new token": (["喜欢"], "我喜欢猫"),
    "a piece of a word": (["a"], "猫 playing"),
    "a token of the vocabulary": (["[unused1]"], "猫[unused1]"),
    "one without letters": (["##〇"], "猫##〇"),
    "new flags": ([AddedToken("银行", lstrip=True)], "在银行"),
}


@pytest.mark.parametrize("change", DIRECT_CHANGES)
@pytest.mark.parametrize("others", [0, 100, 400])
@pytest.mark.parametrize("count", [None, 2, 99])
def test_a_change_to_the_added_tokens_takes_effect(bert, change, others, count):
    tokenizer, (tokens, text) = copy.deepcopy(bert), DIRECT_CHANGES[change]
    tokenizer.add_tokens(["银行", *MANY[:others]])
    texts, options = [text] * count if count else text, {"return_offsets_mapping": True}
    before = [observe(tokenizer(texts, **options)) for _ in range(2)][-1]
    # Among many added tokens, only one that gets a new id may be added directly on the backend.
    is_direct = not others or change == "a new token"
    (tokenizer.backend_tokenizer if is_direct else tokenizer).add_tokens(tokens)
    assert observe(tokenizer(texts, **options)) != before
    check_call(tokenizer, texts, **options)


def test_add_tokens_takes_effect_where_the_quick_check_sees_nothing(bert):
    tokenizer = copy.deepcopy(bert)
    tokenizer.add_tokens(MANY)
    assert tokenizer("我猫") == tokenizer("我猫")
    tokenizer.add_tokens([AddedToken("猫", lstrip=True)])
    check_call(tokenizer, "我猫", return_offsets_mapping=True)


WORD = st.text("银行猫，", min_size=1, max_size=3)
FLAGS = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized", "special"), st.booleans())


@given(
    added=st.lists(WORD | st.builds(AddedToken, WORD, **FLAGS) | ADDED, max_size=6, unique_by=str),
    texts=st.lists(
        st.text("银行猫银行猫， aA\u200b\u0301\uf900한", max_size=30), min_size=1, max_size=3
    ),
    others=st.sampled_from([0, 40, 400]),
    split_special_tokens=st.booleans(),
)
def test_added_tokens_that_overlap(bert, added, texts, others, split_special_tokens):
    tokenizer = copy.deepcopy(bert)
    tokenizer.add_tokens([*added, *MANY[:others]])
    for each in (texts, *texts, *texts):  # The second time, the characters are known.
        check_call(
            tokenizer, each, return_offsets_mapping=True, split_special_tokens=split_special_tokens
        )


class CountingBackend:
    """Counts how often all the added tokens are fetched."""

    def __init__(self, backend):
        self.backend, self.fetches = backend, 0

    def __getattr__(self, name):
        self.fetches += name == "get_added_tokens_decoder"
        return getattr(self.backend, name)


def test_many_added_tokens_are_not_fetched_for_each_call(bert):
    tokenizer = copy.deepcopy(bert)
    tokenizer.add_tokens(["喜欢", *MANY])
    tokenizer("猫")
    tokenizer._tokenizer = backend = CountingBackend(tokenizer.backend_tokenizer)
    assert tokenizer.tokenize("我喜欢猫") == ["我", "喜欢", "猫"]
    assert tokenizer.tokenize("银行 ok") == ["银", "行", "ok"]
    assert backend.fetches == 0


@pytest.mark.parametrize("others", [0, 99])
def test_tokens_that_normalize_alike_have_one_id_on_every_path(bert, others):
    for _ in range(8):  # Each backend chooses at random.
        tokenizer = copy.deepcopy(bert)
        tokenizer.add_tokens(["iPadOS", "ipados", *(f"t{number}" for number in range(others))])
        results = [
            tokenizer("新ipados")["input_ids"],
            tokenizer("新ipados")[0].ids,
            tokenizer("新ipados", return_offsets_mapping=True)["input_ids"],
            tokenizer(["新ipados"] * 50, truncation=True)["input_ids"][0],
            tokenizer(["新ipados", ("猫", "猫")])["input_ids"][0],
            tokenizer.encode_columns(["新ipados"])["input_ids"][0].as_py(),
            pickle.loads(pickle.dumps(tokenizer)).encode("新ipados"),
        ]
        assert {ids[2] for ids in results} == {len(bert)}


@pytest.mark.parametrize("texts", [["含锶"], ["含锶"] * 50, ["含锶", ("猫", "猫")]])
def test_an_added_token_is_shown_as_it_was_added(bert, texts):
    tokenizer = copy.deepcopy(bert)
    tokenizer.add_tokens(["锶"])
    assert tokenizer(texts).tokens() == ["[CLS]", "[UNK]", "锶", "[SEP]"]


def test_another_threads_options_never_reach_a_pickle(bert):
    tokenizer = copy.deepcopy(bert)
    tokenizer.add_tokens([f"词{number}" for number in range(1000)])
    fingerprint = Hasher.hash(tokenizer)
    stop = threading.Event()

    def call():
        while not stop.is_set():
            tokenizer("a b", truncation=True, max_length=7)

    thread = threading.Thread(target=call)
    thread.start()
    try:
        for _ in range(30):
            assert pickle.loads(pickle.dumps(tokenizer)).backend_tokenizer.truncation is None
            assert Hasher.hash(tokenizer) == fingerprint
    finally:
        stop.set()
        thread.join()


def test_a_texts_ids_do_not_depend_on_its_batch(bert):
    tokenizer = copy.deepcopy(bert)
    tokenizer.add_tokens([*MANY, "[SEP]"])
    text, options = "猫[SEP]ok", {"split_special_tokens": True}
    alone = tokenizer(text, **options)["input_ids"]
    for batch in ([text], [text] * 99, [text, (text, text)]):
        assert tokenizer(batch, **options)["input_ids"][0] == alone
