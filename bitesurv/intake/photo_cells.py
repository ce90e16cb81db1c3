"""Reads the photos that a table's cell names: one path or link, or a list of them."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress

from bitesurv.intake.folders import PHOTO_EXTENSIONS
from bitesurv.tabular import Table
from bitesurv.tabular.cells import Cell, word_of, words_of

# File names and links may hold any of the separators, so one counts only where a photo's name
# ends or a link begins.
_ENDS_A_PHOTO = "|".join(f"(?<={re.escape(ending)})" for ending in PHOTO_EXTENSIONS if ending)
_AFTER_A_PHOTO = rf"(?:{_ENDS_A_PHOTO})(?: ?[;|\r\n]|, )\s*"
_BEFORE_A_LINK = r"(?<![\s;|,])[\s;|,]+(?=(?:https?|s3)://)"
_BETWEEN_PHOTOS = re.compile(rf"(?=[\s;|,])(?:{_BEFORE_A_LINK}|{_AFTER_A_PHOTO})", re.IGNORECASE)
_LINK = re.compile(r"https?://", re.IGNORECASE)
_AFTER_A_LINK = re.compile(r" ?(?:[;|,](?:\s+|$)|[\r\n]+)")
_MAY_BE_A_LIST = re.compile(r"[;|,\r\n\[]| (?:http|s3)", re.IGNORECASE)
_NAMES_A_PHOTO = re.compile(rf"\.\w+\b(?:{_ENDS_A_PHOTO})", re.IGNORECASE)


def names_a_photo(text: str) -> bool:
    """Says whether a text holds a file name with the extension of a photo."""
    return bool(_NAMES_A_PHOTO.search(text))


def photos_in(table: Table, column: str) -> list[Sequence[str]]:
    """Returns each row's paths and links from a column of photos."""
    cells = table.cells(column)
    texts = words_of(cells)
    photos: list[Sequence[str]] = [(text,) if text else () for text in texts]
    if any(map("".join(filter(None, texts)).count, ";|,\r\n[ ")):
        for index, text in enumerate(texts):
            if text and _MAY_BE_A_LIST.search(text):
                photos[index] = photos_of(cells[index])
    return photos


def photos_of(cell: Cell) -> list[str]:
    """Returns the paths and links in one cell, which may be a list or have separators."""
    if isinstance(cell, str) and cell.lstrip().startswith("["):  # a list, saved in a flat file
        with suppress(ValueError, RecursionError):
            cell = json.loads(cell if '"' in cell else cell.replace("'", '"'))
    if isinstance(cell, list):
        return list(filter(None, map(word_of, cell)))
    photos: list[str] = []
    for part in _BETWEEN_PHOTOS.split(word_of(cell) or ""):
        photos += _AFTER_A_LINK.split(part) if _LINK.match(part) else [part]
    return list(filter(None, photos))
