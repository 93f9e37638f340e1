"""A region's pattern, parsed once. Reading matches what this gives, and training draws from it."""

import re
import string
from functools import cache
from typing import NamedTuple, NoReturn
from unicodedata import normalize

from lpr.runtime.text.alphabet import LATIN, bare_text, is_readable, runs

ROW_BREAK = "\n"
MOST_LAYOUTS = 1_000_000
"""A real format has some hundreds. This many take a hundredth of a second at worst."""
_LONGEST = 14
"""Characters in a plate, and so the most repeats that `+` or `*` can use."""
_MOST_REPEATS, _DEEPEST = 99, 20
_ESCAPES = {"d": string.digits, "w": LATIN.characters, "s": " ", "n": ROW_BREAK}
_QUANTIFIER = re.compile(r"(?:([?*+])|\{([0-9]*)(,?)([0-9]*)})\??")
_BOUNDS = {"?": (0, 1), "*": (0, None), "+": (1, None)}


class Part(NamedTuple):
    """One place in a pattern, and how often it is filled."""

    choices: "str | tuple[Pattern, ...]"
    """A literal's or a class's characters, as printed; or a group's alternatives."""
    fewest: int = 1
    most: int | None = 1
    """None for no limit."""


Pattern = tuple[Part, ...]


@cache
def parse(pattern: str) -> Pattern:
    """Raises ValueError, with the position of whatever is wrong."""
    parsed = _Parser(pattern).whole()
    if not characters_of(parsed):
        raise ValueError("it has no letter or digit")
    if count_layouts(parsed) > MOST_LAYOUTS:
        raise ValueError(
            f"it has over {MOST_LAYOUTS:,} layouts, too many to match quickly; write it as several"
            " formats, with fewer optional or repeated parts"
        )
    return parsed


def characters_of(pattern: Pattern) -> str:
    """Those that a read in this format can have, in order."""
    found = (
        _readable(part.choices)
        if isinstance(part.choices, str)
        else "".join(map(characters_of, part.choices))
        for part in pattern
    )
    return "".join(sorted(set("".join(found))))


def as_regex(pattern: Pattern) -> str:
    """What matches reads, which are in capitals and have no spaces, punctuation or row breaks."""
    regex = ""
    for choices, fewest, most in _as_read(pattern):
        if isinstance(choices, str):
            spans = (f"{run[0]}-{run[-1]}" if run[2:] else run for run in runs(choices))
            regex += f"[{''.join(spans)}]" if choices[1:] else choices
        else:
            regex += f"(?:{'|'.join(map(as_regex, choices))})"
        if (fewest, most) != (1, 1):
            regex += f"{{{fewest},{'' if most is None else most}}}"
    return regex


def count_layouts(pattern: Pattern) -> int:
    """The ways to choose among alternatives and numbers of repeats. Matching may try each in turn.

    Past MOST_LAYOUTS, the count is only known to be more than that.
    """
    layouts = 1
    for choices, fewest, most in _as_read(pattern):
        each = 1 if isinstance(choices, str) else sum(map(count_layouts, choices))
        repeats = range(fewest, (max(fewest, _LONGEST) if most is None else most) + 1)
        layouts = min(layouts * sum(each**times for times in repeats), MOST_LAYOUTS + 1)
    return layouts


def _readable(characters: str) -> str:
    return "".join(map(bare_text, characters))


def _as_read(pattern: Pattern) -> list[Part]:
    """The parts that leave something in a read. A class with a separator in it may not."""
    parts = []
    for part in pattern:
        if not isinstance(part.choices, str):
            parts += [part] if any(map(characters_of, part.choices)) else []
        elif readable := _readable(part.choices):
            fewest = part.fewest if all(map(is_readable, part.choices)) else 0
            parts.append(Part(readable, fewest, part.most))
    return parts


