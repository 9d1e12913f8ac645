"""Every fast tokenizer of transformers as a base: it gives what it gives alone, or is refused."""

import json
import string
from functools import cache, partial

import pytest
import transformers
from datasets.fingerprint import Hasher
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers
from transformers import PreTrainedTokenizerFast
from transformers.models.auto import tokenization_auto

from extra_tokenizers import ExtraTokenizer, TokenOutput
from tests.support import reference
from tests.support.own_fields import call_with_tags, expected, subclass_of

REFUSED = {"CodeLlama", "LayoutLMv2", "LayoutLMv3", "LayoutXLM", "Luke", "MLuke", "MarkupLM"}
REFUSED |= {"RoFormer", "Udop"}
TEXTS = ["Alice met  Bob in Paris.", "a b", " the naïve 猫 🚀\n", ""]
WORDS = [["Unbelievably", "good", "!"], ["猫", "in", "Paris"]]
CUT = {"truncation": True, "max_length": 9}
WINDOWS = {"truncation": "only_second", "max_length": 14, "stride": 1}
CALLS = [
    ([TEXTS], {"return_offsets_mapping": True}),
    ([TEXTS, TEXTS[::-1]], {"padding": True} | CUT),
    ([WORDS, WORDS[::-1]], {"is_split_into_words": True, "padding": True, "padding_side": "left"}),
    ([["a", "b"], TEXTS[::2]], {"return_overflowing_tokens": True} | WINDOWS),
]


def fast_classes():
    names = sorted(filter(None, set(tokenization_auto.TOKENIZER_MAPPING_NAMES.values())))
    classes = {name: getattr(transformers, name, None) for name in names}
    return {
        name: cls
        for name, cls in classes.items()
        if isinstance(cls, type) and issubclass(cls, PreTrainedTokenizerFast)
    }


CLASSES = fast_classes()
SUPPORTED = [name for name in CLASSES if name.removesuffix("Tokenizer") not in REFUSED]


def generic_backend():
    backend = Tokenizer(models.WordLevel({"<unk>": 0, "a": 1, "bob": 2, "in": 3}, "<unk>"))
    backend.normalizer = normalizers.Lowercase()
    backend.pre_tokenizer = pre_tokenizers.Whitespace()
    return backend


def build(stock_class):
    """The class's default tokenizer, with letters added to its vocabulary."""
    if stock_class.__init__ is PreTrainedTokenizerFast.__init__ or "Parakeet" in str(stock_class):
        return stock_class(tokenizer_object=generic_backend())
    letters = [*string.ascii_letters, *pre_tokenizers.ByteLevel.alphabet(), "▁", "▁a", "▁in"]
    letters += ["<unk>", "[UNK]"]
    letters += [form.format(char) for char in string.ascii_lowercase for form in ("##{}", "{}</w>")]
    if "Pegasus" in str(stock_class):  # It has no default.
        vocab = [("<pad>", 0.0), ("</s>", 0.0), ("<unk>", 0.0)]
    else:
        vocab = json.loads(stock_class().backend_tokenizer.to_str())["model"]["vocab"]
    if isinstance(vocab, list):
        known = dict(vocab)
        pieces = known | {letter: -1.0 for letter in sorted(letters) if letter not in known}
        return stock_class(vocab=list(pieces.items()))
    tokens = dict.fromkeys([*sorted(vocab, key=vocab.get), *sorted(letters)])
    return stock_class(vocab={token: index for index, token in enumerate(tokens)})


@pytest.fixture(scope="module")
def folder_of(tmp_path_factory):
    @cache
    def save(name):
        folder = tmp_path_factory.mktemp(name)
        stock = build(CLASSES[name])
        if stock.pad_token is None:
            stock.add_special_tokens({"pad_token": "<pad>"})
        stock.save_pretrained(folder)
        return folder

    return save


def results(tokenizer):
    return [call_with_tags(tokenizer, *sides, **options) for sides, options in CALLS]


def expected_results(stock):
    return [expected(stock, *sides, **options) for sides, options in CALLS]


def tokens_and_text(tokenizer):
    return [(tokenizer.tokenize(text), tokenizer.decode(tokenizer.encode(text))) for text in TEXTS]


def test_the_sweep_is_wide():
    assert len(SUPPORTED) > 40


@pytest.mark.parametrize("name", SUPPORTED)
def test_a_subclass_gives_what_the_stock_class_gives(name, folder_of):
    stock = CLASSES[name].from_pretrained(folder_of(name))
    mine = subclass_of(CLASSES[name]).from_pretrained(folder_of(name))
    assert results(mine) == expected_results(stock)
    assert tokens_and_text(mine) == tokens_and_text(stock)
    assert_words_are_as_stock(mine, stock)


