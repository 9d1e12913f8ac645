"""ChineseBERT's tokenizer: BERT's WordPiece, with each token's pinyin."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple, Self

from transformers import BertTokenizer

from extra_tokenizers.base import ExtraTokenizer
from extra_tokenizers.checkpoint import record
from extra_tokenizers.checkpoint.files import FilePath, write_json
from extra_tokenizers.checkpoint.ids import fill_gaps
from extra_tokenizers.checkpoint.loading import TokenizerFiles
from extra_tokenizers.checkpoint.options import check_switch
from extra_tokenizers.chinesebert import alignment, rewriting
from extra_tokenizers.chinesebert.characters import Characters
from extra_tokenizers.chinesebert.fields import FIELDS, PINYIN
from extra_tokenizers.chinesebert.splitter import CharSplitter
from extra_tokenizers.chinesebert.syllables import decode_pinyin, encode_pinyin, split_pinyin
from extra_tokenizers.chinesebert.tables import NAMES, SAVED_FILE, Tables, find_tables
from extra_tokenizers.chinesebert.vocab import check_against_neighbours, read_vocab
from extra_tokenizers.encoding.engine import EngineCache
from extra_tokenizers.encoding.snapshot import Snapshot
from extra_tokenizers.inputs import check_text
from extra_tokenizers.optional import require
from extra_tokenizers.pinyin import han
from extra_tokenizers.pinyin.lexicon import Lexicon
from extra_tokenizers.pinyin.reader import Reader, shipped_reader
from extra_tokenizers.pinyin.spelling import ALPHABET
from extra_tokenizers.pinyin.transcriber import Transcriber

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

    Args:
        vocab: The path of `vocab.txt`, or a mapping of tokens to ids.
        readings: `"chinesebert"` reads as pypinyin 0.38.1 did, which the published models were
            trained with. `"pypinyin"` follows the installed pypinyin, as it is at this moment.
        phrases: Readings that win wherever their phrase occurs: `{"单老师": "shan4 lao3 shi1"}`.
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
    _extra_fields = FIELDS
    model_input_names = [*BertTokenizer.model_input_names, *FIELDS]  # noqa: RUF012

    def __init__(
        self,
        vocab: FilePath | Mapping[str, int] | None = None,
        *,
        readings: Literal["chinesebert", "pypinyin"] = "chinesebert",
        phrases: Mapping[str, str] | None = None,
        context: Literal["exact", "loose", "none"] = "exact",
        join_han: bool = False,
        max_text_chars: int = 5_000_000,
        **kwargs: Any,
    ) -> None:
        if readings not in ("chinesebert", "pypinyin"):
            raise ValueError(f"readings must be 'chinesebert' or 'pypinyin', not {readings!r}.")
        self._readings, self.join_han = readings, check_switch("join_han", join_han)
        given = {name: kwargs.pop(name, None) for name in NAMES}
        self._tables: Tables = kwargs.pop("_tables", None) or Tables.parse(
            {name: (table, "argument") for name, table in given.items() if table is not None}
        )
        transcriber = Transcriber(
            Reader(Lexicon.from_pypinyin()) if readings == "pypinyin" else shipped_reader(),
            {} if phrases is None else phrases,
            self._tables.alphabet or ALPHABET,
            self._tables.spellings,
            context,
        )
        self._use_transcriber(transcriber)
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
        """Whose dictionaries are followed. Fixed when the tokenizer is made."""
        return self._readings

    @property
    def phrases(self) -> dict[str, str]:
        """A copy of the fixed readings. Fixed when the tokenizer is made."""
        return dict(self._transcriber.phrases)

    @property
    def context(self) -> str:
        """How phrases are found. Fixed when the tokenizer is made."""
        return self._transcriber.context

    def pre_tokenize(self, text: str) -> list[Piece]:
        """The normalized pieces that WordPiece gets, each with its span in `text` and its reading.

        `"猫 OK"` gives `("猫", (0, 1), "mao1")` and `("ok", (2, 4), None)`.
        """
        check_text(text, self.max_text_chars)
        encoded = self(text, add_special_tokens=False, verbose=False)
        added, pieces = self.get_added_vocab(), []
        for first, (start, end) in alignment.word_spans(encoded[0]):
            piece = text[start:end]
            if piece not in added:
                piece = self.backend_tokenizer.normalizer.normalize_str(piece).strip()
            reading = self.decode_pinyin(encoded[PINYIN][first]) if end - start == 1 else None
            pieces.append(Piece(piece, (start, end), reading))
        return pieces

    def decode_pinyin(self, pinyin_ids: Any) -> Any:
        """Replace each row of eight ids by its syllable, or by None if it is all zeros.

        Takes lists, arrays or tensors: one row, one text (flat or packed too), or a batch.
        """
        return decode_pinyin(self._transcriber, pinyin_ids)

    def encode_pinyin(self, syllables: Any) -> Any:
        """Replace each syllable, such as `"mao1"`, by its eight ids, and None by zeros.

        Takes one syllable, or lists or an array of them. A neutral tone is 5 or left out.
        """
        return encode_pinyin(self._transcriber, syllables)

    def split_pinyin(self, pinyin_ids: Any) -> Any:
        """Replace each row of eight ids by three classes: initial, final and tone, as in SCOPE.

        `mao1` gives `[6, 5, 1]`, and no reading gives zeros. Takes lists, arrays or tensors.
        """
        return split_pinyin(self._transcriber, pinyin_ids)

    def convert_ids_to_pinyin_ids(self, input_ids: Any) -> Any:
        """The `pinyin_ids` of ids that never were text, such as predictions or labels.

        Each row is read in context. Special tokens and -100 get zeros, and break a phrase. Takes
        lists, arrays or tensors of any batch shape, and returns the same kind.
        """
        return Characters.of(self).pinyin_ids(input_ids)

    def homophones(self, char: str, *, tone: bool = False) -> list[str]:
        """The vocabulary's other characters that share a reading with `char`, common ones first.

        With `tone=True` they share the tone too.
        """
        return Characters.of(self).homophones(char, check_switch("tone", tone))

    def add_typos(self, texts: Any, *, rate: float, seed: int | None = None) -> Any:
        """The text or texts, with the share `rate` of their Han characters mistyped.

        Each gets a homophone of its reading in context, most often a common one. Nothing else
        changes. Without `seed` each call differs, but follows `transformers.set_seed`.
        """
        return Characters.of(self).add_typos(texts, rate, seed, self.max_text_chars)

    def rewrite(self, text: Any, input_ids: Any) -> Any:
        """The raw text, with the tokens that a model predicted written back into it.

        `input_ids` has an id for each token of `tokenizer(text)`, and may be padded or truncated.
        Only single Han characters change, and only into others. Takes one text, or a batch.
        """
        return rewriting.rewrite(self, text, input_ids)

    def tokenize_sentence(self, text: str) -> tuple["torch.Tensor", "torch.Tensor"]:
        """As the authors' method: int64 `input_ids` `[L]` and flat `pinyin_ids` `[8 * L]`."""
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

    def _use_transcriber(self, transcriber: Transcriber) -> None:
        self._transcriber, self._pinyin = transcriber, alignment.PinyinAnnotator(transcriber)
        self._annotators, self._engines = {PINYIN: self._pinyin}, EngineCache()

    def _build_splitter(self, snapshot: Snapshot) -> CharSplitter | None:
        return CharSplitter.build(snapshot, self._pinyin)

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = {"join_han": False} | state  # Pickles of 0.1.0 lack it, and hold `_chars`.
        super().__setstate__({key: value for key, value in state.items() if key != "_chars"})
        self.init_kwargs.setdefault("join_han", self.join_han)
        self._use_transcriber(self._transcriber)

    def _rows_by_id(self) -> list[list[list[int]]]:
        """Every reading of each token id, from the checkpoint's `id2pinyin` or the lexicon."""
        own = self._tables.to_json().get("id2pinyin", {})
        reader, rows, vocab_size = self._transcriber.reader, self._transcriber.rows, self.vocab_size
        by_id = []
        for index, token in enumerate(self.convert_ids_to_tokens(list(range(len(self))))):
            char = token.removeprefix("##")
            # An added token may have an id that the table knows from a longer vocabulary.
            known = own.get(str(index)) if index < vocab_size else None
            if known is None and len(char) == 1:
                known = [rows[syllable] for syllable in reader.all_readings(char)]
            by_id.append(known or [rows[0]])
        return by_id

    def train_new_from_iterator(self, *args: Any, **kwargs: Any) -> Self:
        """Train a new vocabulary, keeping the readings, phrases and spelling."""
        new: Self = super().train_new_from_iterator(*args, **kwargs)  # type: ignore[no-untyped-call]
        new._tables = self._tables.for_another_vocab()
        new._use_transcriber(self._transcriber)
        new._record_versions()
        return new

    @classmethod
    def _read_files(cls, files: TokenizerFiles, arguments: dict[str, Any]) -> dict[str, Any]:
        if files.saved_by_us:
            files.backend_model("WordPiece", cls.__name__)  # Names another model's save as such.
        found = find_tables(files)
        for name in NAMES:
            if (table := arguments.pop(name, None)) is not None:
                found[name] = table, "argument"
        tables, config = Tables.parse(found), files.config
        vocab = arguments.pop("vocab_file", None) or arguments.pop("vocab", None)
        if vocab is None and (model := files.backend_model("WordPiece", cls.__name__)):
            vocab = model["vocab"]
        elif vocab is None:
            path = files.require("vocab.txt", cls.__name__)
            vocab = read_vocab(
                path, files.unk_token(arguments, "[UNK]"), config.get("pad_token_id")
            )
            check_against_neighbours(path, vocab, files.added_ids(), config, tables)
        if "max_len" not in files.settings and "max_position_embeddings" in config:
            files.settings.setdefault("model_max_length", config["max_position_embeddings"])
        return arguments | {"vocab": vocab, "_tables": tables}

    def _write_files(self, folder: Path, prefix: str) -> list[Path]:
        path = folder / f"{prefix}{SAVED_FILE}"
        write_json(path, self._tables.to_json())
        return [path]

    def _needs_format_2(self) -> bool:
        return super()._needs_format_2() or self.context != "exact" or self.join_han

    def _versions(self) -> dict[str, str]:
        if self.readings != "pypinyin":
            return {}
        digest = self._transcriber.reader.lexicon.digest()
        return record.installed("pypinyin") | {"pypinyin dictionaries": digest}
