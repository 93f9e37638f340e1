"""Characters that a reader, or a witness, takes for each other."""

_GROUPS = ("0OQD", "1I", "2Z", "5S", "6G", "8B", "MNW", "UV")
_FOLDED = {ord(character): group[0] for group in _GROUPS for character in group}


def folded(text: str) -> str:
    """The same for all texts that differ only by look-alikes.

    The history stores this, so a change of the groups needs a new version of its format.
    """
    return text.translate(_FOLDED)
