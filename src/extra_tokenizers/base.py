"""What all our tokenizers share: checked input, a locked backend, careful loading and saving."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial, wraps
from pathlib import Path
from typing import Any, ClassVar, Self, SupportsInt, overload

import numpy as np
import pyarrow as pa
from tokenizers import AddedToken, models
from transformers import BatchEncoding
from transformers.tokenization_utils_tokenizers import PreTrainedTokenizerFast

from extra_tokenizers import compat
from extra_tokenizers.checkpoint import extra_files, record, saving, stock_classes
from extra_tokenizers.checkpoint.contents import Layout, TokenizerFiles
from extra_tokenizers.checkpoint.tokenizer_loading import TokenizerLoader
from extra_tokenizers.encoding import overrides, tokenizer_pad
from extra_tokenizers.encoding.call import Call
from extra_tokenizers.encoding.engine import Engine, EngineCache
from extra_tokenizers.encoding.plan import UNDERSTOOD, is_one_short_example
from extra_tokenizers.encoding.prepared_output import PreparedOutput, prepare
from extra_tokenizers.encoding.rows import WORD_AND_SEQUENCE_IDS, Rows
from extra_tokenizers.encoding.snapshot import Snapshot
from extra_tokenizers.encoding.token_output import TokenOutput
from extra_tokenizers.encoding.tokens import Splitter
from extra_tokenizers.encoding.wordpiece import CharSplitter
from extra_tokenizers.utils import module_source
from extra_tokenizers.utils.aliases import (
    Batchlike,
    FilePath,
    JsonObject,
    NamedColumn,
    Options,
    TextsOrWords,
)
from extra_tokenizers.utils.batch import Batch
from extra_tokenizers.utils.locking import ForkSafeLock
from extra_tokenizers.validation import options as option_checks
from extra_tokenizers.validation.texts import read_batch, read_columns

# Arguments that steer a download or the Auto classes, and must not be saved as settings.
# `use_auth_token` has no effect, but is a secret all the same.
_NOT_SAVED = ("token", "use_auth_token", "proxies", *option_checks.AUTO_ARGUMENTS)
_TEXTS = ("text", "text_pair", "text_target", "text_pair_target")


class ExtraTokenizer(PreTrainedTokenizerFast):
    """The base of a tokenizer with extra outputs. List it before a stock class, such as BERT's.

        class CodeTokenizer(ExtraTokenizer, BertTokenizer):
            def extra_outputs(self):
                return [TokenOutput("codes", by_character=lambda text: [*map(ord, text)])]

    `extra_files` names the checkpoint's files that a subclass needs. They are loaded into `files`,
    as bytes by name, and saved again.

    Args:
        files: A path, or the bytes, for each of the `extra_files`. `from_pretrained` finds them.
        max_text_chars: A longer text is refused.
        **kwargs: The stock class's arguments.
    """

    # `datasets` makes its fingerprint by hashing an instance's `__dict__`. So everything that
    # decides the output is kept there, and caches live in `_engines`, whose pickle is empty.

    extra_files: ClassVar[tuple[str, ...]] = ()

    _model_type: ClassVar[str | None] = None
    """The name of this tokenizer's folder in `hub_configs`. A stock class's subclass has none."""
    _options: ClassVar[tuple[str, ...]] = ("max_text_chars",)
    """The names of this tokenizer's own options."""
    _call_options: ClassVar[tuple[str, ...]] = ()
    """The names of the options that a single call may override."""
    _side_files: ClassVar[tuple[str, ...]] = ()
    """The files that `_write_files` may save."""
    _layout: ClassVar[Layout] = Layout()
    """The files that show, in an incomplete cache, which kind of checkpoint this is."""
    _source_digest: ClassVar[str | None] = None
    """A hash of a subclass's code. `datasets` would know an imported class only by its name."""

    def __init_subclass__(cls, **kwargs: object) -> None:
        super().__init_subclass__(**kwargs)
        # The source is read now, since its file may be edited while this code still runs.
        cls._source_digest = module_source.digest_of(cls)

    def __init__(
        self,
        *args: Any,
        files: Mapping[str, FilePath | bytes] | None = None,
        max_text_chars: int = 5_000_000,
        **kwargs: Any,
    ) -> None:
        stock_classes.check_supported(type(self))
        if self.extra_files:
            self.files = extra_files.read(self.extra_files, files or {})
        self.max_text_chars = option_checks.check_positive("max_text_chars", max_text_chars)
        self._lock = ForkSafeLock()
        self._engines = EngineCache()
        for name in _NOT_SAVED:
            kwargs.pop(name, None)
        if self._model_type and (saving.is_ours(type(self)) or not kwargs.get("auto_map")):
            hub_settings = saving.hub_settings(self._model_type, "tokenizer_config.json")
            kwargs["auto_map"] = hub_settings["auto_map"]
        super().__init__(*args, max_text_chars=max_text_chars, **kwargs)  # type: ignore[no-untyped-call]
        # transformers saves the current value of an attribute only if it is among these.
        for name in ("padding_side", "truncation_side", "split_special_tokens"):
            self.init_kwargs.setdefault(name, getattr(self, name))
        # Every call resets the truncation and padding that `tokenizer.json` may have set. Doing
        # that now keeps the fingerprint the same before and after the first call.
        self.backend_tokenizer.no_truncation()
        self.backend_tokenizer.no_padding()
        output_names = [prepare(output).name for output in self.extra_outputs()]
        if "model_input_names" not in kwargs:
            self.model_input_names = list(dict.fromkeys([*self.model_input_names, *output_names]))
        self._record_versions()
        if "name_or_path" not in kwargs:  # Otherwise a checkpoint's own keys are among them.
            option_checks.check_given(self, kwargs, self._options)

    def extra_outputs(self) -> list[TokenOutput]:
        """Override this to describe the outputs that transformers does not give.

        It is first called at the end of this class's `__init__`, so set your own attributes before
        that. It is called again after the vocabulary has changed, or an attribute has been set.
        """
        return []

    def __setattr__(self, name: str, value: object) -> None:
        super().__setattr__(name, value)  # type: ignore[no-untyped-call]
        engines: EngineCache | None = vars(self).get("_engines")
        if engines and engines.latest and name not in compat.SET_BY_LANGUAGE_SWITCH:
            with self._lock:
                engines.latest.forget_outputs()  # `extra_outputs` may have read the attribute.

    def _outputs(self) -> dict[str, PreparedOutput]:
        """Return the extra outputs by name, without checking that the engine is current."""
        with self._lock:
            return (self._engines.latest or self._engine()).outputs

    # Encoding

    @wraps(PreTrainedTokenizerFast.__call__)
    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if len(args) <= 2 and "text_target" not in kwargs:
            return super().__call__(*args, **kwargs)
        texts = dict(zip(_TEXTS, args, strict=False)) | kwargs
        text, pair, target, target_pair = map(texts.get, _TEXTS)
        if target is None:
            return super().__call__(*args, **kwargs)
        if text is None:  # Targets become labels, and so need no values.
            left_out = {
                f"return_{name}": False
                for name, output in self._outputs().items()
                if output.must_be_given and name not in kwargs
            }
            return super().__call__(*args, **left_out | kwargs)

        # transformers would hand the caller's values to the targets too, so make two calls.
        rest = args[len(_TEXTS) :]
        options = {key: value for key, value in kwargs.items() if key not in _TEXTS}
        with self._lock:  # No other thread may switch the language in between.
            encoded = super().__call__(text, pair, None, None, *rest, **options)
            options |= self._without_extra_outputs()
            targets = super().__call__(None, None, target, target_pair, *rest, **options)
        encoded["labels"] = targets["input_ids"]
        return encoded

    @wraps(PreTrainedTokenizerFast.encode)
    def encode(self, *args: Any, **kwargs: Any) -> Any:
        return super().encode(*args, **kwargs | self._without_extra_outputs())

    def _without_extra_outputs(self) -> dict[str, bool]:
        """Return the options of a call that needs only the ids."""
        return {f"return_{name}": False for name in self._outputs()}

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
        self, batch: Batch, options: Options, more_outputs: tuple[str, ...], as_arrays: bool
    ) -> Call:
        """Plan a call on checked input. Hold the lock while making and using the result.

        `more_outputs` may name `word_ids` and `sequence_ids`. `as_arrays` rules out the path for
        one short text, which gives only lists.
        """
        normalize = self._normalizer_for(options)
        if normalize:
            batch = batch.map(normalize)
        engine = self._engine()
        extra_outputs = tuple(engine.outputs)
        if engine.needs_values or not UNDERSTOOD.issuperset(options):
            extra_outputs = self._pop_own_options(options, batch, engine)
        texts_per_example = None if batch.is_mixed else batch.side_count
        is_short = not as_arrays and is_one_short_example(batch)
        plan = engine.plan(
            self, (options, more_outputs + extra_outputs, texts_per_example, is_short)
        )
        return Call(engine, plan, batch, self._lock)

    def _pop_own_options(self, options: Options, batch: Batch, engine: Engine) -> tuple[str, ...]:
        """Take out the options that transformers lacks, and return the wanted outputs' names."""
        wanted = overrides.pop_wanted(options, batch, engine.outputs)
        if batch.overrides and self._moves_characters(options):
            raise ValueError(
                "This tokenizer rewrites a text before it encodes it, so it cannot place values by "
                "character. Give the texts as lists of words."
            )
        for name in self._call_options:
            options.pop(name, None)
        unknown = options.keys() - UNDERSTOOD
        if unknown:
            option_checks.check_call(unknown, self._options, overrides.option_names(engine.outputs))
        return wanted

    def _moves_characters(self, options: Options) -> bool:
        """Return whether a call's offsets count in another text than the one that was given."""
        return bool(self._normalizer_for(options)) and not options.get("is_split_into_words")

    def _switches(self) -> list[str]:
        """Return the names of a call's on-or-off options, beyond those of transformers."""
        return [*self._call_options, *(f"return_{name}" for name in self._outputs())]

    def _normalizer_for(self, options: Mapping[str, object]) -> Callable[[str], str] | None:
        """Return any function that such a call applies to each text before the backend sees it."""
        return None

    def _engine(self) -> Engine:
        """Return the engine, after rebuilding it if the backend has changed. Hold the lock."""
        backend = self.backend_tokenizer
        return self._engines.current(backend) or self._engines.rebuild(
            Snapshot(backend, is_steady=not compat.switches_language(self)),
            self._build_splitter,
            self.extra_outputs,
        )

    def _build_splitter(self, snapshot: Snapshot) -> Splitter | None:
        """Return the fast path from texts to flat tokens, if this backend allows one."""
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
        """Encode a batch as the ordinary call does, but into compact Arrow columns, unpadded.

        Args:
            texts: A list or Arrow array of strings, or of lists of words. So is `text_pairs`.
            return_word_ids: Add the column `word_ids`, with nulls at special tokens.
            return_sequence_ids: Add the column `sequence_ids`, with nulls at special tokens.
            packed: Store an output of small vectors, such as `pinyin_ids`, as one `bytes` value a
                row, which is quick to fetch.
            **own_options: Your values for an extra output, such as `pinyin`, or a switch such as
                `return_pinyin_ids=False` or DalleBart's `normalize_text`.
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
        self, columns: list[NamedColumn], options: Options, first_row: int = 0
    ) -> pa.Table:
        """Encode one or two named columns into a table. Errors count rows from `first_row`."""
        options = dict(options)
        packed = options.pop("packed", False)
        with self._lock:
            return self._column_call(columns, options, first_row).to_table(self, packed)

    def _encode_rows(self, columns: list[NamedColumn], options: Options, first_row: int) -> Rows:
        """Encode named columns into flat arrays. Any offsets refer to the texts as given."""
        _, texts = columns[0]
        if options.get("return_offsets_mapping") and len(texts) and self._moves_characters(options):
            raise ValueError(
                "This tokenizer's offsets count in the normalized text, so they cannot place "
                "spans. Give the texts as lists of words."
            )
        with self._lock:
            return self._column_call(columns, dict(options), first_row).to_rows(self)

    def _column_call(self, columns: list[NamedColumn], options: Options, first_row: int) -> Call:
        pre_split = options.get("is_split_into_words", False)
        batch = read_columns(columns, self.max_text_chars, first_row, pre_split)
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
        """Split a text into tokens. An added token is given as it was added, not as matched."""
        options = kwargs | self._without_extra_outputs()
        encoded = self._encode_plus(text, pair, add_special_tokens=add_special_tokens, **options)
        if isinstance(self.backend_tokenizer.model, models.Unigram):
            return encoded.tokens()  # An unknown piece keeps its text.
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
        """Return the tokens that have these ids. An added token is given as it was added."""
        # The backend would give an added token in its normalized form. So ask its model, which
        # gives None for an added token. Ids that are not in the vocabulary at all stay None.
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
        stock_classes.check_supported(cls)
        stock_load = super().from_pretrained
        loader = TokenizerLoader[Self](
            lambda name, arguments: stock_load(name, *init_inputs, **arguments),
            lambda tokenizer: list(tokenizer._outputs()),
            cls._options,
            cls.extra_files,
        )
        name = pretrained_model_name_or_path
        if cls._model_type is None:
            return loader.load_by_transformers(name, kwargs)
        is_subclass = not saving.is_ours(cls)
        return loader.load_from_checked_files(
            name, kwargs, cls._layout, is_subclass, cls._read_files
        )

    @classmethod
    def _read_files(cls, files: TokenizerFiles, arguments: Options) -> Options:
        """Return the caller's arguments, with the vocabulary and the side files added.

        Only a class that has a `_model_type` reads its own files.
        """
        raise NotImplementedError

    @classmethod
    def convert_to_native_format(cls, trust_remote_code: bool = False, **kwargs: Any) -> Options:
        """Turn the paths that transformers has found into the arguments of `__init__`."""
        if cls._model_type:  # `_read_files` has read the vocabulary already.
            return {key: value for key, value in kwargs.items() if key not in cls.vocab_files_names}
        # transformers reads `tokenizer.json` in another way for a class that has no `__init__` of
        # its own. So the stock class does the reading, and a subclass gets the same backend.
        stock_class = stock_classes.stock_class_of(cls)
        stock_classes.check_has_vocabulary(stock_class, kwargs)
        arguments: Options = stock_class.convert_to_native_format(trust_remote_code, **kwargs)
        return arguments

    @classmethod
    def register_for_auto_class(cls, auto_class: str | type = "AutoTokenizer") -> None:
        """Save your subclass's code with it. This package's own classes always save a loader."""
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
        option_checks.check_survive_json(self.init_kwargs)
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
            written += extra_files.write(self.files, folder, prefix)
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
        """Return the versions of the libraries, besides the backend, that decide the output."""
        return {}

    def _record(self) -> JsonObject:
        return record.make_record(self._versions())

    def _record_versions(self) -> None:
        self.init_kwargs[record.RECORD] = self._record()
        if self._source_digest:
            vars(self)["_code"] = self._source_digest  # Only the fingerprint reads this.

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


def outputs_of(tokenizer: object) -> Mapping[str, PreparedOutput]:
    """Return any tokenizer's extra outputs by name. A stock one has none."""
    return tokenizer._outputs() if isinstance(tokenizer, ExtraTokenizer) else {}
