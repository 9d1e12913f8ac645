"""What all our tokenizers share: checked input, a locked backend, careful loading and saving."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, Self, SupportsInt, overload

import numpy as np
import pyarrow as pa
from tokenizers import AddedToken
from transformers import BatchEncoding
from transformers.tokenization_utils_tokenizers import PreTrainedTokenizerFast

from extra_tokenizers import compat
from extra_tokenizers.checkpoint import backend_parts, loading, own_files, record, saving
from extra_tokenizers.checkpoint.contents import Layout, TokenizerFiles
from extra_tokenizers.encoding import overrides, tokenizer_pad
from extra_tokenizers.encoding.call import Call
from extra_tokenizers.encoding.engine import Engine, EngineCache
from extra_tokenizers.encoding.plan import UNDERSTOOD, is_one_short_example
from extra_tokenizers.encoding.rows import WORD_AND_SEQUENCE_IDS, Rows
from extra_tokenizers.encoding.snapshot import Snapshot
from extra_tokenizers.encoding.token_output import TokenOutput
from extra_tokenizers.encoding.tokens import Splitter
from extra_tokenizers.encoding.wordpiece import CharSplitter
from extra_tokenizers.utils.aliases import Batchlike, FilePath, NamedColumn, TextsOrWords
from extra_tokenizers.utils.batch import Batch
from extra_tokenizers.utils.locking import ForkSafeLock
from extra_tokenizers.validation import options as option_checks
from extra_tokenizers.validation.texts import check_column, check_same_length, read_batch

# Arguments that steer a download or the Auto classes, and must not be saved as settings.
# `use_auth_token` has no effect, but is a secret all the same.
_NOT_SAVED = ("token", "use_auth_token", "proxies", *option_checks.AUTO_ARGUMENTS)


class ExtraTokenizer(PreTrainedTokenizerFast):
    """The base of a tokenizer with extra outputs. List it before a stock class, such as BERT's.

        class CodeTokenizer(ExtraTokenizer, BertTokenizer):
            def extra_outputs(self):
                return [TokenOutput("codes", by_character=lambda text: [*map(ord, text)])]

    `extra_files` names the checkpoint's files that a subclass needs. They are loaded into `files`,
    as bytes by name, and saved again.

    Args:
        files: A path for each of the `extra_files`. `from_pretrained` finds them.
        max_text_chars: A longer text is refused.
        **kwargs: The stock class's arguments.
    """

    # `datasets` hashes an instance's `__dict__`. So everything that decides the output is kept
    # there, and whatever is filled in lazily lives in an object that leaves it out of its pickle.

    extra_files: ClassVar[tuple[str, ...]] = ()

    _model_type: ClassVar[str | None] = None
    """The name of this tokenizer's folder in `hub_configs`, if it has a loader there."""
    _options: ClassVar[tuple[str, ...]] = ("max_text_chars",)
    """The names of this tokenizer's own options."""
    _call_options: ClassVar[tuple[str, ...]] = ()
    """Those of them that a single call may override."""
    _side_files: ClassVar[tuple[str, ...]] = ()
    """The files that `_write_files` may save."""
    _layout: ClassVar[Layout] = Layout()
    """The files that show, in an incomplete cache, which kind of checkpoint this is."""

    def __init__(
        self,
        *args: Any,
        files: Mapping[str, FilePath | bytes] | None = None,
        max_text_chars: int = 5_000_000,
        **kwargs: Any,
    ) -> None:
        backend_parts.stock_class_of(type(self))  # Refuses a class that has none.
        if self.extra_files:
            self.files = own_files.read(self.extra_files, files or {})
        self.max_text_chars = option_checks.check_positive("max_text_chars", max_text_chars)
        option_checks.check_spelling(kwargs, self._options)
        self._lock = ForkSafeLock()
        self._engines = EngineCache()
        for name in _NOT_SAVED:
            kwargs.pop(name, None)
        if self._model_type and (saving.is_ours(type(self)) or not kwargs.get("auto_map")):
            hub_settings = saving.hub_settings(self._model_type, "tokenizer_config.json")
            kwargs["auto_map"] = hub_settings["auto_map"]
        # transformers saves the current value of an attribute only if it was an argument.
        for name in ("padding_side", "truncation_side"):
            kwargs.setdefault(name, getattr(self, name))
        kwargs.setdefault("split_special_tokens", False)
        super().__init__(*args, max_text_chars=max_text_chars, **kwargs)  # type: ignore[no-untyped-call]
        if "model_input_names" not in kwargs:
            names = [*self.model_input_names, *(output.name for output in self.extra_outputs())]
            self.model_input_names = list(dict.fromkeys(names))
        self._record_versions()
        if "name_or_path" not in kwargs:  # Otherwise a checkpoint's own keys are among them.
            option_checks.warn_of_unused(self, kwargs, self._options)

    def extra_outputs(self) -> list[TokenOutput]:
        """Override this to describe the outputs beyond transformers'.

        It is called at the end of this class's `__init__`, so set your own attributes before that.
        It is called again whenever the vocabulary has changed.
        """
        return []

    def _outputs(self) -> dict[str, TokenOutput]:
        """Those by name, for all that needs only their names, shapes and types."""
        with self._lock:
            return (self._engines.latest or self._engine()).outputs

    # Encoding

    def _encode_plus(  # type: ignore[override]
        self, text: object, text_pair: object = None, **options: Any
    ) -> BatchEncoding[Any]:
        pre_split = options.get("is_split_into_words", False)
        batch = read_batch(text, text_pair, pre_split, self.max_text_chars)
        # Callers who pass pre-split words nearly always use `word_ids`.
        more_outputs = ("word_ids",) if pre_split else ()
        with self._lock:
            return self._call(batch, options, more_outputs, as_arrays=False).encode(self)

    def _call(
        self, batch: Batch, options: dict[str, Any], more_outputs: tuple[str, ...], as_arrays: bool
    ) -> Call:
        """A call on checked input. Hold the lock while making and using it."""
        normalize = self._normalizer_for(options)
        if normalize:
            batch = batch.map(normalize)
        engine = self._engine()
        extra_outputs = tuple(engine.outputs)
        if not UNDERSTOOD.issuperset(options):
            extra_outputs = tuple(name for name in extra_outputs if _pop_switch(options, name))
            for name in self._call_options:
                options.pop(name, None)
            overrides.pop_into_batch(options, batch, engine.outputs)
            option_checks.check_not_in_call(options.keys() - UNDERSTOOD, self._options)
        texts_per_example = None if batch.is_mixed else batch.side_count
        is_short = not as_arrays and is_one_short_example(batch)
        plan = engine.plan(
            self, (options, more_outputs + extra_outputs, texts_per_example, is_short)
        )
        return Call(engine, plan, batch, self._lock)

    def _switches(self) -> list[str]:
        """The options of a call, beyond transformers', that are on or off."""
        return [*self._call_options, *(f"return_{name}" for name in self._outputs())]

    def _normalizer_for(self, options: Mapping[str, Any]) -> Callable[[str], str] | None:
        """What changes a text before the backend sees it, in a call with these options."""
        return None

    def _engine(self) -> Engine:
        """The engine for the backend as it is now. Hold the lock."""
        return self._engines.get(self.backend_tokenizer, self._build_splitter, self.extra_outputs)

    def _switch_to_input_mode(self) -> None:
        """Defined only to avoid a slow `__getattr__` look-up, about 10% of a call."""

    def _build_splitter(self, snapshot: Snapshot) -> Splitter | None:
        """The fast path from texts to flat tokens, if this backend allows one."""
        return CharSplitter.build(snapshot)

    def encode_columns(
        self,
        texts: TextsOrWords,
        text_pairs: TextsOrWords | None = None,
        *,
        truncation: bool | str | None = None,
        max_length: int | None = None,
        stride: int = 0,
        add_special_tokens: bool = True,
        is_split_into_words: bool = False,
        return_token_type_ids: bool | None = None,
        return_attention_mask: bool | None = None,
        return_special_tokens_mask: bool = False,
        return_offsets_mapping: bool = False,
        return_overflowing_tokens: bool = False,
        return_word_ids: bool = False,
        return_sequence_ids: bool = False,
        packed: bool = False,
        **own_options: Any,
    ) -> pa.Table:
        """What the ordinary call gives for a batch, as compact Arrow columns. Nothing is padded.

        Args:
            texts: A list or Arrow array of strings, or of lists of words. So is `text_pairs`.
            return_word_ids: Add the column `word_ids`, with nulls at special tokens.
            return_sequence_ids: Likewise, `sequence_ids`.
            packed: Store an output of small vectors, such as `pinyin_ids`, as one `bytes` value a
                row, which is quick to fetch.
            **own_options: ChineseBERT's `pinyin` and `pinyin_pair`, and
                `return_pinyin_ids=False` to leave that column out. DalleBart's `normalize_text`.
        """
        options = {
            "truncation": truncation,
            "max_length": max_length,
            "stride": stride,
            "add_special_tokens": add_special_tokens,
            "is_split_into_words": is_split_into_words,
            "return_token_type_ids": return_token_type_ids,
            "return_attention_mask": return_attention_mask,
            "return_special_tokens_mask": return_special_tokens_mask,
            "return_offsets_mapping": return_offsets_mapping,
            "return_overflowing_tokens": return_overflowing_tokens,
            "return_word_ids": return_word_ids,
            "return_sequence_ids": return_sequence_ids,
            "packed": packed,
        }
        option_checks.check_no_padding(own_options)
        known = {*overrides.option_names(self._outputs()), *self._switches()}
        unknown = own_options.keys() - known
        if unknown:
            raise TypeError(f"encode_columns() got an unexpected keyword argument {min(unknown)!r}")
        columns: list[NamedColumn] = [("texts", texts)]
        if text_pairs is not None:
            columns.append(("text_pairs", text_pairs))
        return self._encode_table(columns, options | own_options)

    def _encode_table(
        self, columns: list[NamedColumn], options: dict[str, Any], first_row: int = 0
    ) -> pa.Table:
        """`encode_columns` for one or two named columns, whose rows count from `first_row`."""
        options = dict(options)
        packed = options.pop("packed", False)
        with self._lock:
            return self._column_call(columns, options, first_row).to_table(self, packed)

    def _encode_rows(
        self, columns: list[NamedColumn], options: dict[str, Any], first_row: int
    ) -> Rows:
        """The same as flat arrays, for spans. Offsets must refer to the texts as they are given."""
        _, texts = columns[0]
        places_spans = options.get("return_offsets_mapping") and len(texts)
        if (
            places_spans
            and self._normalizer_for(options)
            and not options.get("is_split_into_words")
        ):
            raise ValueError(
                "This tokenizer's offsets count in the normalized text, so they cannot place "
                "spans. Give the texts as lists of words."
            )
        with self._lock:
            return self._column_call(columns, dict(options), first_row).to_rows(self)

    def _column_call(
        self, columns: list[NamedColumn], options: dict[str, Any], first_row: int
    ) -> Call:
        pre_split = options.get("is_split_into_words", False)
        sides = [
            check_column(column, self.max_text_chars, name, first_row, pre_split)
            for name, column in columns
        ]
        seconds = None
        if len(sides) == 2:
            seconds = sides[1]
            check_same_length(sides[0], seconds)
        batch = Batch(sides[0], seconds, False, first_row)

        more_outputs = tuple(
            name for name in WORD_AND_SEQUENCE_IDS if options.pop(f"return_{name}", False)
        )
        truncation = options.pop("truncation", None)
        max_length = options.pop("max_length", None)
        options |= compat.resolve_truncation(self, truncation, max_length)
        return self._call(batch, options, more_outputs, as_arrays=True)

    def pad(self, encoded_inputs: Batchlike, *args: Any, **kwargs: Any) -> BatchEncoding[Any]:
        """Pad as transformers does, this tokenizer's extra outputs included, packed or not."""
        stock_pad: Callable[..., BatchEncoding[Any]] = super().pad
        side = args[3] if len(args) > 3 else kwargs.get("padding_side")
        return tokenizer_pad.pad(
            encoded_inputs,
            self._outputs(),
            lambda inputs: stock_pad(inputs, *args, **kwargs),
            side or self.padding_side,
        )

    def tokenize(
        self, text: str, pair: str | None = None, add_special_tokens: bool = False, **kwargs: Any
    ) -> list[str]:
        """The text's tokens. An added token is given as it was added, not as it was matched."""
        encoded = self._encode_plus(text, pair, add_special_tokens=add_special_tokens, **kwargs)
        ids = encoded["input_ids"]
        if len(ids) and type(ids[0]) is not int and np.ndim(ids[0]):
            ids = ids[0]  # The first row, as in transformers.
        return self.convert_ids_to_tokens(list(ids))

    @overload
    def convert_ids_to_tokens(self, ids: int, skip_special_tokens: bool = False) -> str: ...
    @overload
    def convert_ids_to_tokens(
        self, ids: Iterable[SupportsInt], skip_special_tokens: bool = False
    ) -> list[str]: ...
    def convert_ids_to_tokens(
        self, ids: int | Iterable[SupportsInt], skip_special_tokens: bool = False
    ) -> str | list[str]:
        """The tokens that convert back to these ids. An added one is given as it was added."""
        # The backend would give an added token in its normalized form, so ask its model, which
        # has None for those. Ids that are not in the vocabulary at all stay None.
        token_of = self.backend_tokenizer.model.id_to_token
        if isinstance(ids, int):
            return token_of(ids) or self.convert_ids_to_tokens([ids])[0]
        indices = list(map(int, ids))
        if skip_special_tokens:
            special_ids = set(self.all_special_ids)
            indices = [index for index in indices if index not in special_ids]
        tokens = list(map(token_of, indices))
        if all(tokens):
            return tokens
        with self._lock:
            added = self._engine().snapshot.added_tokens
        for position, index in enumerate(indices):
            if index in added:
                tokens[position] = added[index].content
        return tokens

    def _add_tokens(self, new_tokens: list[str | AddedToken], special_tokens: bool = False) -> int:
        with self._lock:
            self._engines = EngineCache()  # The quick check of the backend can miss new flags.
            return super()._add_tokens(new_tokens, special_tokens)

    # Loading

    @classmethod
    def from_pretrained(
        cls, pretrained_model_name_or_path: FilePath, *init_inputs: Any, **kwargs: Any
    ) -> Self:
        """Load from a folder or a Hub repository, with transformers' usual arguments.

        No code from the checkpoint is run, and no weights are downloaded.
        """
        stock = super().from_pretrained
        tokenizer: Self = loading.load(
            loading.FileReader(cls._options, cls._layout, cls._read_files, cls.extra_files),
            lambda folder, arguments: stock(folder, *init_inputs, **arguments),
            pretrained_model_name_or_path,
            kwargs,
        )
        return tokenizer

    @classmethod
    def _read_files(cls, files: TokenizerFiles, arguments: dict[str, Any]) -> dict[str, Any]:
        """The caller's arguments, with the vocabulary and side files added. They win."""
        return (
            own_files.find_vocabulary(files, backend_parts.stock_class_of(cls), arguments)
            | arguments
        )

    @classmethod
    def convert_to_native_format(
        cls, trust_remote_code: bool = False, **kwargs: Any
    ) -> dict[str, Any]:
        """Keep transformers from reading the vocabulary, and any baked-in padding, again."""
        return {key: value for key, value in kwargs.items() if key not in cls.vocab_files_names}

    @classmethod
    def register_for_auto_class(cls, auto_class: str | type = "AutoTokenizer") -> None:
        """As in transformers, for a subclass of your own. This package's keep their loader."""
        if not saving.is_ours(cls):
            super().register_for_auto_class(auto_class)  # type: ignore[no-untyped-call]

    # Saving

    def save_pretrained(
        self,
        save_directory: FilePath,
        legacy_format: bool | None = None,
        filename_prefix: str | None = None,
        push_to_hub: bool = False,
        save_format: str | None = None,
        **kwargs: Any,
    ) -> tuple[str, ...]:
        """Save a folder that stands alone. If that fails, an earlier save there stays whole."""
        folder = Path(save_directory)
        prefix = f"{filename_prefix}-" if filename_prefix else ""
        if save_format is not None:  # Older releases of transformers lack it.
            kwargs["save_format"] = save_format
        save: Callable[..., tuple[str, ...]] = partial(
            super().save_pretrained, legacy_format=legacy_format, filename_prefix=filename_prefix
        )
        if folder.is_file():
            return save(save_directory)  # transformers reports it.
        if self._model_type:
            saving.warn_beside_other_model(self._model_type, folder)
        return saving.save(self._side_files, save, folder, prefix, push_to_hub, kwargs)

    def _save_pretrained(
        self,
        save_directory: FilePath,
        file_names: tuple[str, ...],
        legacy_format: bool | None = None,
        filename_prefix: str | None = None,
    ) -> tuple[str, ...]:
        folder = Path(save_directory)
        prefix = f"{filename_prefix}-" if filename_prefix else ""
        written = [*self._write_files(folder, prefix)]
        if self.extra_files:
            written += own_files.write(self.files, folder, prefix)
        if self._model_type:
            written.append(saving.write_loader(self._model_type, folder))
        names = (*file_names, *map(str, written))
        with self._lock:
            names = super()._save_pretrained(save_directory, names, legacy_format, filename_prefix)
            outputs = {record.OUTPUTS: list(self._outputs())}
            saving.seal(self, folder, prefix, self._record() | outputs)
        return names

    def _write_files(self, folder: Path, prefix: str) -> Iterable[Path]:
        """Write this tokenizer's side files, and return their paths."""
        return ()

    def save_vocabulary(  # type: ignore[override]
        self, save_directory: FilePath, filename_prefix: str | None = None
    ) -> tuple[str, ...]:
        """Write the plain vocabulary files alone. `save_pretrained` saves the whole tokenizer."""
        return tuple(self.backend_tokenizer.model.save(str(save_directory), filename_prefix))

    def _versions(self) -> dict[str, str]:
        """The versions of the libraries, besides the backend, that decide the output."""
        return {}

    def _record(self) -> dict[str, Any]:
        return record.make_record(self._versions())

    def _record_versions(self) -> None:
        self.init_kwargs[record.RECORD] = self._record()

    # Copying. A pickle holds the public class, the backend and plain data.

    def __copy__(self) -> Self:
        other = object.__new__(type(self))
        vars(other).update(vars(self), _engines=EngineCache())
        return other

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key not in ("_lock", "_engines")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _lock=ForkSafeLock(), _engines=EngineCache())
        self._record_versions()  # The libraries of this process decide the output from now on.


def _pop_switch(options: dict[str, Any], output: str) -> bool:
    """Whether a call wants an extra output, which it does unless it says otherwise."""
    wanted = options.pop(f"return_{output}", None)
    return wanted is None or option_checks.check_switch(f"return_{output}", wanted)


def outputs_of(tokenizer: object) -> Mapping[str, TokenOutput]:
    """Any tokenizer's extra outputs by name. A stock one has none."""
    return tokenizer._outputs() if isinstance(tokenizer, ExtraTokenizer) else {}
