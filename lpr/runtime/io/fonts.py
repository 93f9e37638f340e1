"""The machine's fonts, for characters beyond A to Z and 0 to 9."""

import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from PIL import ImageFont

FONT_FOLDERS = tuple(
    Path(folder).expanduser()
    for folder in (
        "/usr/share/fonts",
        "~/.local/share/fonts",
        "/System/Library/Fonts",
        "C:/Windows/Fonts",
    )
)
_BASIC: Any = 0
"""Pillow's basic layout, whose name changed in 9.1."""
_FONT_FILES = "*.[oOtTwW][tToO][fFcC]*"
_NO_CHARACTER = "\uffff"
"""No font has it, so it shows what a font draws for a character that it lacks."""
_PACKAGES = {
    "fonts-noto-cjk": ("CJK", "HANGUL", "HIRAGANA", "KATAKANA"),
    "fonts-thai-tlwg": ("THAI",),
    "fonts-dejavu-core": ("LATIN", "CYRILLIC", "GREEK"),
}
"""Debian's packages, by the first word of their characters' Unicode names."""


def find_fonts(folders: Sequence[Path]) -> list[Path]:
    paths = (path for folder in folders for path in folder.rglob(_FONT_FILES))
    return sorted(paths, key=lambda path: path.name)


def characters_in(font: Path, characters: str) -> str:
    """Those of them that it can draw; none if it does not open."""
    try:
        # Pillow's basic layout draws a mark alone as it is, with no dotted circle under it.
        opened = ImageFont.truetype(str(font), 16, layout_engine=_BASIC)
        lacking = bytes(opened.getmask(_NO_CHARACTER))
        masks = ((character, bytes(opened.getmask(character))) for character in characters)
        return "".join(character for character, mask in masks if any(mask) and mask != lacking)
    except OSError:
        return ""


def packages_for(characters: str) -> str:
    """The font packages to install for them."""
    scripts = {unicodedata.name(character, "?").split()[0] for character in characters}
    found = (
        next((name for name, has in _PACKAGES.items() if script in has), "fonts-noto-core")
        for script in scripts
    )
    return " ".join(sorted(set(found)))
