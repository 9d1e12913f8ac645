"""The word list that hashtags are split by. It is 34 MB, so it is loaded only when needed."""

import hashlib
import warnings
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any, Self

from extra_tokenizers.captions.hashtags import WordSplitter, parse_word_list
from extra_tokenizers.checkpoint.contents import TokenizerFiles
from extra_tokenizers.checkpoint.files import read_text
from extra_tokenizers.checkpoint.record import check_checksum
from extra_tokenizers.checkpoint.source import Checkpoint
from extra_tokenizers.utils.aliases import FilePath

FILENAME = "enwiki-words-frequency.txt"
REPOSITORY = "dalle-mini/dalle-mini"


class WordList:
    """Looks in `path`, else in the checkpoint, else in the Hub's `dalle-mini/dalle-mini`.

    Its pickle, and so a `datasets` fingerprint, holds a local file's hash or a repository's
    name and commit. It never holds the words, and is the same before and after they are read.
    """

    _checksum: str | None = None
    """The checksum that a saved tokenizer on the Hub records for its own list."""

    def __init__(self, path: FilePath | None = None, files: TokenizerFiles | None = None) -> None:
        self._repositories: list[Checkpoint] = []
        checkpoint = files.checkpoint if files else Checkpoint(REPOSITORY, is_local=False)
        if path is None and files and checkpoint.is_local:
            path = files.find(FILENAME)
        self._path = None if path is None else Path(path).absolute()
        if path is None:
            default = replace(
                checkpoint, name=REPOSITORY, is_local=False, revision=None, subfolder=None
            )
            saved = files.checksums if files else None
            self._checksum = (saved or {}).get(FILENAME)
            # A push deletes nothing, so a list that was not saved with the rest is an older one's.
            has_none = checkpoint.is_local or (saved is not None and not self._checksum)
            self._repositories = [default] if has_none else [checkpoint, default]
            if files and not has_none:
                checkpoint.note_if_absent(FILENAME)  # So that it can be saved offline.
        self._digest: str | None = None
        self._splitter: WordSplitter | None = None

    def split(self, piece: str) -> list[str]:
        """Split one piece of a hashtag, reading the list if this is the first."""
        if self._splitter is None:
            path = self._fetch()
            digest = _digest(path)
            if self._digest not in (None, digest):
                raise ValueError(f"{path} has changed since this tokenizer was pickled.")
            self._splitter = _parse(path, digest)
            self._digest = digest if self._path else None
        return self._splitter.split(piece)

    def to_save(self) -> Path | None:
        """The list that a saved folder needs. dalle-mini's own is not downloaded for that."""
        if self._path:
            return self._fetch()
        *own, default = self._repositories
        if own and own[0].name == REPOSITORY and not own[0].subfolder:
            return own[0].at_hand(FILENAME) or default.at_hand(FILENAME)
        path = self._search(own) or default.at_hand(FILENAME)
        if path is None and own:
            warnings.warn(
                f"{own[0].name} has no {FILENAME}, so none is saved. The copy will fetch the list "
                f"from {REPOSITORY} when it meets its first hashtag.",
                stacklevel=2,
            )
        return path

    def _fetch(self) -> Path:
        if self._path and self._path.is_file():
            return self._path
        path = self._search(self._repositories)
        if path:
            return path
        raise self._missing()

    def _search(self, repositories: list[Checkpoint]) -> Path | None:
        """The first list found. A repository that cannot be reached is an error."""
        for repository in repositories:
            try:
                # A copy, because finding a file pins the commit and would change the pickle.
                path = replace(repository).find(FILENAME)
            except OSError as error:
                raise self._missing(f" {error}") from error
            if self._checksum and path is None:
                raise self._missing(f" {repository.name} lacks the list that was saved with it.")
            if self._checksum and path:
                check_checksum(path, self._checksum)
            if path:
                return path
        return None

    def _missing(self, cause: str = "") -> OSError:
        places = self._path or " or ".join(dict.fromkeys(repo.name for repo in self._repositories))
        return OSError(
            f"Hashtags are split by the word list {FILENAME}, which could not be had from "
            f"{places}.{cause} Download it from https://huggingface.co/{REPOSITORY}, then pass "
            "its path as wiki_word_frequency_file, or put it in the checkpoint's folder."
        )

    def to_plain(self) -> dict[str, Any]:
        """Its state as plain data, for a pickle."""
        repositories = [repository.__getstate__() for repository in self._repositories]
        return self.__getstate__() | {"_repositories": repositories}

    @classmethod
    def from_plain(cls, state: dict[str, Any]) -> Self:
        """Undo `to_plain`."""
        words = cls()
        vars(words).update(state, _repositories=[])
        for repository_state in state["_repositories"]:
            repository = object.__new__(Checkpoint)
            repository.__setstate__(repository_state)
            words._repositories.append(repository)
        return words

    def __getstate__(self) -> dict[str, Any]:
        digest = self._digest
        if digest is None and self._path and self._path.is_file():
            digest = _digest(self._path)
        return vars(self) | {"_digest": digest, "_splitter": None}


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@lru_cache(maxsize=1)
def _parse(path: Path, digest: str) -> WordSplitter:
    """Copies of a tokenizer in one process share the parsed list."""
    return WordSplitter(parse_word_list(read_text(path), path))
