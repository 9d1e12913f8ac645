"""Both tokenizers under `TokenizerTesterMixin` and `TokenizersBackendTesterMixin`."""

import tempfile
from pathlib import Path
from unittest import TestCase

from transformers_tests.test_tokenization_common import TokenizerTesterMixin
from transformers_tests.test_tokenizers_backend_mixin import TokenizersBackendTesterMixin

from extra_tokenizers import ChineseBertTokenizer, DalleBartTokenizer
from tests.support import samples
from tests.support.by_design import by_design

LOWER_CASED = ("!= ' this is the first sentence'", "The normalizer lower-cases, and adds a space.")
NO_PATH = (
    "wiki_word_frequency_file",
    "The word list is saved, not its path on one machine.",
)


class OnSmallCheckpoint:
    @classmethod
    def setUpClass(cls):
        folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        cls.load(folder / "published").save_pretrained(folder / "saved")
        cls.from_pretrained_id = [str(folder / "saved")]
        super().setUpClass()


class ChineseBert(OnSmallCheckpoint):
    tokenizer_class = rust_tokenizer_class = ChineseBertTokenizer

    @staticmethod
    def load(folder):
        return ChineseBertTokenizer.from_pretrained(samples.write_chinesebert(folder))


class DalleBart(OnSmallCheckpoint):
    tokenizer_class = rust_tokenizer_class = DalleBartTokenizer
    normalize_text = True

    @classmethod
    def load(cls, folder):
        samples.write_dallebart(folder)
        return DalleBartTokenizer.from_pretrained(folder, normalize_text=cls.normalize_text)


@by_design(test_batch_encode_dynamic_overflowing=("3 != 2", "pinyin_ids has three dimensions."))
class TestChineseBert(ChineseBert, TokenizerTesterMixin, TestCase):
    pass


class TestChineseBertBackend(ChineseBert, TokenizersBackendTesterMixin, TestCase):
    pass


@by_design(
    test_internal_consistency=("' t th .*!= '  t th ", "The normalizer joins runs of spaces."),
    test_tokenize_special_tokens=(r"\d+ != 1", "The normalizer runs before tokens are matched."),
    test_tokenizer_store_full_signature=NO_PATH,
)
class TestDalleBart(DalleBart, TokenizerTesterMixin, TestCase):
    pass


@by_design(
    test_alignment_methods=("1 != 0", "Offsets are in the normalized text, after its first space."),
    test_training_new_tokenizer=LOWER_CASED,
    test_training_new_tokenizer_with_special_tokens_change=LOWER_CASED,
)
class TestDalleBartBackend(DalleBart, TokenizersBackendTesterMixin, TestCase):
    pass


@by_design(test_tokenizer_store_full_signature=NO_PATH)
class TestDalleBartWithoutNormalizer(DalleBart, TokenizerTesterMixin, TestCase):
    """Shows that the failures which are put down to the normalizer have no other cause."""

    normalize_text = False


class TestDalleBartBackendWithoutNormalizer(DalleBart, TokenizersBackendTesterMixin, TestCase):
    normalize_text = False
