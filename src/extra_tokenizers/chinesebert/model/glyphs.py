"""Drawing Han characters as the 24×24 bitmaps that ChineseBERT looks up."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from extra_tokenizers.utils.optional import require
from extra_tokenizers.utils.ragged import Array

FONTS = 3
SIDE = 24
GLYPH_SIZE = FONTS * SIDE * SIDE

_IN_NO_FONT = "\U0010ffff"


def draw(chars: Sequence[str], fonts: Sequence[str | os.PathLike[str]]) -> Array:
    """Draw the characters as `[len(chars), 3, 24, 24]`, with 0 for paper and 1 for ink.

    A bitmap is blank if its font lacks the character, or if there are fewer than three fonts.
    """
    if not 1 <= len(fonts) <= FONTS:
        raise ValueError(f"Glyphs are drawn with one to {FONTS} fonts, but {len(fonts)} are given.")
    bitmaps = np.zeros((len(chars), FONTS, SIDE, SIDE), np.float32)
    for slot, font in enumerate(fonts):
        drawn = _render([_IN_NO_FONT, *chars], Path(font))
        # A font draws the same placeholder for every character that it lacks.
        present = (drawn[1:] != drawn[0]).any(axis=(1, 2))
        bitmaps[present, slot] = drawn[1:][present] / 255
    return bitmaps


def _render(chars: Sequence[str], path: Path) -> Array:
    require("PIL", "Drawing glyphs", extra="glyphs")
    from PIL import Image, ImageDraw, ImageFont

    with path.open("rb") as file:
        try:
            font = ImageFont.truetype(file, SIDE, layout_engine=ImageFont.Layout.BASIC)
        except OSError as error:
            raise ValueError(f"{path} is not a TrueType or OpenType font: {error}.") from None
    # Fonts differ in their baseline, so centre on the ink of a character that fills its square.
    _, top, _, bottom = font.getbbox("国", anchor="ms")
    origin = SIDE // 2, (SIDE - top - bottom) // 2
    drawn = np.empty((len(chars), SIDE, SIDE), np.uint8)
    for index, char in enumerate(chars):
        image = Image.new("L", (SIDE, SIDE))
        ImageDraw.Draw(image).text(origin, char, fill=255, font=font, anchor="ms")
        drawn[index] = np.asarray(image)
    return drawn
