"""Plate numbers, drawn at random from a grammar's patterns."""

import string
from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise
from pathlib import Path
from random import Random

from lpr.runtime.io.csv_files import MAX_LENGTH
from lpr.runtime.text.alphabet import bare_text
from lpr.runtime.text.grammar import Format
from lpr.runtime.text.patterns import ROW_BREAK, Pattern, parse

WORLD = Path(__file__).with_name("world.json")

EMBLEM, SERIF_ONE, STACK = "*", "|", "^"
"""Marks in a printed number: a picture; a 1 shaped like an I; two letters, one over the other."""
_SEPARATORS = ([" "], [" "], [" ", ""], ["-"], [" ", "-"], [" ", "."], ["·", " "], [EMBLEM, ""])
_LENGTHS = (1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14)
_LENGTH_SHARES = (1, 3, 4, 4, 7, 16, 18, 12, 11, 13, 6, 2.5, 1.5, 1.5)
_LETTERS = "ABCDEFGHJKLMNPQRSTUVWXYZ" * 2 + "IO"
"""I and O are half as common as the rest, since many countries avoid them."""
_DIGITS = string.digits + "01"
_KINDS = ("ordinary",) * 2 + ("european",) * 3 + ("foreign",) * 4 + ("american",) * 3
_NO_MARKS = str.maketrans(dict.fromkeys(EMBLEM + SERIF_ONE + STACK, " "))
_FURTHER_REPEATS = 3
"""The most that `+`, `*` and `{2,}` are drawn beyond their fewest."""
_MOST_ROWS = 3
_TRIES = 20


def text_of(printed: str) -> str:
    """What a reader should give for a number as it is printed."""
    return bare_text(printed.replace(SERIF_ONE, "1"))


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


def draw_text(pattern: str, rng: Random) -> str:
    """A string that matches. Long forms are the commonest, and owners like repeated characters."""
    printed = [""]
    _draw_parts(parse(pattern), printed, 0.7 if rng.random() < 0.08 else 0.0, rng)
    rows = "".join(printed).translate(_NO_MARKS).split(ROW_BREAK)
    return ROW_BREAK.join(row.strip() for row in rows if bare_text(row))


def _draw_parts(pattern: Pattern, printed: list[str], repeat: float, rng: Random) -> None:
    """Adds to `printed`. `repeat` is the chance that a character is the one before it again."""
    for choices, fewest, limit in pattern:
        most = fewest + _FURTHER_REPEATS if limit is None else limit
        for _ in range(most if rng.random() < 0.62 else rng.randint(fewest, most)):
            if isinstance(choices, str):
                again = printed[-1] and printed[-1] in choices and rng.random() < repeat
                printed.append(printed[-1] if again else rng.choice(choices))
            elif word := _as_word(alternative := rng.choice(choices)):
                printed.append(word)
            else:
                _draw_parts(alternative, printed, repeat, rng)


def _as_word(pattern: Pattern) -> str:
    """The one text of a pattern that leaves no choice."""
    fixed = [c for c, *repeats in pattern if isinstance(c, str) and not c[1:] and repeats == [1, 1]]
    return "".join(fixed) if len(fixed) == len(pattern) else ""


class Numbers:
    """Draws numbers from formats, each by its share. `can_set` says if fonts have a text."""

    def __init__(
        self, formats: Sequence[Format], can_set: Callable[[str], bool] = str.isascii
    ) -> None:
        self._formats, self._can_set = formats, can_set
        self._shares = list(accumulate(entry.share for entry in formats))

    def draw(self, rng: Random) -> tuple[str, str]:
        """A number as it is printed, and its kind. It is in no format if none can be printed."""
        for _ in range(_TRIES if self._shares[-1] else 0):
            (entry,) = rng.choices(self._formats, cum_weights=self._shares)
            text = text_of(printed := draw_text(entry.pattern, rng))
            fits = 0 < len(text) <= MAX_LENGTH and printed.count(ROW_BREAK) < _MOST_ROWS
            if fits and self._can_set(text):
                return printed, entry.kind
        return draw_free_form(rng)
