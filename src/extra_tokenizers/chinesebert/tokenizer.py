"""ChineseBERT's tokenizer: BERT's WordPiece, with each token's pinyin."""

import os
from collections.abc import Mapping, Sequence
from copy import deepcopy
from functools import wraps
from itertools import groupby, pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple, Self, overload

from transformers import BertTokenizer

from extra_tokenizers.base import ExtraTokenizer
from extra_tokenizers.checkpoint import record
from extra_tokenizers.checkpoint.contents import TokenizerFiles
from extra_tokenizers.checkpoint.files import write_json
from extra_tokenizers.checkpoint.vocabularies import fill_gaps, read_vocab
from extra_tokenizers.chinesebert import rewriting
from extra_tokenizers.chinesebert.characters import Characters
from extra_tokenizers.chinesebert.pinyin_ids import (
    PINYIN,
    PinyinDescription,
    decode_pinyin,
    encode_pinyin,
    split_pinyin,
)
from extra_tokenizers.chinesebert.tables import LAYOUT, NAMES, SAVED_FILE, Tables
from extra_tokenizers.chinesebert.tokenizer_files import read_arguments
from extra_tokenizers.encoding import placing
from extra_tokenizers.encoding.engine import EngineCache
from extra_tokenizers.encoding.rows import OFFSETS
from extra_tokenizers.encoding.token_output import TokenOutput
from extra_tokenizers.pinyin import han
from extra_tokenizers.pinyin.lexicon import Lexicon
from extra_tokenizers.pinyin.reader import Reader, shipped_reader
from extra_tokenizers.pinyin.syllables import ALPHABET
from extra_tokenizers.pinyin.transcriber import Transcriber
from extra_tokenizers.utils.aliases import FilePath, Numbers, Options, Texts
from extra_tokenizers.utils.optional import require
from extra_tokenizers.utils.ragged import Array, Lines, join_lines
from extra_tokenizers.validation.options import check_switch
from extra_tokenizers.validation.texts import check_column, check_text

if TYPE_CHECKING:
    import torch


class Piece(NamedTuple):
    """A piece of text before WordPiece splits it."""

    piece: str
    span: tuple[int, int]
    reading: str | None


