"""The formats that a set of labels is in: where its plates have letters, and where digits."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from itertools import pairwise

from lpr.runtime.text.alphabet import clusters
from lpr.runtime.text.grammar import Format

_DIGITS, _LETTERS = "0-9", "A-Z"


def layouts_of(texts: Collection[str], fewest: int = 1) -> list[Format]:
    """A format for each length that at least `fewest` of the texts have, with their share.

    A place that ever has a letter may have any letter of that kind, so that a rare one is drawn as
    often as the rest, and no plate's number can be told from the format.
    """
    spelt = [clusters(text) for text in sorted(texts)]
    others = sorted({c for text in spelt for c in text if not c.isascii() and not c[1:]})
    groups = defaultdict(list)
    for text in spelt:  # a letter with marks cannot be in a class, so it stays as it is
        groups[tuple(cluster if cluster[1:] else "" for cluster in text)].append(text)

    def kind_of(character: str) -> str:
        if character.isascii():
            return _DIGITS if character.isdigit() else _LETTERS
        return "".join(c for c in others if c.isdigit() == character.isdigit())

    def place(seen: Sequence[str]) -> str:
        return seen[0] if seen[0][1:] else f"[{''.join(sorted(set(map(kind_of, set(seen)))))}]"

    return [
        Format(
            _spaced(list(map(place, zip(*group, strict=True)))), "foreign", len(group) / len(spelt)
        )
        for group in groups.values()
        if len(group) >= fewest
    ]


def _spaced(places: Sequence[str]) -> str:
    """Labels have no spaces, so there may be one wherever digits begin or end."""
    gaps = [" ?" if (_DIGITS in a) != (_DIGITS in b) else "" for a, b in pairwise(places)]
    return "".join(place + gap for place, gap in zip(places, [*gaps, ""], strict=True))