def words_without_a_function(tokenizer, call, options):
    """Pre-split words that need no offsets take a path of their own."""
    options = options | {"is_split_into_words": True, "return_special_tokens_mask": True}
    options |= {"return_token_type_ids": True}
    words = [*WORDS, [" a ", "", tokenizer.pad_token, "good", "a\nb", "a"]]
    by_sides = [call(tokenizer, *sides, **options) for sides in ([words], [words, words[::-1]])]
    return [{key: each[key] for key in each.keys() - {"codes"}} for each in by_sides]


def assert_words_are_as_stock(mine, stock):
    without_codes = partial(call_with_tags, return_codes=False)
    for options in ({}, CUT | {"padding": True}, {"add_special_tokens": False}):
        wanted = words_without_a_function(stock, expected, options)
        assert words_without_a_function(mine, without_codes, options) == wanted


@pytest.mark.parametrize("name", ["XLMRobertaTokenizer", "T5Tokenizer", "GPT2Tokenizer"])
def test_a_batch_of_words_goes_without_the_stock_call(name, folder_of, monkeypatch):
    mine = subclass_of(CLASSES[name]).from_pretrained(folder_of(name))
    words = [[f"a{number % 700}" for number in range(start, start + 9)] for start in range(800)]
    wanted = CLASSES[name].from_pretrained(folder_of(name))(words, is_split_into_words=True)
    monkeypatch.setattr("extra_tokenizers.encoding.stock.encode", None)
    encoded = mine(words, is_split_into_words=True, return_codes=False, return_tags=False)
    assert encoded["input_ids"] == wanted["input_ids"]


@pytest.mark.parametrize("method", ["tokens", "word_ids", "sequence_ids"])
def test_a_result_on_unigram_outlives_a_change_of_the_tokenizer(folder_of, method):
    def after_a_change(tokenizer_class, **options):
        tokenizer = tokenizer_class.from_pretrained(folder_of("T5Tokenizer"))
        encoded = tokenizer(WORDS, is_split_into_words=True, **options)
        tokenizer.add_tokens(["good"])
        tokenizer.add_eos_token = False
        return getattr(encoded, method)(0)

    stock_class = transformers.T5Tokenizer
    mine = after_a_change(subclass_of(stock_class), return_codes=False, return_tags=False)
    assert mine == after_a_change(stock_class)


def test_dropout_splits_each_occurrence_of_a_word_anew(dalle_folder):
    mine = subclass_of(transformers.RobertaTokenizer).from_pretrained(dalle_folder)
    mine.backend_tokenizer.model.dropout = 0.5
    encoded = mine([[" red"]] * 99, is_split_into_words=True, return_codes=False, return_tags=False)
    assert len(set(map(tuple, encoded["input_ids"]))) > 1


@pytest.mark.parametrize("name", SUPPORTED)
def test_its_saved_folder_loads_again(name, folder_of, tmp_path):
    own_class = subclass_of(CLASSES[name])
    mine = own_class.from_pretrained(folder_of(name))
    mine.save_pretrained(tmp_path)
    assert results(own_class.from_pretrained(tmp_path)) == results(mine)


@pytest.mark.parametrize(
    "name", [*sorted(CLASSES.keys() - SUPPORTED), "DPRReaderTokenizer", "RoCBertTokenizer"]
)
def test_any_other_class_is_refused_by_name(name, tmp_path):
    with pytest.raises(TypeError, match=f"Mine cannot be built on {name}"):
        subclass_of(getattr(transformers, name)).from_pretrained(tmp_path)


@pytest.mark.parametrize(
    ("name", "source", "target"),
    [
        ("NllbTokenizer", "eng_Latn", "fra_Latn"),
        ("MBartTokenizer", "en_XX", "ro_RO"),
        ("MBart50Tokenizer", "en_XX", "ro_RO"),
        ("SeamlessM4TTokenizer", "eng", "fra"),
    ],
)
def test_sources_and_targets_keep_their_languages(name, source, target, folder_of):
    def run(tokenizer_class, **tags):
        options = {"src_lang": source, "tgt_lang": target}
        if "Seamless" in name:
            options["additional_special_tokens"] = ["__eng__", "__fra__"]
        tokenizer = tokenizer_class.from_pretrained(folder_of(name), **options)
        both = tokenizer("a b", text_target="in", **tags)
        targets = tokenizer(text_target="a b")["input_ids"]
        return both["input_ids"], both["labels"], targets, tokenizer("a b", **tags)["input_ids"]

    stock = run(CLASSES[name])
    assert stock[0] != stock[2]
    assert run(subclass_of(CLASSES[name]), tags=[1, 2, 3]) == stock


@pytest.mark.parametrize("name", ["NllbTokenizer", "XLMRobertaTokenizer", "GPT2Tokenizer"])
def test_calls_do_not_describe_the_outputs_again(name, folder_of):
    described = []

    class Counting(ExtraTokenizer, CLASSES[name]):
        def extra_outputs(self):
            described.append(True)
            return [TokenOutput("same", by_id=range(len(self)))]

    tokenizer = Counting.from_pretrained(folder_of(name))
    tokenizer("a", text_target="b")
    described.clear()
    tokenizer("a", text_target="b")
    assert described == []


