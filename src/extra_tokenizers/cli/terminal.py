"""Showing users' text on a terminal."""

import re
import sys

from rich.text import Text

_CONTROL = re.compile("[\x00-\x08\x0a-\x1f\x7f-\x9f]")


def escaped(text: str) -> str:
    """Return the text with its control characters spelled out."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def literal(value: object, style: str = "") -> Text:
    """Make text that is never taken for markup or a command. What cannot be shown is escaped.

    >>> literal("[red]\\x1b[2J").plain
    '[red]\\\\x1b[2J'
    """
    text = escaped(str(value))
    encoding = sys.stdout.encoding or "utf-8"
    return Text(text.encode(encoding, "backslashreplace").decode(encoding), style)
