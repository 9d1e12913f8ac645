"""The yardstick for the fast path."""

import copy


def on_backend(tokenizer):
    """The same tokenizer without its engine, so that the stock code answers every call."""
    plain = copy.copy(tokenizer)
    plain._engine = lambda chars: None
    return plain
