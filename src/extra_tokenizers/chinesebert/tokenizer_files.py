"""From a checkpoint's files to the arguments of `ChineseBertTokenizer`."""

from extra_tokenizers.checkpoint.contents import TokenizerFiles
from extra_tokenizers.checkpoint.vocabularies import read_vocab
from extra_tokenizers.chinesebert import reading
from extra_tokenizers.chinesebert.tables import NAMES, SAVED_FILE, FoundTable, Tables, find_tables
from extra_tokenizers.chinesebert.vocab import check_against_neighbours
from extra_tokenizers.utils.aliases import Options


def read_arguments(files: TokenizerFiles, arguments: Options, owner: str) -> Options:
    """Add the vocabulary and the pinyin tables to the caller's arguments.

    `owner` is the tokenizer's class, for errors to name.
    """
    if files.saved_by_us:
        files.backend_model("WordPiece", owner)  # Names another model's save as such.
    found = find_tables(files, NAMES[:2] if arguments.pop("_without_id2pinyin", False) else NAMES)
    _follow_model(files, found)
    for name in NAMES:
        table = arguments.pop(name, None)
        if table is not None:
            found[name] = table, "argument"
    tables = Tables.parse(found)
    config = files.config
    vocab = arguments.pop("vocab_file", None) or arguments.pop("vocab", None)
    if vocab is None and (model := files.backend_model("WordPiece", owner)):
        vocab = model["vocab"]
    elif vocab is None:
        path = files.require("vocab.txt", owner)
        vocab = read_vocab(path, files.unk_token(arguments, "[UNK]"), config.get("pad_token_id"))
        check_against_neighbours(path, vocab, files.added_ids(), config, tables)
    if "max_len" not in files.settings and "max_position_embeddings" in config:
        files.settings.setdefault("model_max_length", config["max_position_embeddings"])
    return arguments | {"vocab": vocab, "_tables": tables}


def _follow_model(files: TokenizerFiles, tables: dict[str, FoundTable]) -> None:
    """If a stock tokenizer has saved the files, take the model's options and tables."""
    if files.saved_by_us:
        return
    path = files.find(reading.FILENAME) if reading.may_have_file(files.config) else None
    saved = reading.read(path) if path else None
    if saved and not reading.tokenizer_has_own_reading(saved, files.checkpoint):
        files.settings |= {name: saved.reading[name] for name in reading.OPTIONS}
        for name in NAMES[:2]:
            tables.pop(name, None)
        tables |= {name: (table, str(path)) for name, table in saved.reading["tables"].items()}
    elif files.saved_by_stock and not files.find(SAVED_FILE):  # It has only copied the options.
        for name in reading.OPTIONS:
            files.settings.pop(name, None)
