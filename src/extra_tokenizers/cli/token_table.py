"""The table that `extra-tokenizers show` prints."""

from typing import Any

from rich.console import Console
from rich.table import Table

from extra_tokenizers.cli.terminal import literal


def print_table(result: dict[str, Any]) -> None:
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
