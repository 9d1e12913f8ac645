"""What both tokenizers share: checked input, a locked backend, careful loading and saving."""

import gc
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, ClassVar, Self

import numpy as np
import pyarrow as pa
from transformers import BatchEncoding
from transformers.tokenization_utils_tokenizers import PreTrainedTokenizerFast

from extra_tokenizers import compat
from extra_tokenizers.checkpoint import Checkpoint, record, saving
from extra_tokenizers.checkpoint.files import FilePath
from extra_tokenizers.checkpoint.loading import TokenizerFiles
from extra_tokenizers.checkpoint.options import check_not_in_call, check_spelling
from extra_tokenizers.encoding import call, padding
from extra_tokenizers.encoding.engine import Engine, EngineCache
from extra_tokenizers.encoding.request import UNDERSTOOD
from extra_tokenizers.encoding.snapshot import Snapshot
from extra_tokenizers.encoding.tokens import Annotator, Splitter
from extra_tokenizers.fields import TokenField
from extra_tokenizers.inputs import Batch, check_column, check_same_length, check_text, read_batch
from extra_tokenizers.locking import ForkSafeLock

# Arguments that steer a download or the Auto classes, and must not be saved as settings.
_NOT_SAVED = ("token", "use_auth_token", "proxies", "trust_remote_code", "config", "use_fast")


