"""What both tokenizers share: checked input, a locked backend, careful loading and saving."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import pyarrow as pa
from transformers import BatchEncoding
from transformers.tokenization_utils_tokenizers import PreTrainedTokenizerFast

from extra_tokenizers import compat, fields
from extra_tokenizers.checkpoint import loading, record, saving
from extra_tokenizers.checkpoint.contents import TokenizerFiles
from extra_tokenizers.checkpoint.files import FilePath
from extra_tokenizers.encoding import overrides, tokenizer_pad
from extra_tokenizers.encoding.call import Call
from extra_tokenizers.encoding.engine import EngineCache
from extra_tokenizers.encoding.plan import UNDERSTOOD
from extra_tokenizers.encoding.rows import WORD_AND_SEQUENCE_IDS, Rows
from extra_tokenizers.encoding.snapshot import Snapshot
from extra_tokenizers.encoding.tokens import Annotator, Splitter
from extra_tokenizers.utils.locking import ForkSafeLock
from extra_tokenizers.validation import options as known
from extra_tokenizers.validation.texts import Batch, check_column, check_same_length, read_batch

# Arguments that steer a download or the Auto classes, and must not be saved as settings.
_NOT_SAVED = ("token", "use_auth_token", "proxies", *known.AUTO_ARGUMENTS)


class ExtraTokenizer(PreTrainedTokenizerFast):
    """Base class of both tokenizers. List it before the stock class.

    `datasets` hashes an instance's `__dict__`. So everything that decides the output is kept
    there, and whatever is filled in lazily lives in an object that leaves it out of its pickle.
    """

    _model_type: ClassVar[str]
    """The name of this tokenizer's folder in `hub_configs`."""
    _options: ClassVar[tuple[str, ...]]
    """The names of this tokenizer's own options."""
    _side_files: ClassVar[tuple[str, ...]]
    """The files that it may save beyond transformers'."""
    _extra_fields: ClassVar[Mapping[str, fields.TokenField]] = {}
    """The outputs beyond transformers'. The call, `pad`, Arrow and the collators all read this."""
    _annotators: Mapping[str, Annotator] = {}
    """What computes each of them."""
    _normalize: Callable[[str], str] | None = None
    """What changes a text before the backend sees it."""

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        fields.DECLARED.update(cls._extra_fields)

    def __init__(self, *, max_text_chars: int, **kwargs: Any) -> None:
        if type(max_text_chars) is not int or max_text_chars < 1:
            raise ValueError(f"max_text_chars must be a positive integer, not {max_text_chars!r}.")
        known.check_spelling(kwargs, self._options)
        self.max_text_chars = max_text_chars
        self._lock = ForkSafeLock()
        self._engines = EngineCache()
        for name in _NOT_SAVED:
            kwargs.pop(name, None)
        kwargs["auto_map"] = saving.hub_settings(self._model_type, "tokenizer_config.json")[
            "auto_map"
        ]
        # transformers saves the current value of an attribute only if it was an argument.
        for name in ("padding_side", "truncation_side"):
            kwargs.setdefault(name, getattr(self, name))
        kwargs.setdefault("split_special_tokens", False)
        super().__init__(max_text_chars=max_text_chars, **kwargs)  # type: ignore[no-untyped-call]
        self._record_versions()
        if "name_or_path" not in kwargs:  # Otherwise a checkpoint's own keys are among them.
            known.warn_of_unused(self, kwargs)

    # Encoding

    def _encode_plus(self, text: Any, text_pair: Any = None, **options: Any) -> BatchEncoding[Any]:  # type: ignore[override]
        split = options.get("is_split_into_words", False)
        batch = read_batch(text, text_pair, split, self.max_text_chars)
        with self._lock:
            # Callers who pass pre-split words nearly always use `word_ids`.
            return self._call(batch, options, ("word_ids",) if split else ()).encode(self)

    def _call(self, batch: Batch, options: dict[str, Any], more: tuple[str, ...] = ()) -> Call:
        """A call on checked input. Hold the lock while making and using it."""
        if self._normalize:
            batch = batch.map(self._normalize)
        if not UNDERSTOOD.issuperset(options):
            overrides.take(options, batch, self._annotators)
            known.check_not_in_call(options.keys() - UNDERSTOOD, self._options)
        engine = self._engines.get(self)
        return Call(engine, engine.plan(self, options, batch.side_count, more), batch, self._lock)

    def _switch_to_input_mode(self) -> None:
        """Defined only to avoid a slow `__getattr__` look-up, about 10% of a call."""

    def _build_splitter(self, snapshot: Snapshot) -> Splitter | None:
        """The fast path from texts to flat tokens, if this backend allows one."""
        return None

    def encode_columns(
        self,
        texts: Any,
        text_pairs: Any = None,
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
        **readings: Any,
    ) -> pa.Table:
        """What the ordinary call gives for a batch, as compact Arrow columns. Nothing is padded.

        Args:
            texts: A list or Arrow array of strings, or of lists of words. So is `text_pairs`.
            return_word_ids: Add the column `word_ids`, with nulls at special tokens.
            return_sequence_ids: Likewise, `sequence_ids`.
            packed: Store an extra output as one `bytes` value a row, which is quick to fetch.
            **readings: ChineseBERT's `pinyin` and `pinyin_pair`.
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
        known.check_no_padding(readings)
        unknown = readings.keys() - overrides.option_names(self._annotators)
        if unknown:
            raise TypeError(f"encode_columns() got an unexpected keyword argument {min(unknown)!r}")
        pairs = [] if text_pairs is None else [("text_pairs", text_pairs)]
        return self._encode_table([("texts", texts), *pairs], options | readings)

    def _encode_table(
        self, columns: list[tuple[str, Any]], options: dict[str, Any], first_row: int = 0
    ) -> pa.Table:
        """`encode_columns` for one or two named columns, whose rows count from `first_row`."""
        packed = (options := dict(options)).pop("packed", False)
        with self._lock:
            call = self._column_call(columns, options, first_row)
            return call.to_table(self, packed)

    def _encode_rows(
        self, columns: list[tuple[str, Any]], options: dict[str, Any], first_row: int
    ) -> Rows:
        """The same as flat arrays, for spans. Offsets must refer to the texts as they are given."""
        if self._normalize and len(columns[0][1]) and not options.get("is_split_into_words"):
            raise ValueError(
                "This tokenizer's offsets count in the normalized text, so they cannot place "
                "spans. Give the texts as lists of words."
            )
        with self._lock:
            return self._column_call(columns, dict(options), first_row).to_rows(self)

    def _column_call(
        self, columns: list[tuple[str, Any]], options: dict[str, Any], first_row: int
    ) -> Call:
        split = options.get("is_split_into_words", False)
        texts, *pairs = (
            check_column(column, self.max_text_chars, name, first_row, split)
            for name, column in columns
        )
        check_same_length(texts, pairs[0] if pairs else texts)
        batch = Batch(texts, pairs[0] if pairs else None, False, first_row)
        more = tuple(name for name in WORD_AND_SEQUENCE_IDS if options.pop(f"return_{name}", False))
        limits = [options.pop(key, None) for key in ("truncation", "max_length")]
        return self._call(batch, options | compat.resolve_truncation(self, *limits), more)

    def pad(self, encoded_inputs: Any, *args: Any, **kwargs: Any) -> BatchEncoding[Any]:
        """Pad as transformers does, this tokenizer's extra outputs included, packed or not."""
        stock_pad = super().pad
        side = (args[3] if len(args) > 3 else kwargs.get("padding_side")) or self.padding_side
        return tokenizer_pad.pad(
            encoded_inputs, self._extra_fields, lambda rows: stock_pad(rows, *args, **kwargs), side
        )

    def tokenize(
        self, text: str, pair: str | None = None, add_special_tokens: bool = False, **kwargs: Any
    ) -> list[str]:
        """The text's tokens. An added token is given as it was added, not as it was matched."""
        encoded = self._encode_plus(text, pair, add_special_tokens=add_special_tokens, **kwargs)
        ids = encoded["input_ids"]
        ids = ids[0] if len(ids) and np.ndim(ids[0]) else ids  # The first row, as in transformers.
        return self.convert_ids_to_tokens(ids)  # type: ignore[no-any-return]

    def convert_ids_to_tokens(self, ids: Any, skip_special_tokens: bool = False) -> Any:
        """The tokens that convert back to these ids. The backend normalizes an added one."""
        if isinstance(ids, int):
            return self.convert_ids_to_tokens([ids])[0]
        skipped = set(self.all_special_ids) if skip_special_tokens else ()
        ids = [index for index in map(int, ids) if index not in skipped]
        backend = self.backend_tokenizer
        tokens = [*map(backend.id_to_token, ids)]
        added = None
        for at, (index, token) in enumerate(zip(ids, tokens, strict=True)):
            if token is not None and backend.token_to_id(token) != index:
                with self._lock:
                    added = added or self._engines.get(self).snapshot.added_tokens
                tokens[at] = str(added.get(index) or backend.model.id_to_token(index) or token)
        return tokens

    def _add_tokens(self, new_tokens: Any, special_tokens: bool = False) -> int:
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
            cls,
            lambda folder, arguments: stock(folder, *init_inputs, **arguments),
            pretrained_model_name_or_path,
            kwargs,
        )
        return tokenizer

    @classmethod
    def _read_files(cls, files: TokenizerFiles, arguments: dict[str, Any]) -> dict[str, Any]:
        """The caller's arguments, with the vocabulary and side files added. They win."""
        raise NotImplementedError

    @classmethod
    def convert_to_native_format(cls, trust_remote_code: bool = False, **kwargs: Any) -> Any:
        """Keep transformers from reading the vocabulary, and any baked-in padding, again."""
        return {key: value for key, value in kwargs.items() if key not in cls.vocab_files_names}

    @classmethod
    def register_for_auto_class(cls, auto_class: Any = "AutoTokenizer") -> None:
        """Disabled, or later saves would copy this package's source in place of the loader."""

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
        return saving.save(self, save, folder, prefix, push_to_hub, kwargs)

    def _save_pretrained(
        self,
        save_directory: FilePath,
        file_names: tuple[str, ...],
        legacy_format: bool | None = None,
        filename_prefix: str | None = None,
    ) -> tuple[str, ...]:
        folder = Path(save_directory)
        prefix = f"{filename_prefix}-" if filename_prefix else ""
        written = [
            saving.write_loader(self._model_type, folder),
            *self._write_files(folder, prefix),
        ]
        names = (*file_names, *map(str, written))
        with self._lock:
            names = super()._save_pretrained(save_directory, names, legacy_format, filename_prefix)
            saving.seal(self, folder, prefix, self._record())
        return names

    def _write_files(self, folder: Path, prefix: str) -> Iterable[Path]:
        """Write this tokenizer's side files, and return their paths."""
        raise NotImplementedError

    def save_vocabulary(  # type: ignore[override]
        self, save_directory: FilePath, filename_prefix: str | None = None
    ) -> tuple[str, ...]:
        """Write the plain vocabulary files alone. `save_pretrained` saves the whole tokenizer."""
        return tuple(self.backend_tokenizer.model.save(str(save_directory), filename_prefix))

    def _versions(self) -> dict[str, str]:
        """The versions of the libraries, besides the backend, that decide the output."""
        raise NotImplementedError

    def _needs_format_2(self) -> bool:
        """Whether 0.1.0 would misread this tokenizer's folder. It drops named chat templates."""
        return isinstance(self.chat_template, dict) and self.chat_template.keys() != {"default"}

    def _record(self) -> dict[str, Any]:
        return record.make_record(self._versions(), 2 if self._needs_format_2() else 1)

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
