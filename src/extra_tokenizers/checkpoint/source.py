"""Finding a checkpoint's files, in a folder or on the Hub.

Offline, a file that does not exist must be distinguished from one that was never fetched. The cache
records that for each file requested by name, and for all files after a `snapshot_download`.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

from huggingface_hub import (
    HfApi,
    get_cached_repo_tree,
    hf_hub_download,
    is_offline_mode,
    try_to_load_from_cache,
)
from huggingface_hub.errors import (
    CachedRepoTreeNotFoundError,
    EntryNotFoundError,
    GatedRepoError,
    HfHubHTTPError,
    HFValidationError,
    LocalEntryNotFoundError,
)

from extra_tokenizers.checkpoint.files import read_json
from extra_tokenizers.checkpoint.hub_options import HubOptions, hub_options
from extra_tokenizers.utils.aliases import FilePath, JsonObject, Options

# Tokens by repository. A copy of a checkpoint, here or in a forked worker, finds its token again.
_TOKENS: dict[str, str | bool] = {}


class NotCachedError(OSError):
    """The Hub could not be reached, and the cache has no record of whether a file exists."""


class Lookup(NamedTuple):
    """What is known of a file.

    `path` is set if the file exists. `unknown` is set if the Hub could not be reached, and the
    cache does not say. If neither is set, there is no such file.
    """

    path: Path | None
    unknown: NotCachedError | None = None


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
    """Why the Hub has failed. It is not tried again, since each failure waits through retries."""
    listing: list[str] | None = field(default=None, init=False, repr=False)
    """The repository's files, once the Hub has listed them."""

    def __post_init__(self) -> None:
        # `hf_hub_download` does both by itself, but a look into the cache does neither.
        self.cache_dir = self.cache_dir and str(Path(self.cache_dir).expanduser())
        if hasattr(self.revision, "resolved"):
            self.revision = self._commit_of(self.revision)

    def _commit_of(self, revision: Any) -> str | None:
        """Return the commit of a revision that transformers has resolved.

        It may have been resolved for another repository, such as an adapter's, so ask again.
        """
        with suppress(Exception):  # The download then reports why the revision cannot be had.
            found = HfApi().resolve_revision(
                self.name,
                revision=revision,
                local_files_only=self.is_offline or self.is_local,
                cache_dir=self._cache,
                token=self.token,
            )
            return found.resolved
        return revision.initial  # type: ignore[no-any-return]

    @classmethod
    def open(cls, name: FilePath, where: HubOptions) -> Self:
        """Make the checkpoint that `from_pretrained(name, **where)` means. Nothing is fetched."""
        token = where.get("token")
        if token is not None:
            _TOKENS[str(name)] = token
        # `proxies` has no effect in huggingface_hub, which takes them from the environment.
        settings: Options = {key: value for key, value in where.items() if key != "proxies"}
        return cls(str(name), Path(name).is_dir(), **settings)

    @classmethod
    def pop_from_options(cls, name: FilePath, options: Options) -> Self:
        """Do what `open` does, and remove the Hub's options from all those of `from_pretrained`."""
        where = hub_options(options)
        for key in where:
            del options[key]
        return cls.open(name, where)

    @property
    def is_offline(self) -> bool:
        return self.local_files_only or is_offline_mode()

    def look_up(self, filename: str) -> Lookup:
        """Find out whether a file exists, and download it if it does."""
        try:
            return Lookup(self.find(filename))
        except NotCachedError as error:
            return Lookup(None, error)

    def find(self, filename: str) -> Path | None:
        """Return the file's path, or None if there is no such file. Raise if nobody can say."""
        if not self.is_local:
            return self._download(self._relative(filename))
        path = Path(self.name, self._relative(filename))
        if path.is_symlink() and not path.exists():
            raise OSError(f"{path} is a link to a file that does not exist.")
        return path if path.is_file() else None

    def at_hand(self, filename: str) -> Path | None:
        """Return the file's path if it is on this machine already."""
        return replace(self, local_files_only=True, force_download=False).look_up(filename).path

    def json(self, filename: str) -> JsonObject:
        """Read a JSON file. Return an empty object if there is no such file."""
        path = self.find(filename)
        return read_json(path) if path else {}

    def glob(self, pattern: str, beside: Path | None = None) -> list[str]:
        """List the files that match.

        If the Hub cannot be reached, look in the cached folder of the file `beside`.
        """
        if self.is_local:
            folder = Path(self.name, self._relative(""))
        else:
            files = self._list()
            if files is not None:
                start = self._relative("")
                inside = [name.removeprefix(start) for name in files if name.startswith(start)]
                return sorted(name for name in inside if Path("/", name).match(f"/{pattern}"))
            if beside is None:
                return []
            folder = beside.parent
        return sorted(path.relative_to(folder).as_posix() for path in folder.glob(pattern))

    def note_if_absent(self, filename: str) -> None:
        """Let the cache learn that a file does not exist, without downloading one that does."""
        files = None if self.is_local else self._list()
        if files is not None and self._relative(filename) not in files:
            with suppress(OSError):
                self.find(filename)

    def _list(self) -> list[str] | None:
        """List the repository's files, if the Hub or the cache can say."""
        if self.listing is None and not (self.is_offline or self.outage):
            with suppress(Exception):  # The HTTP library, and so its errors, differ by release.
                info = HfApi().model_info(self.name, revision=self.revision, token=self.token)
                self.listing = [file.rfilename for file in info.siblings or ()]
        if self.listing is None:
            with suppress(CachedRepoTreeNotFoundError, HFValidationError):
                tree = get_cached_repo_tree(
                    self.name, revision=self.revision, cache_dir=self._cache
                )
                return [file.path for file in tree]
        return self.listing

    def _relative(self, filename: str) -> str:
        return f"{self.subfolder}/{filename}" if self.subfolder else filename

    def _download(self, filename: str) -> Path | None:
        failed = f"Could not get {filename} from {self.name}"
        try:
            # At a known commit, the cache also remembers which files do not exist.
            ask = not (self.is_offline or self.outage) and (
                self.force_download or not (self._pinned and self._in_cache(filename))
            )
            if ask:
                with download_errors(failed):
                    return self._pin(self._from_hub(filename))
        except LocalEntryNotFoundError as error:
            status = _status(error.__cause__)
            if status == 404:
                return None  # A mirror's plain 404 lacks the Hub's error header.
            self.outage = _describe_outage(status)
        except EntryNotFoundError:
            return None
        except GatedRepoError as error:
            raise OSError(
                f"{failed}: the repository is gated. Ask for access on its page, and pass a token."
            ) from error
        except (HfHubHTTPError, HFValidationError) as error:
            status = _status(error)
            if status in (None, 401, 404):
                raise OSError(
                    f"{failed}: it is neither a folder nor a Hub repository and revision that you "
                    "can read. A private one needs a token."
                ) from error
            self.outage = _describe_outage(status)
        except ValueError as error:  # With `force_download`, for any failure to reach the file.
            status = _status(error.__cause__)
            if status == 404:
                return None
            raise OSError(f"{failed}: {_describe_outage(status)}.") from error

        cached = self._in_cache(filename)
        if cached:
            return self._pin(cached) if isinstance(cached, str) else None
        if filename not in (self._list() or [filename]):
            return None
        cause = (
            self.outage or "it was not looked for on the Hub or in its cache before going offline"
        )
        raise NotCachedError(f"{failed}: {cause}. The cache does not know whether it exists.")

    def _from_hub(self, filename: str) -> str:
        return hf_hub_download(
            self.name,
            filename,
            revision=self.revision,
            cache_dir=self._cache,
            token=self.token,
            force_download=self.force_download,
        )

    def _in_cache(self, filename: str) -> object:
        """Return the cached path, another true value if the file is known to be absent, or None."""
        return try_to_load_from_cache(
            self.name, filename, revision=self.revision, cache_dir=self._cache
        )

    @property
    def _cache(self) -> Path | None:
        return Path(self.cache_dir) if self.cache_dir else None

    @property
    def _pinned(self) -> bool:
        return re.fullmatch("[0-9a-f]{40}", self.revision or "") is not None

    def _pin(self, downloaded: str) -> Path:
        """Take every later file from the commit that this one came from."""
        commit = re.search("/snapshots/([0-9a-f]{40})/", Path(downloaded).as_posix())
        if commit:
            self.revision = commit[1]
        return Path(downloaded)

    def __getstate__(self) -> dict[str, object]:
        not_pickled = ("token", "outage", "listing")
        return {key: value for key, value in vars(self).items() if key not in not_pickled}

    def __setstate__(self, state: dict[str, object]) -> None:
        vars(self).update(state, token=_TOKENS.get(str(state["name"])))


@contextmanager
def download_errors(failed: str) -> Iterator[None]:
    """Turn the HTTP library's own errors, as for a download that is cut off, into an `OSError`."""
    try:
        yield
    except (EntryNotFoundError, ImportError, OSError, TypeError, ValueError):
        raise
    except Exception as error:
        raise OSError(f"{failed}: {str(error) or type(error).__name__}") from error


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
