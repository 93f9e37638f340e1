"""Which region a run trains for, and which characters it adds to the recogniser's alphabet."""

import logging
from collections import Counter
from collections.abc import Sequence

from msgspec.structs import replace

from lpr.runtime.errors import DataError
from lpr.runtime.io.fonts import packages_for
from lpr.runtime.text.alphabet import LATIN, Alphabet
from lpr.runtime.text.grammar import Format, Grammar, StoredRegion
from lpr.train.data.layouts import layouts_of
from lpr.train.data.synthetic.lettering import Lettering

MOST_CHARACTERS = 500
"""Beyond A to Z and 0 to 9. Japan's plates, with their place names, have about 250."""
LABELS = "labels"
"""In a region's name, the formats that were taken from labels."""
_FEWEST_FOR_A_FORMAT = 20
"""Numbers of one length. With fewer, a place may have had only letters, or digits, by chance."""
log = logging.getLogger(__name__)


def with_layouts_of(texts: Sequence[str], grammar: Grammar | None) -> Grammar | None:
    """The starting weights' region, and the layouts of the labels that are from somewhere else."""
    others = {text for text in texts if text and not (grammar and grammar.accepts(text))}
    if not grammar or not (layouts := layouts_of(others, _FEWEST_FOR_A_FORMAT)):
        return grammar
    log.info(
        "%d numbers have no format of %s, so their layouts are added; --region can name theirs",
        len(others),
        grammar.stored.name,
    )
    name = grammar.stored.name.removesuffix(f",{LABELS}")
    return Grammar(StoredRegion(f"{name},{LABELS}", (*grammar.formats, *layouts)))


def characters_to_learn(
    known: Alphabet, texts: Sequence[str], grammar: Grammar | None, lettering: Lettering
) -> str:
    """Those of the labels and the region that are not `known`, if there is a picture of each.

    `lettering` is given fonts for them, and for the known ones, so that they are not forgotten.
    """
    counts = Counter("".join(texts))
    wanted = known.characters + "".join(counts) + (grammar.characters if grammar else "")
    beyond_latin = "".join(sorted(LATIN.unknown(wanted)))
    if len(beyond_latin) > MOST_CHARACTERS:
        raise DataError(
            f"the labels and the region have {len(beyond_latin)} characters beyond A to Z and 0 to"
            f" 9, and the limit is {MOST_CHARACTERS}; list only those that plates have"
        )
    fontless = lettering.add_characters(beyond_latin)
    unseen = {c for c in known.unknown(fontless) if not counts[c]}
    if fontless:
        advice = f"no font has {fontless}; install {packages_for(fontless)}, or give --fonts"
        photographed = any(counts[c] for c in fontless)
        undrawable = grammar and all(unseen & set(each.characters) for each in grammar.formats)
        if undrawable and not photographed:  # then nothing of the region could be learnt
            raise DataError(advice)
        log.warning("%s. Without one, only those in the real crops are learnt", advice)
    new = "".join(c for c in sorted(known.unknown(wanted)) if c not in unseen)
    if new:
        log.info("new characters, and how often labelled: %s", _tally(new, counts))
    return new


def _tally(characters: str, counts: Counter[str]) -> str:
    return ", ".join(f"{c} {counts[c]}" for c in sorted(characters, key=lambda c: -counts[c]))


def formats_to_draw(grammar: Grammar | None, texts: Sequence[str], known: Alphabet) -> list[Format]:
    """The region's formats that `known` can spell, and as often the labels' own layouts."""
    own = [f for f in grammar.formats if not known.unknown(f.characters)] if grammar else []
    total = sum(entry.share for entry in own) or 1
    layouts = layouts_of({text for text in texts if text})
    return own + [replace(entry, share=entry.share * total) for entry in layouts]
