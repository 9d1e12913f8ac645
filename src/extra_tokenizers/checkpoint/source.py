"""Finding a checkpoint's files, in a folder or on the Hub."""

import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from huggingface_hub import hf_hub_download, is_offline_mode, try_to_load_from_cache
from huggingface_hub.errors import (
    EntryNotFoundError,
    HfHubHTTPError,
    HFValidationError,
    LocalEntryNotFoundError,
)

from extra_tokenizers.checkpoint.files import FilePath, read_json

# Tokens by repository. A copy of a checkpoint, here or in a forked worker, finds its token again.
_TOKENS: dict[str, str | bool] = {}


@dataclass
class Checkpoint:
    """A folder or a Hub repository, with the options that say how to reach it."""

    name: str
    is_local: bool
    revision: str | None = None
    subfolder: str | None = None
    cache_dir: FilePath | None = None
    local_files_only: bool = False
    force_download: bool = False
    token: str | bool | None = field(default=None, repr=False)

    @classmethod
    def take(cls, name: FilePath, options: dict[str, Any]) -> Self:
        """The checkpoint that `from_pretrained(name, **options)` means. Removes what it uses."""
        names = ("revision", "subfolder", "cache_dir", "local_files_only", "force_download")
        taken = {key: options.pop(key) for key in names if key in options}
        old_token = options.pop("use_auth_token", None)
        token = options.pop("token", None)
        token = old_token if token is None else token
        if token is not None:
            _TOKENS[str(name)] = token
        return cls(str(name), Path(name).is_dir(), token=token, **taken)

    def find(self, filename: str) -> Path | None:
        """The file's path, after downloading it if need be, or None if there is no such file."""
        relative = f"{self.subfolder}/{filename}" if self.subfolder else filename
        if not self.is_local:
            return self._download(relative)
        path = Path(self.name, relative)
        if path.is_symlink() and not path.exists():
            raise OSError(f"{path} is a link to a file that does not exist.")
        return path if path.is_file() else None

    def json(self, filename: str) -> dict[str, Any]:
        """The file's content, or an empty object if there is no such file."""
        path = self.find(filename)
        return read_json(path) if path else {}

    def offline(self) -> Self:
        """The same checkpoint, limited to what is on this machine."""
        return replace(self, local_files_only=True, force_download=False)

    def _download(self, filename: str) -> Path | None:
        where: dict[str, Any] = {"revision": self.revision, "cache_dir": self.cache_dir}
        offline = self.local_files_only or is_offline_mode()
        try:
            # At a known commit, the cache also remembers which files do not exist.
            trust_cache = self._pinned and not self.force_download
            if trust_cache and (cached := try_to_load_from_cache(self.name, filename, **where)):
                return Path(cached) if isinstance(cached, str) else None
            path = hf_hub_download(
                self.name,
                filename,
                token=self.token,
                local_files_only=offline,
                force_download=self.force_download,
                **where,
            )
        except LocalEntryNotFoundError as error:
            # A file that could not be asked for is not a file that is absent. A mirror's plain
            # 404 lacks the Hub's error header, and so ends up here too.
            status = getattr(getattr(error.__cause__, "response", None), "status_code", None)
            if offline or status == 404 or try_to_load_from_cache(self.name, filename, **where):
                return None
            raise OSError(
                f"Could not get {filename} from {self.name}: it is not a folder, and the Hub did "
                "not answer or refused. To load what is cached, pass local_files_only=True."
            ) from error
        except EntryNotFoundError:
            return None
        except (HfHubHTTPError, HFValidationError) as error:
            raise OSError(
                f"Could not get {filename} from {self.name}: it is neither a folder nor a Hub "
                "repository and revision that you can read. A private one needs a token."
            ) from error
        self._pin(Path(path))
        return Path(path)

    @property
    def _pinned(self) -> bool:
        return re.fullmatch("[0-9a-f]{40}", self.revision or "") is not None

    def _pin(self, downloaded: Path) -> None:
        """Take every later file from the commit that this one came from."""
        if commit := re.search("/snapshots/([0-9a-f]{40})/", downloaded.as_posix()):
            self.revision = commit[1]

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key != "token"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, token=_TOKENS.get(state["name"]))
