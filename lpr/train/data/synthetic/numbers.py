"""Plate numbers, drawn at random from a grammar's patterns."""

import re
import string
from functools import cache
from itertools import accumulate, pairwise
from pathlib import Path
from random import Random

from lpr.runtime.text.alphabet import LATIN
from lpr.runtime.text.grammar import Grammar

WORLD = Path(__file__).with_name("world.json")
_TOKEN = re.compile(r"(\[.*?\]|\(.*?\)|\\?.)(?:\{(\d+)(?:,(\d+))?\}|(\?))?")

EMBLEM, SERIF_ONE, STACK = "*", "|", "^"
"""Marks in a printed number: a picture; a 1 shaped like an I; two letters, one over the other."""
_SEPARATORS = ([" "], [" "], [" ", ""], ["-"], [" ", "-"], [" ", "."], ["·", " "], [EMBLEM, ""])
_LENGTHS = (1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14)
_LENGTH_SHARES = (1, 3, 4, 4, 7, 16, 18, 12, 11, 13, 6, 2.5, 1.5, 1.5)
_LETTERS = "ABCDEFGHJKLMNPQRSTUVWXYZ" * 2 + "IO"
"""I and O are half as common as the rest, since many countries avoid them."""
_DIGITS = string.digits + "01"
_KINDS = ("ordinary",) * 2 + ("european",) * 3 + ("foreign",) * 4 + ("american",) * 3


def text_of(printed: str) -> str:
    """What a reader should give for a number as it is printed."""
    return LATIN.normalise(printed.replace(SERIF_ONE, "1"))


def draw_free_form(rng: Random) -> tuple[str, str]:
    """A number in no country's format, and a kind of plate to print it on.

    The recogniser must read such a number from its glyphs. It is in groups of letters and of
    digits, as real ones are, since only its neighbours can tell an O from a 0.
    """
    (length,) = rng.choices(_LENGTHS, _LENGTH_SHARES)
    cuts = rng.sample(range(1, length), min(round(length * rng.uniform(0.1, 0.36)), length - 1))
    all_digits, repeat = rng.random() < 0.16, 0.6 if rng.random() < 0.12 else 0.0
    letters_next, printed = rng.random() < 0.65, ""
    separators = rng.choice(_SEPARATORS)
    for start, end in pairwise([0, *sorted(cuts), length]):
        letters = letters_next and not all_digits and (end - start <= 4 or rng.random() < 0.25)
        pool = _LETTERS if letters else _DIGITS
        if not all_digits and rng.random() < 0.1:
            pool = _LETTERS[:24] + _DIGITS * 2
        group = rng.choice(pool)
        while len(group) < end - start:
            group += group[-1] if rng.random() < repeat else rng.choice(pool)
        if group.isalpha() and len(group) == 2 and 4 < length < 9 and rng.random() < 0.12:
            group = STACK + group
        printed += (rng.choice(separators) if start else "") + group
        letters_next = not letters if rng.random() < 0.85 else letters
    if rng.random() < (0.3 if all_digits else 0.03):
        printed = printed.replace("1", SERIF_ONE)
    if rng.random() < 0.08:
        printed = rng.choice((f"{EMBLEM} {printed}", f"{printed} {EMBLEM}"))
    kind = rng.choice(_KINDS)
    return printed, "foreign" if kind == "american" and length > 8 else kind


@cache
def _parse(pattern: str) -> list[tuple[list[str], int, int]]:
    """Each token's choices and its fewest and most repeats."""
    tokens = []
    for atom, fewest, most, optional in _TOKEN.findall(pattern):
        if atom[0] == "[":
            choices = re.findall(atom, string.ascii_letters + string.digits)
        else:
            choices = atom.strip("()\\").split("|")
        tokens.append((choices, 0 if optional else int(fewest or 1), int(most or fewest or 1)))
    return tokens


def draw_text(pattern: str, rng: Random) -> str:
    """A string that matches. Long forms are the commonest, and owners like repeated characters."""
    repeat = 0.7 if rng.random() < 0.08 else 0.0
    parts = [""]
    for choices, fewest, most in _parse(pattern):
        for _ in range(most if rng.random() < 0.62 else rng.randint(fewest, most)):
            again = parts[-1] in choices and rng.random() < repeat
            parts.append(parts[-1] if again else rng.choice(choices))
    return "".join(parts).strip()


class Numbers:
    """Draws numbers from one grammar, each format by its share."""

    def __init__(self, region: str | Path) -> None:
        self._formats = Grammar(region).formats
        self._shares = list(accumulate(entry.share for entry in self._formats))

    def draw(self, rng: Random) -> tuple[str, str]:
        """A number as it is printed, and its kind."""
        (entry,) = rng.choices(self._formats, cum_weights=self._shares)
        return draw_text(entry.pattern, rng), entry.kind
