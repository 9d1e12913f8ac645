"""A loop over sentences makes the same call each time. This does its set-up once."""

import copy
from functools import partial
from operator import attrgetter
from typing import Any

from transformers import BatchEncoding

from extra_tokenizers.compat import LazyEncoding
from extra_tokenizers.encoding.assembly import Template
from extra_tokenizers.encoding.request import Request
from extra_tokenizers.encoding.snapshot import Snapshot
from extra_tokenizers.encoding.tokens import Annotator, Splitter
from extra_tokenizers.inputs import Batch

# Besides its options and the backend, these decide what a call without padding gives.
_get_settings = attrgetter(
    "model_input_names", "model_max_length", "split_special_tokens", "truncation_side"
)


class Shortcut:
    """Repeats a call that turned one short text into lists, without padding, for another text."""

    def __init__(
        self,
        tokenizer: Any,
        options: dict[str, Any],
        request: Request,
        template: Template,
        parts: tuple[Snapshot, Splitter, dict[str, Annotator]],
    ) -> None:
        self._options, self._request = options, request
        self._settings = tuple(map(copy.copy, _get_settings(tokenizer)))
        self._snapshot, self._splitter, annotators = parts
        self._tables = [(name, annotator.rows) for name, annotator in annotators.items()]
        layouts = {name: template.layout(name) for name in (*request.outputs, *annotators)}
        self._layouts = [(name, start, *text[1:]) for name, (start, [text]) in layouts.items()]
        limit = request.truncation.max_length if request.truncation else tokenizer.model_max_length
        self._room = limit - template.special_count

    def fits(self, tokenizer: Any, options: dict[str, Any]) -> bool:
        """Whether nothing but the text has changed."""
        return (
            options == self._options
            and _get_settings(tokenizer) == self._settings
            and self._snapshot.is_current(tokenizer.backend_tokenizer)
        )

    def encode(self, text: str) -> BatchEncoding[Any] | None:
        """The call's result. None if the text is doubtful, or has to be cut."""
        tokens = self._splitter.split_short(text)
        if tokens is None or (count := len(tokens["input_ids"])) > self._room:
            return None
        data: dict[str, Any] = {}
        for name, before, value, after in self._layouts:
            data[name] = before + (tokens.get(name) or value * count) + after
        for name, rows in self._tables:
            data[name] = [rows[number].copy() for number in data[name]]
        batch = Batch([text], None, True)
        return LazyEncoding.of(data, partial(self._snapshot.encodings, batch, self._request), 1)