class _Parser:
    """Recursive descent, over the part of regular expressions that can also be drawn."""

    def __init__(self, text: str) -> None:
        self._text, self._at = normalize("NFC", text), 0

    def whole(self) -> Pattern:
        alternatives = self._alternatives(0)
        if self._next:
            self._fail("this ) closes nothing")
        return (Part(alternatives),) if alternatives[1:] else alternatives[0]

    @property
    def _next(self) -> str:
        return self._text[self._at : self._at + 1]

    def _take(self, *tokens: str) -> bool:
        found = next((token for token in tokens if self._text.startswith(token, self._at)), "")
        self._at += len(found)
        return bool(found)

    def _fail(self, problem: str, at: int | None = None) -> NoReturn:
        raise ValueError(f"at character {(self._at if at is None else at) + 1}, {problem}")

    def _alternatives(self, depth: int, at_start: bool = True) -> tuple[Pattern, ...]:
        found = [self._sequence(depth, at_start)]
        while self._take("|"):
            found.append(self._sequence(depth, at_start))
        return tuple(found)

    def _sequence(self, depth: int, at_start: bool) -> Pattern:
        """A pattern always stands for the whole plate, so anchors at its ends change nothing."""
        parts: list[Part] = []
        if at_start:
            self._take("^", r"\A")
        while self._next not in ("", "|", ")"):
            start = self._at
            if not self._take("$", r"\Z"):
                parts.append(Part(self._choices(depth, at_start and not parts), *self._repeats()))
            elif self._text[self._at :].lstrip(")")[:1] not in ("", "|"):
                self._fail("this anchor is not at the end", start)
        return tuple(parts)

    def _choices(self, depth: int, at_start: bool) -> str | tuple[Pattern, ...]:
        start = self._at
        if self._take("(?:", "("):
            if self._next == "?" or depth == _DEEPEST:
                self._fail("only plain groups such as (CD|CC) can be drawn", start)
            alternatives = self._alternatives(depth + 1, at_start)
            if not self._take(")"):
                self._fail("this ( is not closed", start)
            return alternatives
        if self._take("["):
            return self._class(start)
        if self._next == ".":
            self._fail(r"write \. for a dot, or a class such as [A-Z0-9] for any character")
        if self._next == "^":
            self._fail("this anchor is not at the start")
        if self._next in "?*+{":
            self._fail(f"this {self._next} has nothing to repeat, or is not like {{2}} or {{1,4}}")
        return self._literal()

    def _literal(self) -> str:
        """One character, or all that an escape stands for."""
        start, escaped = self._at, self._take("\\")
        character, self._at = self._next, self._at + 1
        if escaped and character in _ESCAPES:
            return _ESCAPES[character]
        if escaped and (not character or character.isalnum()):
            self._fail(rf"\{character} is not one of \d, \w, \s and \n", start)
        return character

    def _class(self, start: int) -> str:
        negated, members = self._take("^"), ""
        while not self._take("]"):
            if not self._next:
                self._fail("this [ is not closed", start)
            at, first = self._at, self._literal()
            if self._text[self._at : self._at + 2] in ("-", "-]") or not self._take("-"):
                members += first
                continue
            last = self._literal()
            if len(first + last) != 2 or first > last or not is_readable(first):
                self._fail("this is no range of letters or digits; put a hyphen last", at)
            members += "".join(filter(is_readable, map(chr, range(ord(first), ord(last) + 1))))
        if negated:
            members = "".join(set(LATIN.characters) - set(_readable(members)))
        if not members:
            self._fail("this class is empty", start)
        return "".join(sorted(set(members), key=lambda c: (c.isdigit(), c.isupper(), c)))

    def _repeats(self) -> tuple[int, int | None]:
        start, match = self._at, _QUANTIFIER.match(self._text, self._at)
        if not match or not (match[1] or match[2] or match[4]):
            return 1, 1
        self._at = match.end()
        if match[1]:
            return _BOUNDS[match[1]]
        fewest = int(match[2] or 0)
        most = (int(match[4]) if match[4] else None) if match[3] else fewest
        if not fewest <= (fewest if most is None else most) <= _MOST_REPEATS:
            self._fail(f"give the fewest repeats first, and at most {_MOST_REPEATS}", start)
        return fewest, most
