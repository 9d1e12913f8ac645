"""Finding a checkpoint's files, in a folder or on the Hub.

Files are asked for one by one, and not by `snapshot_download`: only that leaves the cache's
`.no_exist` markers, by which a file that is absent can be told offline from one never fetched.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from huggingface_hub import HfApi, hf_hub_download, is_offline_mode, try_to_load_from_cache
from huggingface_hub.errors import (
    EntryNotFoundError,
    GatedRepoError,
    HfHubHTTPError,
    HFValidationError,
    LocalEntryNotFoundError,
)

from extra_tokenizers.checkpoint.files import FilePath, read_json

# Tokens by repository. A copy of a checkpoint, here or in a forked worker, finds its token again.
_TOKENS: dict[str, str | bool] = {}


class NotCachedError(OSError):
    """The Hub could not be asked for a file, and the cache does not know whether it exists."""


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
    outage: str | None = field(default=None, init=False, repr=False)
    """Why the Hub has failed. It is not asked again, since each failure waits through retries."""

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

    @property
    def is_offline(self) -> bool:
        return self.local_files_only or is_offline_mode()

    def find(self, filename: str) -> Path | None:
        """The file's path, after downloading it if need be, or None if there is no such file."""
        if not self.is_local:
            return self._download(self._relative(filename))
        path = Path(self.name, self._relative(filename))
        if path.is_symlink() and not path.exists():
            raise OSError(f"{path} is a link to a file that does not exist.")
        return path if path.is_file() else None

    def at_hand(self, filename: str) -> Path | None:
        """The file's path if it is on this machine already."""
        try:
            return replace(self, local_files_only=True, force_download=False).find(filename)
        except NotCachedError:
            return None

    def json(self, filename: str) -> dict[str, Any]:
        """The file's content, or an empty object if there is no such file."""
        path = self.find(filename)
        return read_json(path) if path else {}

    def glob(self, pattern: str, beside: Path | None = None) -> list[str]:
        """The files that match. If the Hub cannot say, those in the cache `beside` a known file."""
        if self.is_local:
            beside = Path(self.name, self._relative("*"))
        elif not (self.is_offline or self.outage):
            try:
                info = HfApi().model_info(self.name, revision=self.revision, token=self.token)
            except Exception:  # The HTTP library, and so its errors, differ between releases.
                pass
            else:
                start, files = self._relative(""), [each.rfilename for each in info.siblings or ()]
                inside = (name.removeprefix(start) for name in files if name.startswith(start))
                return sorted(name for name in inside if Path("/", name).match(f"/{pattern}"))
        found = beside.parent.glob(pattern) if beside else ()
        return sorted(path.relative_to(beside.parent).as_posix() for path in found if beside)

    def _relative(self, filename: str) -> str:
        return f"{self.subfolder}/{filename}" if self.subfolder else filename

    def _download(self, filename: str) -> Path | None:
        where: dict[str, Any] = {"revision": self.revision, "cache_dir": self.cache_dir}
        failed = f"Could not get {filename} from {self.name}"
        try:
            # At a known commit, the cache also remembers which files do not exist.
            ask = not (self.is_offline or self.outage) and (
                self.force_download
                or not (self._pinned and try_to_load_from_cache(self.name, filename, **where))
            )
            if ask:
                options: Any = {"token": self.token, "force_download": self.force_download}
                return self._pin(hf_hub_download(self.name, filename, **options, **where))
        except LocalEntryNotFoundError as error:
            if (status := _status(error.__cause__)) == 404:
                return None  # A mirror's plain 404 lacks the Hub's error header.
            self.outage = _describe_outage(status)
        except EntryNotFoundError:
            return None
        except GatedRepoError as error:
            raise OSError(
                f"{failed}: the repository is gated. Ask for access on its page, and pass a token."
            ) from error
        except (HfHubHTTPError, HFValidationError) as error:
            if (status := _status(error)) in (None, 401, 404):
                raise OSError(
                    f"{failed}: it is neither a folder nor a Hub repository and revision that you "
                    "can read. A private one needs a token."
                ) from error
            self.outage = _describe_outage(status)

        if cached := try_to_load_from_cache(self.name, filename, **where):
            return self._pin(cached) if isinstance(cached, str) else None
        cause = (
            self.outage or "it was not looked for on the Hub or in its cache before going offline"
        )
        raise NotCachedError(f"{failed}: {cause}. The cache does not know whether it exists.")

    @property
    def _pinned(self) -> bool:
        return re.fullmatch("[0-9a-f]{40}", self.revision or "") is not None

    def _pin(self, downloaded: str) -> Path:
        """Take every later file from the commit that this one came from."""
        if commit := re.search("/snapshots/([0-9a-f]{40})/", Path(downloaded).as_posix()):
            self.revision = commit[1]
        return Path(downloaded)

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key not in ("token", "outage")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, token=_TOKENS.get(state["name"]))


@dataclass
class Job:
    """What `extra-tokenizers convert` is asked to do. `report` hears each step."""

    checkpoint: Checkpoint
    report: Callable[[str], None]
    weights: Path | None = None
    """A file of weights to take in place of the checkpoint's."""
    task: str | None = None
    labels: Sequence[str] = ()
    from_bert: bool = False
    fonts: Sequence[Path] = ()


def _status(error: BaseException | None) -> int | None:
    return getattr(getattr(error, "response", None), "status_code", None)


def _describe_outage(status: int | None) -> str:
    if status is None:
        return "it is not a folder, and the Hub could not be reached"
    if status == 429:
        return "the Hub is limiting your rate of requests (429), so try again later"
    if status >= 500:
        return f"the Hub is unavailable ({status}), so try again later"
    return f"the Hub refused the request ({status})"
