"""ChineseBERT's models under `ModelTesterMixin`."""

from unittest import TestCase

import pytest
from transformers.models.auto import get_values
from transformers_tests import test_modeling_common as common

import extra_tokenizers
from extra_tokenizers import ChineseBertConfig
from extra_tokenizers.chinesebert.tasks import MODELS
from tests.support.by_design import by_design

NEEDS_IDS = ("needs input_ids", "The glyphs are looked up by the ids.")


@pytest.fixture(autouse=True)
def _known_tasks(monkeypatch):
    """The mixin finds a model's task in transformers' lists of names. Ours go where BERT's are."""

    def with_ours(mapping):
        names = get_values(mapping)
        return [*names, *(f"Chinese{name}" for name in names if str(name).startswith("Bert"))]

    monkeypatch.setattr(common, "get_values", with_ours)


class ModelTester:
    """The sizes and the batch, under the names that the mixin reads."""

    batch_size, seq_length, num_choices, is_training = 5, 7, 3, True
    vocab_size, hidden_size, num_hidden_layers, num_attention_heads = 99, 32, 2, 4

    def get_config(self):
        sizes = ("vocab_size", "hidden_size", "num_hidden_layers", "num_attention_heads")
        settings = {name: getattr(self, name) for name in sizes}
        return ChineseBertConfig(intermediate_size=37, mask_token_id=None, **settings)

    def prepare_config_and_inputs_for_common(self):
        rows, length = shape = self.batch_size, self.seq_length
        return self.get_config(), {
            "input_ids": common.ids_tensor(shape, self.vocab_size),
            # Flat, since the mixin makes multiple-choice batches from matrices alone.
            "pinyin_ids": common.ids_tensor([rows, length * 8], 32),
            "token_type_ids": common.ids_tensor(shape, 2),
            "attention_mask": common.random_attention_mask(shape),
        }


@by_design(
    test_bc_cache_name_forward=("needs 3 dimensions", "Multiple choice needs an axis of choices."),
    test_inputs_embeds=NEEDS_IDS,
    test_inputs_embeds_matches_input_ids=NEEDS_IDS,
    test_load_with_mismatched_shapes=(
        "set_tokenizer",
        "It ends with a call on ids of no known vocabulary.",
    ),
    test_model_weights_reload_no_missing_tied_weights=(
        "would be left random",
        "It loads a file with no encoder in it, which we refuse.",
    ),
)
class TestChineseBert(common.ModelTesterMixin, TestCase):
    all_model_classes = tuple(getattr(extra_tokenizers, name) for name in MODELS)
    additional_model_inputs = ("pinyin_ids",)
    model_tester = ModelTester()
