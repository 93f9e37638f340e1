"""The characters that a recogniser can read, and their class numbers."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

Labels = tuple[int, ...]
"""A text as class numbers. They count from 1, because class 0 is CTC's blank."""

_FULL_WIDTH = {code + 0xFEE0: code for code in range(ord("!"), ord("~") + 1)}
"""East Asian keyboards type Latin letters and digits in a second, wider form."""
TWINS = (
    dict(zip("АВЕІЈКМНОРСЅТУХ", "ABEIJKMHOPCSTYX", strict=True)),
    dict(zip("ΑΒΕΖΗΙΚΜΝΟΡΤΥΧ", "ABEZHIKMNOPTYX", strict=True)),
)
"""For Cyrillic and for Greek, the capitals that plates print as they do a Latin one."""
LATIN_TWIN = {letter: latin for script in TWINS for letter, latin in script.items()}


def is_mark(character: str) -> bool:
    """Whether it is written on the character before it, as a Thai vowel is."""
    return unicodedata.category(character) in ("Mn", "Mc")


def is_readable(character: str) -> bool:
    """Whether it can be in a plate's text: a letter, digit or mark of any script."""
    return character.isalpha() or character.isdecimal() or is_mark(character)


def in_capitals(text: str) -> str:
    """One spelling for all the ways to type a text. A letter with no one capital (ß) stays."""
    if text.isascii():
        return text.upper()
    capitals = (c.upper() if len(c.upper()) == 1 else c for c in text.translate(_FULL_WIDTH))
    return unicodedata.normalize("NFC", "".join(capitals))


def bare_text(printed: str) -> str:
    """A plate as a reader of its script gives it: in capitals, with no spaces or punctuation."""
    return "".join(filter(is_readable, in_capitals(printed)))


def clusters(text: str) -> list[str]:
    """Each character together with the marks that are written on it."""
    found: list[str] = []
    for character in text:
        found.append(found.pop() + character if found and is_mark(character) else character)
    return found


def runs(characters: str) -> list[str]:
    """The characters in order, cut wherever Unicode has others between them."""
    pairs = groupby(enumerate(sorted(set(characters))), lambda pair: ord(pair[1]) - pair[0])
    return ["".join(character for _, character in run) for _, run in pairs]


@dataclass(frozen=True)
class Alphabet:
    characters: str
    """In class order. Checkpoints and bundles store this string. A mark is a class of its own."""

    def encode(self, text: str) -> Labels:
        return tuple(self.characters.index(character) + 1 for character in text)

    def decode(self, labels: Sequence[int]) -> str:
        return "".join([self.characters[label - 1] for label in labels])

    def normalise(self, text: str) -> str:
        """The text as a reader gives it: in capitals, with all other marks left out."""
        return "".join(character for character in in_capitals(text) if character in self.characters)

    def unknown(self, text: str) -> str:
        """The characters of `text` that are not in the alphabet in either case, each once."""
        return "".join(dict.fromkeys(c for c in in_capitals(text) if c not in self.characters))

    def first_unknown(self, text: str) -> str | None:
        return self.unknown(text)[:1] or None

    def __str__(self) -> str:
        """For messages: "0 to 9 or A to Z"."""
        spans = runs(self.characters)
        return " or ".join(f"{span[0]} to {span[-1]}" if span[1:] else span for span in spans)


LATIN = Alphabet("0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ")
