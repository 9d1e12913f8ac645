"""The word list that hashtags are split by. It is 34 MB, so it is left alone until one comes."""

import hashlib
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from extra_tokenizers.captions.hashtags import WordSplitter
from extra_tokenizers.checkpoint import Checkpoint
from extra_tokenizers.checkpoint.files import FilePath

FILENAME = "enwiki-words-frequency.txt"
REPOSITORY = "dalle-mini/dalle-mini"


class WordList:
    """Looks in `path`, else in the checkpoint, else in the Hub's `dalle-mini/dalle-mini`.

    Its pickle, and so a `datasets` fingerprint, holds a local file's hash or a repository's
    name and commit. It never holds the words, and is the same before and after they are read.
    """

    def __init__(self, path: FilePath | None = None, checkpoint: Checkpoint | None = None) -> None:
        self._repositories: list[Checkpoint] = []
        if path is None and checkpoint and checkpoint.is_local:
            path = checkpoint.find(FILENAME)
        self._path = None if path is None else Path(path).absolute()
        if path is None:
            checkpoint = checkpoint or Checkpoint(REPOSITORY, is_local=False)
            default = replace(
                checkpoint, name=REPOSITORY, is_local=False, revision=None, subfolder=None
            )
            self._repositories = [default] if checkpoint.is_local else [checkpoint, default]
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

    def at_hand(self) -> Path | None:
        """The list, if it is on this machine."""
        if self._path:
            return self._fetch()
        return next(
            filter(None, (repo.offline().find(FILENAME) for repo in self._repositories)), None
        )

    def _fetch(self) -> Path:
        cause = None
        if self._path and self._path.is_file():
            return self._path
        try:
            for repository in self._repositories:
                # A copy, because finding a file pins the commit and would change the pickle.
                if path := replace(repository).find(FILENAME):
                    return path
        except OSError as error:
            cause = error
        places = self._path or " or ".join(dict.fromkeys(repo.name for repo in self._repositories))
        raise OSError(
            f"Hashtags are split by the word list {FILENAME}, which could not be had from "
            f"{places}. Download it from https://huggingface.co/{REPOSITORY}, then pass its path "
            "as wiki_word_frequency_file, or put it in the checkpoint's folder."
        ) from cause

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
    return WordSplitter(path)
