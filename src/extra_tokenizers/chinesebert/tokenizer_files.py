"""From a checkpoint's files to the arguments of `ChineseBertTokenizer`."""

from typing import Any

from extra_tokenizers.checkpoint.contents import TokenizerFiles
from extra_tokenizers.checkpoint.vocabularies import read_vocab
from extra_tokenizers.chinesebert.tables import NAMES, Tables, find_tables
from extra_tokenizers.chinesebert.vocab import check_against_neighbours


def read_arguments(files: TokenizerFiles, arguments: dict[str, Any], owner: str) -> dict[str, Any]:
    """Add the vocabulary and the pinyin tables to the caller's arguments.

    `owner` is the tokenizer's class, for errors to name.
    """
    if files.saved_by_us:
        files.backend_model("WordPiece", owner)  # Names another model's save as such.
    found = find_tables(files, NAMES[:2] if arguments.pop("_without_id2pinyin", False) else NAMES)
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