@pytest.mark.parametrize("name", ["NllbTokenizer", "XLMRobertaTokenizer"])
def test_a_backend_that_is_not_copied_follows_added_tokens(name, folder_of):
    stock = CLASSES[name].from_pretrained(folder_of(name))
    mine = subclass_of(CLASSES[name]).from_pretrained(folder_of(name))
    results(mine)
    for tokenizer in (mine, stock):
        tokenizer.backend_tokenizer.add_tokens(["Bob", *map(str, range(1000, 1200))])
    assert call_with_tags(mine, ["Bob 1199"]) == expected(stock, ["Bob 1199"])


def test_a_changed_part_of_a_unigram_backend_is_saved(folder_of, tmp_path):
    own_class = subclass_of(transformers.XLMRobertaTokenizer)
    mine = own_class.from_pretrained(folder_of("XLMRobertaTokenizer"))
    mine.backend_tokenizer.normalizer = normalizers.Lowercase()
    mine.save_pretrained(tmp_path)
    assert results(own_class.from_pretrained(tmp_path)) == results(mine)


@pytest.fixture
def lone_file(tmp_path):
    backend = generic_backend()
    backend.enable_truncation(2, direction="left")
    backend.enable_padding(direction="left", pad_token="<unk>")
    backend.save(str(tmp_path / "tokenizer.json"))
    return tmp_path / "tokenizer.json"


@pytest.mark.parametrize("by_folder", [True, False])
def test_the_generic_class_needs_only_a_tokenizer_json(lone_file, by_folder):
    path = lone_file.parent if by_folder else lone_file
    mine = subclass_of(PreTrainedTokenizerFast).from_pretrained(path)
    assert results(mine) == expected_results(PreTrainedTokenizerFast.from_pretrained(path))


def test_padding_in_tokenizer_json_does_not_unsettle_the_fingerprint(lone_file):
    mine = subclass_of(PreTrainedTokenizerFast).from_pretrained(lone_file.parent)
    before = Hasher.hash(mine)
    results(mine)
    assert Hasher.hash(mine) == before


def test_outputs_join_the_inputs_that_a_checkpoint_lists(lone_file):
    settings = {"model_input_names": ["input_ids"]}
    lone_file.with_name("tokenizer_config.json").write_text(json.dumps(settings))
    mine = subclass_of(PreTrainedTokenizerFast).from_pretrained(lone_file.parent)
    assert mine.model_input_names == ["input_ids", "doubled", "codes", "tags"]


def test_a_folder_without_a_vocabulary_is_refused(tmp_path):
    with pytest.raises(OSError, match="nor another vocabulary file that BertTokenizer reads"):
        subclass_of(transformers.BertTokenizer).from_pretrained(tmp_path)


def test_a_vocabulary_from_another_save_is_refused(folder_of, lone_file, tmp_path):
    own_class = subclass_of(transformers.GPT2Tokenizer)
    own_class.from_pretrained(folder_of("GPT2Tokenizer")).save_pretrained(tmp_path / "saved")
    lone_file.replace(tmp_path / "saved/tokenizer.json")
    with pytest.raises(ValueError, match="not the file that was saved"):
        own_class.from_pretrained(tmp_path / "saved")


REAL = {
    "openai-community/gpt2": "GPT2Tokenizer",
    "FacebookAI/roberta-base": "RobertaTokenizer",
    "FacebookAI/xlm-roberta-base": "XLMRobertaTokenizer",
    "google-t5/t5-small": "T5Tokenizer",
    "google-bert/bert-base-cased": "BertTokenizer",
}


@pytest.mark.downloads
@pytest.mark.parametrize("name", REAL)
def test_a_real_checkpoint_after_saving_and_loading(name, tmp_path):
    stock_class = CLASSES[REAL[name]]
    own_class = subclass_of(stock_class)
    options = {"pad_token": "<|endoftext|>"} if "gpt2" in name else {}
    own_class.from_pretrained(reference.repository(name), **options).save_pretrained(tmp_path)
    mine = own_class.from_pretrained(tmp_path)
    stock = stock_class.from_pretrained(name, **options)
    assert results(mine) == expected_results(stock)
    assert tokens_and_text(mine) == tokens_and_text(stock)
    assert_words_are_as_stock(mine, stock)


@pytest.mark.downloads
def test_capitals_on_gpt2():
    class Capitals(ExtraTokenizer, transformers.GPT2Tokenizer):
        def extra_outputs(self):
            return [TokenOutput("capitals", by_character=lambda text: [*map(str.isupper, text)])]

    tokenizer = Capitals.from_pretrained(reference.repository("openai-community/gpt2"))
    assert tokenizer("Alice met Bob in Paris")["capitals"] == [1, 0, 1, 0, 1]
