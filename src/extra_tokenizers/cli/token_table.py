"""The table that `extra-tokenizers show` prints."""

from rich.console import Console
from rich.table import Table

from extra_tokenizers.base import ExtraTokenizer
from extra_tokenizers.chinesebert.tokenizer import ChineseBertTokenizer
from extra_tokenizers.cli.terminal import literal
from extra_tokenizers.dallebart.tokenizer import DalleBartTokenizer
from extra_tokenizers.utils.aliases import JsonObject


def describe(tokenizer: ExtraTokenizer, text: str) -> JsonObject:
    """Collect a text's tokens and ids, with its pinyin or its normalized form."""
    encoded = tokenizer(text)
    ids = encoded["input_ids"]
    result = {"text": text, "tokens": tokenizer.convert_ids_to_tokens(ids), "input_ids": ids}
    if isinstance(tokenizer, ChineseBertTokenizer):
        result["pinyin"] = tokenizer.decode_pinyin(encoded["pinyin_ids"])
        result["pinyin_ids"] = encoded["pinyin_ids"]
    if isinstance(tokenizer, DalleBartTokenizer):
        result["normalized"] = tokenizer.normalize(text)
    return result


def print_table(result: JsonObject) -> None:
    """Print a row for each token, with its id and any pinyin."""
    columns = {"token": result["tokens"], "id": result["input_ids"]}
    if "pinyin" in result:
        columns["pinyin"] = [syllable or "" for syllable in result["pinyin"]]
    table = Table()
    for heading in columns:
        table.add_column(heading, justify="right" if heading == "id" else "left", overflow="fold")
    for row in zip(*columns.values(), strict=True):
        table.add_row(*map(literal, row))
    console = Console()
    if "normalized" in result:
        console.print(literal(f"normalized: {result['normalized']!r}"), soft_wrap=True)
    console.print(table)
