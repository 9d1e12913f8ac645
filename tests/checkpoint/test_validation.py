"""Files are checked against each other and against limits, and options against slips."""

import copy
import warnings

import pytest
from transformers import AutoTokenizer

from extra_tokenizers import ChineseBertTokenizer, DalleBartTokenizer
from tests.support import reference, samples
from tests.support.samples import read_json, update_json, wordpieces, write_json, write_lines

TOKENS = wordpieces()


@pytest.mark.parametrize(
    ("layout", "lines", "message"),
    [
        ("bare", ["token", *TOKENS], "header"),
        ("original", ["token", *TOKENS], "header"),
        ("original", ["[tokens]", *TOKENS], "shifted"),
        ("original", [*TOKENS[:9], *["x"] * 120, *TOKENS[9:]], "shifted"),
        ("original", TOKENS[:-20], "config.json says"),
        ("no config", TOKENS[:150], "id2pinyin has"),
    ],
)
def test_a_shifted_or_cut_vocabulary(tmp_path, layout, lines, message):
    write_lines(samples.write_chinesebert(tmp_path, layout) / "vocab.txt", lines)
    if layout == "no config":
        (tmp_path / "config.json").unlink()
    with pytest.raises(ValueError, match=rf"vocab\.txt .*{message}"):
        ChineseBertTokenizer.from_pretrained(tmp_path)


def test_a_vocabulary_may_differ_from_the_models_table_for_a_reason(tmp_path):
    folder = samples.write_chinesebert(tmp_path)
    write_json(folder / "added_tokens.json", {"新词": len(TOKENS)})
    for size in (len(TOKENS) + 1, 384):
        update_json(folder / "config.json", vocab_size=size)
        with warnings.catch_warnings(action="error"):
            assert len(ChineseBertTokenizer.from_pretrained(folder)) == len(TOKENS) + 1
    update_json(folder / "config.json", vocab_size=len(TOKENS) - 2)
    with pytest.warns(UserWarning, match="added at the end"):
        ChineseBertTokenizer.from_pretrained(folder)


@pytest.mark.parametrize(("real", "kept"), [(False, 1), (False, 20), (False, -1), (True, 500)])
def test_cut_merges(dalle_folder, tmp_path, real, kept):
    folder = reference.path("dalle-mini") if real else dalle_folder
    lines = (folder / "merges.txt").read_text("utf-8").rstrip("\n").split("\n")
    write_lines(tmp_path / "merges.txt", lines[:kept])
    with pytest.raises(ValueError, match=r"merges\.txt is cut off"):
        DalleBartTokenizer(folder / "vocab.json", tmp_path / "merges.txt")


def test_huge_ids(kind, tokenizer, folder):
    if kind == "dallebart":
        path, change = folder / "vocab.json", {"far": 2**31}
    else:
        path, change = folder / "config/id2pinyin.json", {str(2**31): samples.rows("a1")}
    before = path.read_bytes()
    update_json(path, **change)
    with pytest.raises(ValueError, match=rf"{path.name}.* 2,147,483,648, but the limit is"):
        type(tokenizer).from_pretrained(folder)
    path.write_bytes(before)
    tokenizer.backend_tokenizer.save(str(path := folder / "tokenizer.json"))
    content = read_json(path)
    content["model"]["vocab"]["far"] = 2**31
    write_json(path, content)
    with pytest.raises(ValueError, match=r"tokenizer\.json .* limit is 1,000,000"):
        type(tokenizer).from_pretrained(folder)


@pytest.mark.parametrize("depth", [65, 600, 100_000])
def test_deep_json(tokenizer_class, folder, depth):
    (folder / "tokenizer_config.json").write_text('{"a": ' + "[" * depth + "]" * depth + "}")
    with pytest.raises(ValueError, match=r"tokenizer_config\.json is nested more than 64"):
        tokenizer_class.from_pretrained(folder)


def test_a_long_phrase(bert_folder):
    def load(length):
        phrases = {"猫" * length: "miao1 " * length}
        return ChineseBertTokenizer.from_pretrained(bert_folder, phrases=phrases)

    assert load(1000).pre_tokenize("猫" * 1000)[-1].reading == "miao1"
    with pytest.raises(ValueError, match="40,000 characters, but the limit is 1,000"):
        load(40_000)


def test_a_gap_in_dallebarts_ids(tmp_path):
    path = samples.write_dallebart(tmp_path) / "vocab.json"
    write_json(path, vocab := {k: v + (v > 9) for k, v in read_json(path).items()})
    tokenizer = DalleBartTokenizer.from_pretrained(tmp_path)
    tokenizer.add_tokens("zebra")
    tokenizer.save_pretrained(tmp_path / "saved")
    for each in (tokenizer, AutoTokenizer.from_pretrained(tmp_path / "saved")):
        assert each.encode("zebra")[-2] == max(vocab.values()) + 1


