"""`from_pretrained` for an `ExtraTokenizer`.

A subclass of a stock tokenizer is loaded by transformers. ChineseBERT's and DalleBart's published
files are in layouts that transformers misreads, so those two read their files themselves.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Generic, TypeVar

from transformers.tokenization_utils_tokenizers import PreTrainedTokenizerFast

from extra_tokenizers import compat
from extra_tokenizers.checkpoint import backend_parts, extra_files, record
from extra_tokenizers.checkpoint.contents import Layout, TokenizerFiles
from extra_tokenizers.checkpoint.hub_options import hub_options
from extra_tokenizers.checkpoint.source import Checkpoint
from extra_tokenizers.utils.aliases import FilePath, Options
from extra_tokenizers.validation.options import AUTO_ARGUMENTS, check_given

Loaded = TypeVar("Loaded", bound=PreTrainedTokenizerFast)


@dataclass(frozen=True)
class TokenizerLoader(Generic[Loaded]):
    """Loads the tokenizers of one class."""

    stock_load: Callable[[FilePath, Options], Loaded]
    """transformers' own `from_pretrained` for the class."""
    output_names: Callable[[Loaded], list[str]]
    options: tuple[str, ...]
    """The names of the options that this package adds to the stock class's."""
    extra_files: tuple[str, ...]

    def load_by_transformers(self, name: FilePath, options: Options) -> Loaded:
        """Find the extra files, check a save of ours, and leave the rest to transformers."""
        arguments = _without_unused(options)
        files = TokenizerFiles(Checkpoint.open(_folder(name), hub_options(options)), Layout())
        if not Path(name).is_file():
            files.read_record()
        self._add_extra_files(files, arguments)
        if not files.checkpoint.is_local:  # All files must come from one commit.
            arguments["revision"] = files.checkpoint.revision
        tokenizer = self.stock_load(name, arguments)

        if "model_input_names" not in options:
            # Many checkpoints list their inputs, and know nothing of this class's outputs.
            known = [*tokenizer.model_input_names, *files.record.get(record.OUTPUTS, [])]
            new_names = [name for name in self.output_names(tokenizer) if name not in known]
            tokenizer.model_input_names.extend(new_names)
        self._finish(tokenizer, files, options)
        return tokenizer

    def load_from_checked_files(
        self,
        name: FilePath,
        options: Options,
        layout: Layout,
        is_subclass: bool,
        read_files: Callable[[TokenizerFiles, Options], Options],
    ) -> Loaded:
        """Read and check all the files, and let transformers build the tokenizer from copies.

        `read_files` returns the caller's arguments, with the vocabulary and the side files added.
        """
        arguments = _without_unused(options)
        files = TokenizerFiles(Checkpoint.pop_from_options(_folder(name), arguments), layout)
        _note_given_files(files, name, arguments)
        max_len = arguments.pop("max_len", None)
        if max_len is not None:
            arguments.setdefault("model_max_length", max_len)

        # A subclass may have saved an option of its own, whose name only looks like a typo.
        files.read_settings(() if is_subclass else self.options)
        self._add_extra_files(files, arguments)
        arguments = read_files(files, arguments)
        with TemporaryDirectory() as staged:
            added_ids = files.stage(Path(staged))
            tokenizer = self.stock_load(staged, arguments)
        tokenizer.name_or_path = str(name)
        tokenizer.init_kwargs.update(name_or_path=str(name), is_local=files.checkpoint.is_local)

        _check_added_ids(tokenizer, added_ids)
        self._finish(tokenizer, files, options)
        files.warn_of_unknown()
        return tokenizer

    def _add_extra_files(self, files: TokenizerFiles, arguments: Options) -> None:
        if self.extra_files:
            given = arguments.get("files") or {}
            arguments["files"] = extra_files.find(files, self.extra_files, given)

    def _finish(self, tokenizer: Loaded, files: TokenizerFiles, options: Options) -> None:
        """Apply the record that was saved with the tokenizer, and check the caller's options."""
        name = tokenizer.name_or_path
        if files.record:
            if options.get(compat.FROM_AUTO):
                record.check_outputs(files.record, self.output_names(tokenizer), name)
            record.warn_on_drift(files.record, tokenizer.init_kwargs[record.RECORD], name)
            changed_parts = files.record.get(record.BACKEND_PARTS)
            if changed_parts and (backend_file := files.read_backend()):
                backend_parts.restore(tokenizer, changed_parts, files.settings, backend_file)
        used = {*AUTO_ARGUMENTS, *hub_options(options)}
        given = {key: value for key, value in options.items() if key not in used}
        check_given(tokenizer, given, self.options)


def _folder(name: FilePath) -> FilePath:
    return Path(name).parent if Path(name).is_file() else name


def _without_unused(options: Options) -> Options:
    """Return the options without those that transformers would store as settings.

    `use_auth_token` has no effect, and transformers would take the secret for a special token.
    """
    unused = (*AUTO_ARGUMENTS, "use_auth_token")
    return {key: value for key, value in options.items() if key not in unused}


def _note_given_files(files: TokenizerFiles, name: FilePath, arguments: Options) -> None:
    """Tell `files` of a single file that is named in place of a folder, or of `tokenizer_file`."""
    if Path(name).is_file():
        files.look_for_backend = False
        if Path(name).name.endswith("tokenizer.json"):
            files.backend_file = Path(name)
        else:
            arguments["vocab_file"] = name
    if arguments.get("tokenizer_file"):
        files.backend_file = Path(arguments.pop("tokenizer_file"))


def _check_added_ids(tokenizer: PreTrainedTokenizerFast, added_ids: Mapping[str, int]) -> None:
    for token, index in added_ids.items():
        actual = tokenizer.backend_tokenizer.token_to_id(token)
        if actual != index:
            raise ValueError(
                f"{tokenizer.name_or_path} gives the added token {token!r} the id {index}, but "
                f"with this vocabulary it gets {actual}. Its tokenizer files do not belong "
                "together."
            )