class ChineseBertTokenizer(ExtraTokenizer, BertTokenizer):
    """BERT's tokenizer, whose every call also returns `pinyin_ids`: eight ids for each token.

        tokenizer = ChineseBertTokenizer.from_pretrained("ShannonAI/ChineseBERT-base")
        tokenizer.decode_pinyin(tokenizer("银行")["pinyin_ids"])  # [None, 'yin2', 'hang2', None]

    A call takes readings of your own as `pinyin=`, and for second texts as `pinyin_pair=`. Give a
    list or a spaced string for each text, with an entry for each character or for each Han
    character. An entry of None keeps the dictionary's reading.

    Args:
        vocab: The path of `vocab.txt`, or a mapping of tokens to ids.
        readings: `"chinesebert"` reads as pypinyin 0.38.1 did, which the published models were
            trained with. `"pypinyin"` follows the installed pypinyin, as it is at this moment.
        phrases: Readings that override the dictionary wherever their phrase occurs, such as
            `{"单老师": "shan4 lao3 shi1"}`.
        context: `"exact"` finds phrases as the published models' training did. `"loose"` also
            finds them in traditional characters and across spaces. `"none"` reads each token
            alone, as iioSnail's tokenizers do.
        join_han: Decode without spaces beside Han characters and full-width punctuation.
        max_text_chars: A longer text is refused.
        **kwargs: `BertTokenizer`'s arguments, and the tables `pinyin_map`, `pinyin2tensor` and
            `id2pinyin` in their published form.
    """

    _model_type: ClassVar[str] = "chinesebert"
    _options = ("readings", "phrases", "context", "join_han", "max_text_chars", *NAMES)
    _side_files = (SAVED_FILE,)
    _layout = LAYOUT

    def __init__(
        self,
        vocab: FilePath | Mapping[str, int] | None = None,
        *,
        readings: Literal["chinesebert", "pypinyin"] = "chinesebert",
        phrases: Mapping[str, str | Sequence[str]] | None = None,
        context: Literal["exact", "loose", "none"] = "exact",
        join_han: bool = False,
        max_text_chars: int = 5_000_000,
        **kwargs: Any,
    ) -> None:
        if readings not in ("chinesebert", "pypinyin"):
            raise ValueError(f"readings must be 'chinesebert' or 'pypinyin', not {readings!r}.")
        self._readings = readings
        self.join_han = check_switch("join_han", join_han)
        given = {name: kwargs.pop(name, None) for name in NAMES}
        self._tables: Tables = kwargs.pop("_tables", None) or Tables.parse(
            {name: (table, "argument") for name, table in given.items() if table is not None}
        )
        reader = Reader(Lexicon.from_pypinyin()) if readings == "pypinyin" else shipped_reader()
        self._use_readings(reader, {} if phrases is None else phrases, context)
        vocab = kwargs.pop("vocab_file", None) or vocab
        if isinstance(vocab, str | os.PathLike):
            vocab = read_vocab(vocab, str(kwargs.get("unk_token", "[UNK]")))
        if kwargs.get("model_max_length") is None:
            kwargs["model_max_length"] = kwargs.pop("max_len", None) or 512
        super().__init__(
            vocab=fill_gaps(dict(vocab), kwargs.get("added_tokens_decoder")) if vocab else None,
            readings=readings,
            phrases=self.phrases,
            context=context,
            join_han=self.join_han,
            max_text_chars=max_text_chars,
            **kwargs,
        )

    @property
    def readings(self) -> str:
        """The `readings` option, which cannot be changed once the tokenizer is made."""
        return self._readings

    @property
    def phrases(self) -> dict[str, Any]:
        """A copy of the `phrases` option, which cannot be changed once the tokenizer is made."""
        return deepcopy(self._transcriber.phrases)

    @property
    def context(self) -> str:
        """The `context` option, which cannot be changed once the tokenizer is made."""
        return self._transcriber.context

    def extra_outputs(self) -> list[TokenOutput]:
        """Describe `pinyin_ids`. A subclass may add outputs of its own to this list."""
        by_id = None
        if self._transcriber.reads_tokens:
            tokens = self.convert_ids_to_tokens(range(len(self)))
            by_id = [self._transcriber.read_token(token or "") for token in tokens]
        return [PinyinDescription(self._transcriber, by_id)]

    @wraps(BertTokenizer.__call__)
    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if len(args) == 1 and type(args[0]) is str and not kwargs:
            return self._encode_plus(args[0])  # transformers' call would take a sixth longer.
        return super().__call__(*args, **kwargs)

    def _switch_to_input_mode(self) -> None:
        """Do nothing. Without this method, looking for it takes a tenth of a short call."""

    @overload
    def transcribe(self, texts: str) -> list[str | None]: ...  # type: ignore[overload-overlap]
    @overload
    def transcribe(self, texts: Texts) -> list[list[str | None]]: ...
    def transcribe(self, texts: str | Texts) -> list[Any]:
        """Return each character's reading, or None: `"买3个"` gives `["mai3", None, "ge4"]`.

        Takes one text, or a batch. The result can be corrected, and passed to a call as `pinyin=`.
        """
        if isinstance(texts, str):
            return self.transcribe([texts])[0]
        # The empty text at the end keeps the arrays of an empty batch from being empty.
        lines = join_lines([*check_column(texts, self.max_text_chars, "texts"), ""])
        numbers = self._transcriber.read(lines)
        if self._transcriber.reads_tokens:
            self._add_token_readings(numbers, lines)
        names = self._transcriber.names.take(numbers).tolist()
        return [names[start : end - 1] for start, end in pairwise(lines.bounds[:-1].tolist())]

    def _add_token_readings(self, numbers: Array, lines: Lines) -> None:
        """Give each character that is a whole token that token's reading, for `context="none"`."""
        options = {"add_special_tokens": False, "return_offsets_mapping": True, "verbose": False}
        rows = self._encode_rows([("texts", lines.texts)], options, 0)
        starts, ends = rows.columns[OFFSETS].T
        lengths = ends - starts
        starts = starts + lines.bounds[:-1].repeat(rows.lengths)
        by_token = placing.place(
            self._characters().output, numbers, rows.columns["input_ids"], starts, lengths
        )
        has_reading = (lengths == 1) & (by_token != 0)
        numbers[starts[has_reading]] = by_token[has_reading]

    def pre_tokenize(self, text: str) -> list[Piece]:
        """Return the normalized pieces that WordPiece gets, each with its span and its reading.

        `"猫 OK"` gives `("猫", (0, 1), "mao1")` and `("ok", (2, 4), None)`.
        """
        check_text(text, self.max_text_chars)
        encoded = self(text, add_special_tokens=False, return_offsets_mapping=True, verbose=False)
        added = self.get_added_vocab()
        offsets = encoded["offset_mapping"]
        pieces = []
        for _, word in groupby(range(len(offsets)), encoded.word_ids().__getitem__):
            token_indices = list(word)
            start, _ = offsets[token_indices[0]]
            _, end = offsets[token_indices[-1]]
            piece = text[start:end]
            if piece not in added:
                piece = self.backend_tokenizer.normalizer.normalize_str(piece).strip()
            reading = None
            if end - start == 1:  # A longer piece has none, even if its first token does.
                reading = self._transcriber.decode(encoded[PINYIN][token_indices[0]])
            pieces.append(Piece(piece, (start, end), reading))
        return pieces

    def decode_pinyin(self, pinyin_ids: Numbers | bytes) -> Any:
        """Replace each row of eight ids by its syllable, or by None if it is all zeros.

        Takes lists, arrays or tensors: one row, one text (flat or packed too), or a batch.
        """
        return decode_pinyin(self._transcriber, pinyin_ids)

    def encode_pinyin(self, syllables: str | Sequence[Any] | Array | None) -> list[Any] | Array:
        """Replace each syllable, such as `"mao1"`, by its eight ids, and None by zeros.

        Takes one syllable, or lists or an array of them, with tone digits or tone marks.
        """
        return encode_pinyin(self._transcriber, syllables)

    def split_pinyin(self, pinyin_ids: Numbers | bytes) -> Numbers:
        """Replace each row of eight ids by three classes: initial, final and tone, as in SCOPE.

        `mao1` gives `[6, 5, 1]`, and no reading gives zeros. Takes lists, arrays or tensors.
        """
        return split_pinyin(self._transcriber, pinyin_ids)

    def convert_ids_to_pinyin_ids(self, input_ids: Numbers) -> Numbers:
        """Return the `pinyin_ids` of ids that never were text, such as predictions or labels.

        Each row is read in context. Special tokens and -100 get zeros, and break a phrase. Takes
        lists, arrays or tensors of any batch shape, and returns the same kind.
        """
        return self._characters().pinyin_ids(input_ids)

    def homophones(self, char: str, *, tone: bool = False) -> list[str]:
        """Return the vocabulary's other characters that share a reading with `char`.

        Common characters come first. With `tone=True` they must share the tone too.
        """
        return self._characters().homophones(char, check_switch("tone", tone))

    @overload
    def add_typos(self, texts: str, *, rate: float, seed: int | None = None) -> str: ...  # type: ignore[overload-overlap]
    @overload
    def add_typos(self, texts: Texts, *, rate: float, seed: int | None = None) -> list[str]: ...
    def add_typos(
        self, texts: str | Texts, *, rate: float, seed: int | None = None
    ) -> str | list[str]:
        """Return the text or texts, with the share `rate` of their Han characters mistyped.

        Each gets a homophone of its reading in context, most often a common one. Nothing else
        changes. Without `seed` each call differs, but follows `transformers.set_seed`.
        """
        if isinstance(texts, str):
            return self.add_typos([texts], rate=rate, seed=seed)[0]
        checked = check_column(texts, self.max_text_chars, "texts")
        return self._characters().add_typos(checked, rate, seed)

    def rewrite(
        self,
        text: str | Texts,
        input_ids: Numbers,
        attention_mask: Numbers | None = None,
        *,
        encoding: Mapping[str, Any] | None = None,
    ) -> str | list[str]:
        """Write the tokens that a model has predicted back into the raw text, and return that.

        Only single Han characters change, and only into others. Takes one text, or a batch. Ids
        whose place in the text cannot be inferred are refused.

        Args:
            input_ids: An id for each token that the model was given.
            attention_mask: Shows which of the ids are padding.
            encoding: The call's result, which gives any padding, truncation or windows.
        """
        return rewriting.rewrite(self, text, input_ids, attention_mask, encoding)

    def tokenize_sentence(self, text: str) -> tuple["torch.Tensor", "torch.Tensor"]:
        """Return `input_ids` `[L]` and flat `pinyin_ids` `[8 * L]`, as the authors' method does."""
        require("torch", "tokenize_sentence")
        encoded = self(check_text(text, self.max_text_chars), return_tensors="pt")
        return encoded["input_ids"][0], encoded["pinyin_ids"].flatten()

    def convert_tokens_to_string(self, tokens: list[str]) -> str:
        """Join tokens into text, following `join_han`."""
        text = super().convert_tokens_to_string(tokens)
        return han.join(text) if self.join_han else text

    def _decode(self, *args: Any, join_han: bool | None = None, **kwargs: Any) -> str:
        text = super()._decode(*args, **kwargs)
        wanted = self.join_han if join_han is None else check_switch("join_han", join_han)
        return han.join(text) if wanted else text

    def _use_readings(self, reader: Reader, phrases: Mapping[str, Any], context: str) -> None:
        alphabet = self._tables.alphabet or ALPHABET
        spellings = self._tables.spellings
        self._transcriber = Transcriber(reader, phrases, alphabet, spellings, context)
        self._engines = EngineCache()

    def _characters(self) -> Characters:
        with self._lock:
            return self._engine().derived(Characters)

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        reader = self._transcriber.reader
        lexicon = None if reader is shipped_reader() else vars(reader.lexicon)
        transcriber = lexicon, self.phrases, self.context
        return state | {"_tables": vars(self._tables), "_transcriber": transcriber}

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Pickles of 0.1.0 lack `join_han`. Pickles of 0.1.0 and 0.2.0 hold `Tables` and
        # `Transcriber` themselves in place of plain data, and caches that are no longer used.
        state = {
            key: state[key] for key in state if key not in ("_chars", "_pinyin", "_annotators")
        }
        tables = state.pop("_tables")
        transcriber = state.pop("_transcriber")
        self._tables = tables if isinstance(tables, Tables) else Tables(**tables)
        if isinstance(transcriber, Transcriber):
            self._use_readings(transcriber.reader, transcriber.phrases, transcriber.context)
        else:
            lexicon, phrases, context = transcriber
            reader = Reader(Lexicon(**lexicon)) if lexicon else shipped_reader()
            self._use_readings(reader, phrases, context)
        super().__setstate__({"join_han": False} | state)
        self.init_kwargs.setdefault("join_han", self.join_han)

    def train_new_from_iterator(self, *args: Any, **kwargs: Any) -> Self:
        """Train a new vocabulary, keeping the readings, phrases and spelling."""
        new: Self = super().train_new_from_iterator(*args, **kwargs)  # type: ignore[no-untyped-call]
        new._tables = self._tables.for_another_vocab()
        new._use_readings(self._transcriber.reader, self.phrases, self.context)
        new._record_versions()
        return new

    @classmethod
    def _read_files(cls, files: TokenizerFiles, arguments: Options) -> Options:
        return read_arguments(files, arguments, cls.__name__)

    def _write_files(self, folder: Path, prefix: str) -> list[Path]:
        path = folder / f"{prefix}{SAVED_FILE}"
        write_json(path, self._tables.to_json())
        return [path]

    def _versions(self) -> dict[str, str]:
        if self.readings != "pypinyin":
            return {}
        digest = self._transcriber.reader.lexicon.digest()
        return record.installed("pypinyin") | {"pypinyin dictionaries": digest}