class ExtraTokenizer(PreTrainedTokenizerFast):
    """Stands before a stock tokenizer among the bases of one of ours.

    `datasets` hashes an instance's `__dict__`. So everything that decides the output is kept
    there, and whatever is filled in lazily lives in an object that leaves it out of its pickle.
    """

    _model_type: ClassVar[str]
    """The name of this tokenizer's folder in `hub_configs`."""
    _options: ClassVar[tuple[str, ...]]
    """The names of this tokenizer's own options."""
    _side_files: ClassVar[tuple[str, ...]]
    """The files that it may save beyond transformers'."""
    _extra_fields: ClassVar[Mapping[str, TokenField]] = {}
    """The outputs beyond transformers'. The call, `pad`, Arrow and the collators all read this."""
    _annotators: Mapping[str, Annotator] = {}
    """What computes each of them."""

    def __init__(self, *, max_text_chars: int, **kwargs: Any) -> None:
        if type(max_text_chars) is not int or max_text_chars < 1:
            raise ValueError(f"max_text_chars must be a positive integer, not {max_text_chars!r}.")
        check_spelling(kwargs, self._options)
        self.max_text_chars = max_text_chars
        self._lock, self._engines = ForkSafeLock(), EngineCache()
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

    # Encoding

    def _encode_plus(self, text: Any, text_pair: Any = None, **options: Any) -> BatchEncoding[Any]:  # type: ignore[override]
        if type(text) is str and text_pair is None and len(text) < call.SHORT:
            with self._lock:
                last = (engine := self._engines.engine) and engine.last_call
                if last and last.fits(self, options):
                    prepared = self._prepare(check_text(text, self.max_text_chars))
                    if (encoded := last.encode(prepared)) is not None:
                        return encoded
        if not UNDERSTOOD.issuperset(options):
            check_not_in_call(options.keys() - UNDERSTOOD, self._options)
        split = options.get("is_split_into_words", False)
        batch = read_batch(text, text_pair, split=split, limit=self.max_text_chars)
        # A list for every token sets off one full collection after another, though the result has
        # no cycles. With torch imported, those take longer than the tokenizing.
        pause = gc.isenabled()
        try:
            if pause:
                gc.disable()
            with self._lock:
                return self._call(batch, options).encode()
        finally:
            if pause:
                gc.enable()

    def _call(self, batch: Batch, options: dict[str, Any]) -> call.Call:
        """A call on checked input. Hold the lock while making and using it."""
        if type(self)._prepare is not ExtraTokenizer._prepare:
            batch = batch.map(self._prepare)
        stock = PreTrainedTokenizerFast._encode_plus
        return call.Call(self, stock, self._engine, self._annotators, batch, options)

    def _engine(self, chars: int) -> Engine | None:
        return self._engines.get(self._tokenizer, self._lock, chars, self._build_engine)

    def _switch_to_input_mode(self) -> None:
        """Do nothing. Every call looks for this method, and not finding it takes a tenth of one."""

    def _prepare(self, text: str) -> str:
        """The text as the backend is to see it."""
        return text

    def _build_engine(self, snapshot: Snapshot) -> Engine:
        return Engine(snapshot, self._build_splitter(snapshot), self._annotators)

    def _build_splitter(self, snapshot: Snapshot) -> Splitter | None:
        """The fast path from texts to flat tokens, if this backend allows one."""
        return None

    def encode_columns(
        self,
        texts: Any,
        text_pairs: Any = None,
        *,
        truncation: bool | str | None = False,
        max_length: int | None = None,
        add_special_tokens: bool = True,
        return_token_type_ids: bool | None = None,
        return_attention_mask: bool | None = None,
        packed: bool = False,
    ) -> pa.Table:
        """What the ordinary call gives for a batch, as compact Arrow columns.

        `texts` and `text_pairs` are lists or Arrow arrays of strings. Nothing is padded.
        `packed=True` stores an extra output as one `bytes` value a row, which is quick to fetch.
        """
        texts = check_column(texts, self.max_text_chars, "texts")
        if text_pairs is not None:
            text_pairs = check_column(text_pairs, self.max_text_chars, "text_pairs")
            check_same_length(texts, text_pairs)
        options = compat.resolve_truncation(self, truncation, max_length) | {
            "add_special_tokens": add_special_tokens,
            "return_token_type_ids": return_token_type_ids,
            "return_attention_mask": return_attention_mask,
        }
        with self._lock:
            batch = Batch(texts, text_pairs, single=False)
            return self._call(batch, options).columns(self._extra_fields, packed)

    def pad(self, encoded_inputs: Any, *args: Any, **kwargs: Any) -> BatchEncoding[Any]:
        """Pad as transformers does, this tokenizer's extra outputs included, packed or not."""
        stock_pad = super().pad
        side = (args[3] if len(args) > 3 else kwargs.get("padding_side")) or self.padding_side
        return padding.pad(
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
        ids, added = [index for index in map(int, ids) if index not in skipped], None
        tokens = [*map(self.backend_tokenizer.id_to_token, ids)]
        for at, (index, token) in enumerate(zip(ids, tokens, strict=True)):
            if token is not None and self.backend_tokenizer.token_to_id(token) != index:
                added = added or self.added_tokens_decoder
                tokens[at] = str(added.get(index, token))
        return tokens

    def _add_tokens(self, new_tokens: Any, special_tokens: bool = False) -> int:
        with self._lock:
            return super()._add_tokens(new_tokens, special_tokens)

    # Loading

    @classmethod
    def from_pretrained(
        cls, pretrained_model_name_or_path: FilePath, *init_inputs: Any, **kwargs: Any
    ) -> Self:
        """Load from a folder or a Hub repository, with transformers' usual arguments.

        No code from the checkpoint is run, and no weights are downloaded.
        """
        name = pretrained_model_name_or_path
        for key in _NOT_SAVED[2:]:
            kwargs.pop(key, None)
        check_spelling(kwargs, cls._options)
        checkpoint = Checkpoint.take(Path(name).parent if Path(name).is_file() else name, kwargs)
        files = TokenizerFiles(checkpoint, look_for_backend=not Path(name).is_file())
        if Path(name).is_file() and Path(name).name.endswith("tokenizer.json"):
            files.backend_file = Path(name)
        elif Path(name).is_file():
            kwargs["vocab_file"] = name
        if kwargs.get("tokenizer_file"):
            files.backend_file = Path(kwargs.pop("tokenizer_file"))
        if (max_len := kwargs.pop("max_len", None)) is not None:
            kwargs.setdefault("model_max_length", max_len)

        files.read_settings(cls._options)
        arguments = cls._read_files(files, kwargs)
        with TemporaryDirectory() as folder:
            added_ids = files.stage(Path(folder))
            tokenizer: Self = super().from_pretrained(folder, *init_inputs, **arguments)
        tokenizer.name_or_path = str(name)
        tokenizer.init_kwargs.update(name_or_path=str(name), is_local=checkpoint.is_local)

        for token, index in added_ids.items():
            if (actual := tokenizer.backend_tokenizer.token_to_id(token)) != index:
                raise ValueError(
                    f"{name} gives the added token {token!r} the id {index}, but with this "
                    f"vocabulary it gets {actual}. Its tokenizer files do not belong together."
                )
        if saved := files.settings.get(record.RECORD):
            record.warn_on_drift(saved, tokenizer.init_kwargs[record.RECORD], str(name))
        files.warn_of_unknown()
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
        """Do nothing. It would make later saves copy our source files in place of the loader."""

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
        folder, prefix = Path(save_directory), f"{filename_prefix}-" if filename_prefix else ""
        if save_format is not None:  # Older releases of transformers lack it.
            kwargs["save_format"] = save_format
        save: Callable[..., tuple[str, ...]] = partial(
            super().save_pretrained, legacy_format=legacy_format, filename_prefix=filename_prefix
        )
        if folder.is_file():
            return save(save_directory)  # transformers reports it.
        saving.warn_beside_other_model(self._model_type, folder)
        with saving.staging(folder) as staged:
            written = [Path(name).relative_to(staged) for name in save(staged, **kwargs)]
            saving.install(staged, folder, prefix, self._side_files)
        if push_to_hub:
            with saving.staging(folder) as staged:
                save(staged, push_to_hub=True, **{"repo_id": folder.name} | kwargs)
        return tuple(str(folder / name) for name in written)

    def _save_pretrained(
        self,
        save_directory: FilePath,
        file_names: tuple[str, ...],
        legacy_format: bool | None = None,
        filename_prefix: str | None = None,
    ) -> tuple[str, ...]:
        folder, prefix = Path(save_directory), f"{filename_prefix}-" if filename_prefix else ""
        ours = [saving.write_loader(self._model_type, folder), *self._write_files(folder, prefix)]
        names = (*file_names, *map(str, ours))
        with self._lock:
            names = super()._save_pretrained(save_directory, names, legacy_format, filename_prefix)
        saving.seal(folder, prefix, self._record())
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

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _engines=EngineCache())
        self._record_versions()  # The libraries of this process decide the output from now on.


def declared_fields() -> dict[str, TokenField]:
    """The extra outputs of all our tokenizers, by name."""
    classes = ExtraTokenizer.__subclasses__()
    return {name: field for each in classes for name, field in each._extra_fields.items()}
