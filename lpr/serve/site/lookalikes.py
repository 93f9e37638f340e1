"""Characters that a reader, or a witness, takes for each other."""

_GROUPS = ("0OQD", "1I", "2Z", "5S", "6G", "8B", "MNW", "UV")
_FOLDED = {ord(character): group[0] for group in _GROUPS for character in group}


def folded(text: str) -> str:
    """The same for all texts that differ only by look-alikes.

    The history stores this, so a change of the groups needs a new version of its format.
    """
    return text.translate(_FOLDED)


def pattern(part: str) -> str:
    """For SQLite's GLOB: any text that holds this part, or a look-alike of it."""
    choices = (next((group for group in _GROUPS if each in group), each) for each in part)
    return "*" + "".join(f"[{choice}]" for choice in choices) + "*"