def test_slips_in_options(kind, tokenizer, tokenizer_class, folder):
    slip, meant = {"chinesebert": ("phrase", "phrases")}.get(
        kind, ("normalise_text", "normalize_text")
    )
    for make in (
        tokenizer_class,
        lambda **options: tokenizer_class.from_pretrained(folder, **options),
    ):
        with pytest.raises(TypeError, match=f"no option {slip!r}. Did you mean {meant!r}"):
            make(**{slip: {}})
    for call in (tokenizer, tokenizer.encode, tokenizer.tokenize):
        for name in {slip, meant} - {"normalize_text"}:  # A call takes that too.
            with pytest.raises(TypeError, match=f"{meant!r} is an option of the tokenizer"):
                call("a", **{name: {}})
    update_json(folder / "tokenizer_config.json", **{slip: {}})  # As 0.1.0 would have saved it.
    with pytest.warns(UserWarning, match=f"{slip!r} is ignored"):
        assert tokenizer_class.from_pretrained(folder).tokenize("a")


@pytest.mark.parametrize("option", [{"tone_sandhi": True}, {"never_split": ["[E1]"]}])
def test_an_option_that_has_no_effect_is_named(tokenizer_class, folder, option):
    with pytest.warns(UserWarning, match=f"has no option {next(iter(option))!r}"):
        assert tokenizer_class.from_pretrained(folder, **option).tokenize("a")
    with pytest.warns(UserWarning, match=f"has no option {next(iter(option))!r}"):
        tokenizer_class(**option)


@pytest.mark.filterwarnings("error::UserWarning")
def test_a_files_own_keys_and_real_options_are_quiet(tokenizer_class, folder):
    theirs = {"never_split": None, "do_basic_tokenize": True}
    named = {"tokenizer_class": tokenizer_class.__name__}
    update_json(folder / "tokenizer_config.json", **theirs, **named)
    options = {"padding_side": "left", "additional_special_tokens": ["x"], "use_fast": True}
    for loader in (tokenizer_class, AutoTokenizer):
        tokenizer = loader.from_pretrained(folder, image_token="y", max_len=9, **options)
        assert (tokenizer.padding_side, tokenizer.image_token) == ("left", "y")


def test_false_as_text_is_no_switch(dalle_folder):
    with pytest.raises(TypeError, match="normalize_text must be True or False, not 'false'"):
        DalleBartTokenizer.from_pretrained(dalle_folder, normalize_text="false")


@pytest.mark.parametrize(("config", "length"), [({}, 512), ({"max_position_embeddings": 64}, 64)])
def test_an_unset_length_is_the_models(tmp_path, config, length):
    folder = samples.write_chinesebert(tmp_path, "remote code")
    update_json(folder / "tokenizer_config.json", model_max_length=int(1e30))
    update_json(folder / "config.json", **config)
    assert (
        len(ChineseBertTokenizer.from_pretrained(folder).encode("猫" * 600, truncation=True))
        == length
    )


def test_added_tokens_that_no_caption_can_reach(dalle, tmp_path):
    tokenizer = copy.deepcopy(dalle)
    with pytest.warns(UserWarning, match="'my style' for '<my-style>', 'sks' for 'SKS'"):
        assert tokenizer.add_tokens(["<my-style>", "SKS"]) == 2
    with warnings.catch_warnings(action="error"):
        tokenizer.add_tokens(["my style", "sks"])
        tokenizer.save_pretrained(tmp_path)
        tokens = AutoTokenizer.from_pretrained(tmp_path).tokenize("SKS in my style")
    assert {"sks", "my style"} <= set(tokens)


def test_tokenize_gives_an_added_token_as_it_was_added(bert):
    tokenizer = copy.deepcopy(bert)
    tokenizer.add_tokens(["银行卡", "iPhone"])
    tokens = tokenizer.tokenize("我银行卡 IPHONE")
    assert tokens == ["我", "银行卡", "iPhone"]
    assert tokenizer.convert_tokens_to_ids(tokens) == tokenizer.encode("我银行卡 IPHONE")[1:-1]


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("size", [256, 512])
def test_a_vocab_size_that_is_rounded_up(tmp_path, size):
    folder = samples.write_chinesebert(tmp_path)
    samples.write_lines(
        folder / "vocab.txt", [*samples.wordpieces(), *map("x{}".format, range(size))]
    )
    update_json(folder / "config.json", vocab_size=(len(samples.wordpieces()) // size + 2) * size)
    assert len(ChineseBertTokenizer.from_pretrained(folder)) == len(samples.wordpieces()) + size
