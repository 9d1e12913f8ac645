"""No call depends on an earlier one."""

import pickle

import numpy as np
import pytest
from hypothesis import settings, strategies as st
from hypothesis.stateful import RuleBasedStateMachine, rule, run_state_machine_as_test

from extra_tokenizers.encoding import stock
from tests.support.samples import SENTENCES

# Values that are equal, though only some of them are valid.
FOURS = st.sampled_from([4, 4.0, np.int64(4), 8])
SWITCHES = st.sampled_from([True, 1, False, 0])
OPTIONS = st.fixed_dictionaries(
    {"truncation": st.just(True), "max_length": FOURS},
    optional={
        "padding": st.just("max_length"),
        "pad_to_multiple_of": FOURS,
        "add_special_tokens": SWITCHES,
    },
)
CHANGES = st.sampled_from(
    [
        ("padding_side", "left"),
        ("padding_side", "right"),
        ("truncation_side", "left"),
        ("split_special_tokens", True),
        ("split_special_tokens", 1),
        ("model_input_names", ["input_ids"]),
        ("model_max_length", 5),
    ]
)


def outcome(tokenizer, texts, options):
    try:
        return tokenizer(texts, **options).data
    except (TypeError, ValueError) as error:
        return type(error), str(error)


@pytest.mark.filterwarnings("ignore:.*银行")
def test_any_calls_and_changes_give_a_fresh_tokenizers_answers(tokenizer, texts):
    unused = pickle.dumps(tokenizer)

    class History(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            self.used = pickle.loads(unused)
            self.changes = []

        @rule(change=CHANGES)
        def set_attribute(self, change):
            self.apply(lambda each: setattr(each, *change))

        @rule(token=st.sampled_from(["银行", "fox", "cat"]))
        def add_token(self, token):
            self.apply(lambda each: each.add_tokens([token]))

        @rule()
        def pad_with_another_token(self):
            self.apply(lambda each: setattr(each, "pad_token", each.unk_token))

        def apply(self, change):
            self.changes.append(change)
            change(self.used)

        @rule(
            given=st.sampled_from([texts[1], texts[:2]]),
            calls=st.lists(OPTIONS | st.just({}), max_size=4),
        )
        def call(self, given, calls):
            for options in calls:
                fresh = pickle.loads(unused)
                for change in self.changes:
                    change(fresh)
                assert outcome(self.used, given, options) == outcome(fresh, given, options)

    limits = settings(max_examples=settings().max_examples // 8, stateful_step_count=12)
    run_state_machine_as_test(History, settings=limits)


def test_a_numpy_length_does_not_slow_later_calls(bert, monkeypatch):
    expected = bert(SENTENCES, truncation=True, max_length=np.int64(123))
    monkeypatch.delattr(stock, "encode")
    assert bert(SENTENCES, truncation=True, max_length=123) == expected
