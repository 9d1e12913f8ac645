"""DalleBart's tokenizer: the caption normalizer, then byte-level BPE."""

import codecs
import shutil
import warnings
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, ClassVar, Self

from tokenizers import AddedToken
from transformers import BatchEncoding, RobertaTokenizer

from extra_tokenizers import compat
from extra_tokenizers.base import ExtraTokenizer
from extra_tokenizers.captions.normalizer import Normalizer
from extra_tokenizers.checkpoint import record
from extra_tokenizers.checkpoint.contents import TokenizerFiles
from extra_tokenizers.checkpoint.vocabularies import fill_gaps
from extra_tokenizers.dallebart.added_tokens import warn_if_unreachable
from extra_tokenizers.dallebart.splitter import CaptionSplitter
from extra_tokenizers.dallebart.vocab import check_merges, read_bpe, to_bytes
from extra_tokenizers.dallebart.word_list import FILENAME, WordList
from extra_tokenizers.encoding.snapshot import Snapshot
from extra_tokenizers.utils.aliases import FilePath, Options, Texts
from extra_tokenizers.utils.containers import as_list
from extra_tokenizers.validation.options import check_switch
from extra_tokenizers.validation.texts import check_column, check_text

_MAX_TEXT_LENGTH = 64


class DalleBartTokenizer(ExtraTokenizer, RobertaTokenizer):
    """The tokenizer of DALL·E mini and Mega, with PaddleNLP's arguments.

        tokenizer = DalleBartTokenizer.from_pretrained("dalle-mini")
        tokenizer("A Red Fox")["input_ids"]  # [0, 58, 454, 2656, 2]

    Args:
        vocab_file: The path of `vocab.json`.
        merges_file: The path of `merges.txt`.
        wiki_word_frequency_file: The word list for hashtags. Without it, the list comes from the
            checkpoint or the Hub when the first hashtag does.
        normalize_text: Turn this off only for text that is normalized already: the vocabulary
            drops capitals and most other characters that the normalizer would have replaced.
            A call takes it too, and then the tokenizer stays as it is.
        errors: The `bytes.decode` policy for decoding.
        max_len: Another name for `model_max_length`, which is 64 by default.
        max_text_chars: A longer text is refused.
    """

    _model_type: ClassVar[str] = "dallebart"
    _options = ("normalize_text", "wiki_word_frequency_file", "errors", "max_text_chars")
    _call_options = ("normalize_text",)
    _side_files = (FILENAME,)
    _is_loading = False

    def __init__(
        self,
        vocab_file: FilePath | None = None,
        merges_file: FilePath | None = None,
        wiki_word_frequency_file: FilePath | None = None,
        normalize_text: bool = True,
        errors: str = "replace",
        max_len: int | None = None,
        bos_token: str | AddedToken = "<s>",
        eos_token: str | AddedToken = "</s>",
        cls_token: str | AddedToken = "<s>",
        sep_token: str | AddedToken = "</s>",
        unk_token: str | AddedToken = "<unk>",
        pad_token: str | AddedToken = "<pad>",
        mask_token: str | AddedToken = "<mask>",
        *,
        max_text_chars: int = 10_000,
        **kwargs: Any,
    ) -> None:
        try:
            codecs.lookup_error(errors)
        except LookupError:
            raise ValueError(f"errors must be a policy of bytes.decode, not {errors!r}.") from None
        normalize_text = check_switch("normalize_text", normalize_text)
        self.normalize_text = normalize_text
        self.errors = errors
        self._is_loading = True
        self._use_word_list(kwargs.pop("_word_list", None) or WordList(wiki_word_frequency_file))
        vocab = kwargs.pop("vocab", vocab_file)
        merges = kwargs.pop("merges", merges_file)
        if (vocab is None) != (merges is None):
            raise ValueError("DalleBartTokenizer needs both vocab_file and merges_file.")
        if vocab is not None:
            vocab, merges = read_bpe(vocab, merges)
            vocab = fill_gaps(vocab, kwargs.get("added_tokens_decoder")) if vocab else vocab
        if kwargs.get("model_max_length") is None:
            kwargs["model_max_length"] = _MAX_TEXT_LENGTH if max_len is None else max_len
        if isinstance(mask_token, str):
            mask_token = AddedToken(mask_token, lstrip=True, normalized=False, special=True)
        super().__init__(
            vocab=vocab,
            merges=merges,
            normalize_text=normalize_text,
            errors=errors,
            bos_token=bos_token,
            eos_token=eos_token,
            cls_token=cls_token,
            sep_token=sep_token,
            unk_token=unk_token,
            pad_token=pad_token,
            mask_token=mask_token,
            max_text_chars=max_text_chars,
            **kwargs,
        )
        compat.drop_vocabulary_copies(self)
        self._is_loading = False

    def _add_tokens(self, new_tokens: list[str | AddedToken], special_tokens: bool = False) -> int:
        count = super()._add_tokens(new_tokens, special_tokens)
        if self.normalize_text and not self._is_loading:
            # The named special tokens are put in by id, and need not be found in a text.
            named = self.special_tokens_map.values()
            warn_if_unreachable([str(token) for token in new_tokens if str(token) not in named])
        return count

    def normalize(self, text: str) -> str:
        """Return the text that BPE gets, and that offsets refer to: `"A Fox!"` gives `" a fox"`."""
        check_text(text, self.max_text_chars)
        with self._lock:
            return self._normalizer.normalize(text) if self.normalize_text else text

    def encode_prompts(
        self, prompts: str | Texts, *, return_tensors: str = "np"
    ) -> BatchEncoding[Any]:
        """Encode what generation with guidance needs, as `DalleBartProcessor` gave it.

        `input_ids` and `attention_mask` hold the prompts, padded and cut to 64 tokens.
        `input_ids_uncond` and `attention_mask_uncond` hold an empty prompt for each.
        """
        prompts = [prompts] if isinstance(prompts, str) else prompts
        texts = check_column(prompts, self.max_text_chars, "prompts")
        options: Options = {
            "padding": "max_length",
            "truncation": True,
            "return_tensors": return_tensors,
        }
        encoded: BatchEncoding[Any] = self(texts, return_attention_mask=True, **options)
        # No words, since an empty text would be normalized to a space, which is a token.
        empty = self([[]], is_split_into_words=True, return_attention_mask=True, **options)
        for key in ("input_ids", "attention_mask"):
            encoded[f"{key}_uncond"] = empty[key][[0] * len(texts)]
        return encoded

    def build_inputs_with_special_tokens(
        self, token_ids_0: list[int], token_ids_1: list[int] | None = None
    ) -> list[int]:
        """Return `<s> A </s>`, or `<s> A </s></s> B </s>` for a pair."""
        cls = self.cls_token_id
        sep = self.sep_token_id
        second = [] if token_ids_1 is None else [sep, *token_ids_1, sep]
        return [cls, *token_ids_0, sep, *second]

    def get_special_tokens_mask(
        self,
        token_ids_0: list[int],
        token_ids_1: list[int] | None = None,
        already_has_special_tokens: bool = False,
    ) -> list[int]:
        """Return 1 for each special token of the built input, and 0 for the others."""
        if already_has_special_tokens:
            return super().get_special_tokens_mask(token_ids_0, token_ids_1, True)
        second = [] if token_ids_1 is None else [1, *[0] * len(token_ids_1), 1]
        return [1, *[0] * len(token_ids_0), 1, *second]

    def create_token_type_ids_from_sequences(
        self, token_ids_0: list[int], token_ids_1: list[int] | None = None
    ) -> list[int]:
        """Return a 0 for each token of the built input."""
        return [0] * len(self.build_inputs_with_special_tokens(token_ids_0, token_ids_1))

    def _normalizer_for(self, options: Mapping[str, object]) -> Callable[[str], str] | None:
        wanted = options.get("normalize_text")
        wanted = self.normalize_text if wanted is None else check_switch("normalize_text", wanted)
        return self._normalizer.normalize if wanted else None

    def _switch_to_input_mode(self) -> None:
        """Do nothing. Without this method, looking for it takes a tenth of a short call."""

    def _build_splitter(self, snapshot: Snapshot) -> CaptionSplitter | None:
        return CaptionSplitter.build(snapshot)

    def convert_tokens_to_string(self, tokens: list[str]) -> str:
        """Join tokens into text, treating broken UTF-8 as `errors` says."""
        return to_bytes(tokens).decode("utf-8", self.errors)

    def _decode(self, token_ids: Any, skip_special_tokens: bool = False, **kwargs: Any) -> str:  # type: ignore[override]
        text = super()._decode(token_ids, skip_special_tokens, **kwargs)
        if self.errors == "replace" or "\ufffd" not in text:
            return text  # The backend supports only "replace".
        ids = token_ids["input_ids"] if isinstance(token_ids, dict) else token_ids
        tokens = self.convert_ids_to_tokens(
            [ids] if isinstance(ids, int) else ids, skip_special_tokens
        )
        return self.convert_tokens_to_string([token for token in tokens if token])

    def train_new_from_iterator(
        self, text_iterator: Iterable[Any], *args: Any, **kwargs: Any
    ) -> Self:
        """Train a new vocabulary on the normalized texts. Items may be texts or batches."""
        batches = ([*map(self.normalize, _as_batch(item))] for item in text_iterator)
        new: Self = super().train_new_from_iterator(batches, *args, **kwargs)  # type: ignore[no-untyped-call]
        new._use_word_list(self._word_list)
        new.normalize_text = self.normalize_text
        return new

    def _use_word_list(self, word_list: WordList) -> None:
        self._word_list = word_list
        self._normalizer = Normalizer(word_list.split)

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        del state["_normalizer"]
        return state | {"_word_list": self._word_list.to_plain()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Pickles of 0.1.0 and 0.2.0 hold the word list itself, and the normalizer's method.
        super().__setstate__({key: state[key] for key in state if key != "_normalize"})
        words = state["_word_list"]
        self._use_word_list(words if isinstance(words, WordList) else WordList.from_plain(words))

    @classmethod
    def from_pretrained(
        cls, pretrained_model_name_or_path: FilePath, *init_inputs: Any, **kwargs: Any
    ) -> Self:
        """Load from a folder or the Hub. `dalle-mini` and `dalle-mega` name the published ones."""
        name = full_name(pretrained_model_name_or_path)
        return super().from_pretrained(name, *init_inputs, **kwargs)

    @classmethod
    def _read_files(cls, files: TokenizerFiles, arguments: Options) -> Options:
        vocab = arguments.pop("vocab_file", None)
        merges = arguments.pop("merges_file", None)
        if not (vocab or merges) and (model := files.backend_model("BPE", cls.__name__)):
            vocab = model["vocab"]
            merges = check_merges(model.get("merges"), vocab, files.backend_file)
        else:
            vocab = vocab or files.require("vocab.json", cls.__name__)
            merges = merges or files.require("merges.txt", cls.__name__)
        if not files.saved_by_us or "model_max_length" not in files.settings:
            # The published tokenizer_config.json says 1024 tokens. The model's config is right.
            length = files.settings.get("max_len") or _MAX_TEXT_LENGTH
            files.settings["model_max_length"] = files.config.get("max_text_length", length)
            files.settings.setdefault("normalize_text", files.config.get("normalize_text", True))
        if "normalize_text" not in arguments:
            _warn_if_model_disagrees(files)
        word_list = WordList(arguments.pop("wiki_word_frequency_file", None), files)
        return {"vocab": vocab, "merges": merges, "_word_list": word_list} | arguments

    def _write_files(self, folder: Path, prefix: str) -> list[Path]:
        source = self._word_list.to_save()
        return [shutil.copyfile(source, folder / f"{prefix}{FILENAME}")] if source else []

    def _versions(self) -> dict[str, str]:
        return record.installed("ftfy", "emoji", "Unidecode") if self.normalize_text else {}


def full_name(name: FilePath) -> FilePath:
    """Return the repository that a short name stands for, unless a folder has that name."""
    is_short = name in ("dalle-mini", "dalle-mega") and not Path(name).is_dir()
    return f"dalle-mini/{name}" if is_short else name


def _warn_if_model_disagrees(files: TokenizerFiles) -> None:
    of_tokenizer = files.settings.get("normalize_text", True)
    of_model = files.config.get("normalize_text", of_tokenizer)
    if of_tokenizer != of_model:
        warnings.warn(
            f"{files.checkpoint.name} has normalize_text={of_model} in config.json, but "
            f"{of_tokenizer} in tokenizer_config.json, which is followed. To encode as the model "
            f"was trained, pass normalize_text={of_model} to from_pretrained, and save again.",
            stacklevel=5,
        )


def _as_batch(item: object) -> list[Any]:
    batch = as_list(item)
    return [item] if batch is None else batch
