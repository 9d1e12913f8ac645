"""Generated text, beside the two libraries that made the published models' training data."""

import importlib.util
import random
from importlib import metadata

import emoji
import pypinyin
import pytest
from hypothesis import assume, given, settings, strategies as st

from extra_tokenizers import ChineseBertTokenizer
from tests.support import reference_encoder, samples
from tests.support.strategies import ANY_TEXT, CAPTION, CHINESE

pytestmark = pytest.mark.originals
MANY = settings(max_examples=5000)


@pytest.fixture(scope="module", autouse=True)
def _needs_the_originals():
    if pypinyin.__version__ != "0.38.1":
        pytest.skip("needs pypinyin 0.38.1 and dalle-mini 0.1.5: run tox -e originals")


@pytest.fixture(scope="module")
def chinese(tmp_path_factory):
    """A tokenizer that knows few characters. An unknown one has its reading all the same."""
    folder = samples.write_chinesebert(tmp_path_factory.mktemp("bert"), "bare")
    return ChineseBertTokenizer.from_pretrained(folder)


def assert_read_as_by_pypinyin(tokenizer, texts):
    """The authors' recipe: a token of one character gets the first of pypinyin's readings.

    A large batch is read through the trie, and one text in plain Python.
    """
    batch = tokenizer(texts, return_offsets_mapping=True)
    for text, offsets, in_batch in zip(
        texts, batch["offset_mapping"], batch["pinyin_ids"], strict=True
    ):
        choices = pypinyin.pinyin(
            text, pypinyin.Style.TONE3, heteronym=True, errors=lambda chars: [[""] for _ in chars]
        )
        readings = [first for first, *_ in choices]
        assert reference_encoder.read(text) == readings, text
        assert tokenizer(text)["pinyin_ids"] == in_batch, text
        # Which neutral syllables get a 5 is up to the checkpoint's tables, not to pypinyin.
        ours = [(each or "").rstrip("5") for each in tokenizer.decode_pinyin(in_batch)]
        assert ours == [readings[start] if end - start == 1 else "" for start, end in offsets], text


def test_every_character(chinese):
    chars = [*map(chr, pypinyin.constants.PINYIN_DICT)]
    texts = [" ".join(chars[start : start + 100]) for start in range(0, len(chars), 100)]
    assert_read_as_by_pypinyin(chinese, texts)


def test_every_phrase_and_phrases_that_run_into_each_other(chinese):
    generator, phrases = random.Random(0), sorted(pypinyin.constants.PHRASES_DICT)

    def part():
        start = generator.choice(phrases)[: generator.randint(1, 8)]
        return start + generator.choice(["", "", "", "", "，", " ", "a1"])

    collisions = ["".join(part() for _ in range(8)) for _ in range(10_000)]
    assert_read_as_by_pypinyin(chinese, phrases + collisions)


@MANY
@given(st.lists(CHINESE | ANY_TEXT, min_size=1, max_size=3))
def test_mixed_text(chinese, texts):
    assert_read_as_by_pypinyin(chinese, texts)


@pytest.fixture(scope="module")
def original(dalle_folder):
    """dalle-mini's normalizer alone, since its package imports JAX, on our small word list."""
    package = metadata.distribution("dalle-mini")
    assert package.version == "0.1.5"
    path = package.locate_file("dalle_mini/model/text.py")
    spec = importlib.util.spec_from_file_location("dalle_mini_text", path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    module.hf_hub_download = lambda *args, **kwargs: str(dalle_folder / samples.WORD_LIST)
    module.person_token = [("a person", 1)]  # It would draw one of three names.
    return module


@MANY
@given(st.lists(CAPTION | ANY_TEXT | st.sampled_from(sorted(emoji.EMOJI_DATA)), max_size=4))
def test_captions(dalle, original, parts):
    text, normalize = "".join(parts), original.TextNormalizer()
    hashtags, split = [], normalize._hashtag_processor
    normalize._hashtag_processor = lambda tag: hashtags.append(tag) or split(tag)
    theirs = normalize(text)
    # We differ on purpose where the original splits its own placeholder as part of a hashtag.
    assume(not any(original.temp_token in tag for tag in hashtags))
    assert dalle.normalize(text) == theirs
