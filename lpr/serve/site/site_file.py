"""Reading a site file. Every mistake is reported at once, by its key, and none quotes a secret."""

import os
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote

import msgspec

from lpr.runtime.errors import DataError, LprError
from lpr.runtime.events.delivery import open_receiver
from lpr.runtime.io.csv_files import read_lines
from lpr.runtime.io.tables import printable
from lpr.runtime.settings import CameraSettings, DeliverySettings
from lpr.runtime.settings.base import Settings
from lpr.runtime.text.grammar import load_grammar
from lpr.runtime.video import sources
from lpr.serve.site.settings import CameraTable, ListTable, SendTable, SiteSettings, TopTable

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

T = TypeVar("T", bound=Settings)

_SECTIONS = {"cameras": "[cameras.gate]", "lists": "[lists.residents]", "send": "[[send]]"}
_EXAMPLES = {
    "data": '"data"',
    "keep_days": "30",
    "keep_gb": "5",
    "region": '"my,sg"',
    "url": '"scheme://user:password@host/path"',
    "role": '"entry"',
    "zone": "[[0.2, 0.4], [0.9, 0.4], [0.9, 1], [0.1, 1]]",
    "rotate": "90",
    "fps": "8",
    "forget": "8",
    "sure_at": "0.9",
    "min_confidence": "0.5",
    "blind_after": "20",
    "file": '"residents.csv"',
    "date_order": '"dmy"',
    "cameras": '["gate"]',
    "only": '"match"',
    "method": '"GET"',
    "headers": '{ X-Key = "text" }',
    "body": """'{"plate": "{text}"}'""",
    "timeout": "5",
    **dict.fromkeys(("mirror", "crops", "deny", "discovery"), "true"),
}
"""A right value for each key."""
_VARIABLE = re.compile(r"\$\{(\w+)\}")
_SECRET_IN_A_URL = re.compile(r"\w+://(?:[^/]*\0[^/]*@|.*\?.*=[^&]*\0)")
"""With \\0 for the variable: in the user, the password or a value of the query."""


class Mistakes:
    def __init__(self, path: Path) -> None:
        self._path, self._found = path, list[str]()

    def add(self, key: str, cause: object) -> None:
        """`key` is empty for the top of the file."""
        place = f"{self._path}: {key}" if key else self._path
        self._found.append(printable(f"{place}: {cause}"))

    @contextmanager
    def at(self, key: str) -> Iterator[None]:
        """An error in the block is a mistake in that key."""
        try:
            yield
        except (LprError, ValueError) as error:
            self.add(key, error)

    def raise_any(self) -> None:
        if self._found:
            raise DataError("\n".join(self._found))


def load_site(path: Path) -> SiteSettings:
    try:
        given = tomllib.loads("".join(read_lines(path)))
    except tomllib.TOMLDecodeError as error:
        advice = '; text goes in "quotes", or in \'single quotes\' if it has a backslash or a "'
        is_value = re.match("Invalid (value|hex)|Unescaped|Expected newline", str(error))
        raise DataError(f"{path}: {error}{advice if is_value else ''}") from None
    mistakes, folder = Mistakes(path), path.absolute().parent
    tables = {name: _section(name, given.pop(name, None), mistakes) for name in _SECTIONS}
    top = _table(given, TopTable, "", mistakes, others=list(_SECTIONS)) or TopTable()
    if not tables["cameras"]:
        mistakes.add("cameras", 'there is none; add [cameras.gate], with url = "rtsp://..."')
    found, cameras = _cameras(tables["cameras"], folder, mistakes)
    lists = {
        name: msgspec.structs.replace(table, file=str(folder / table.file))
        for name, fields in tables["lists"].items()
        if (table := _table(fields, ListTable, f"lists.{name}", mistakes))
    }
    send = _receivers(tables["send"], list(tables["cameras"]), mistakes)
    region = _region(top.region, folder, mistakes)
    mistakes.raise_any()
    data = folder / top.data
    return SiteSettings(path, data, top.keep_days, top.keep_gb, region, found, cameras, lists, send)


def _section(name: str, given: Any, mistakes: Mistakes) -> dict[str, dict[str, Any]]:
    """Its tables by name. Those of `send` are numbered from 1."""
    if name == "send":
        is_array = isinstance(given, list) or given is None
        tables = {str(n): table for n, table in enumerate(given or (), 1)} if is_array else None
    else:
        tables = {} if given is None else given
    if isinstance(tables, dict) and all(isinstance(table, dict) for table in tables.values()):
        return tables
    mistakes.add(name, f"begin each with a line like {_SECTIONS[name]}")
    return {}


def _table(
    given: dict[str, Any], kind: type[T], place: str, mistakes: Mistakes, others: Sequence[str] = ()
) -> T | None:
    """A wrong key is left out, so that the rest can still be checked."""
    fields, values = {field.name: field for field in msgspec.structs.fields(kind)}, {}
    for key, value in given.items():
        with mistakes.at(f"{place}.{key}".lstrip(".")):
            if key not in fields:
                raise ValueError(_unknown(key, [*fields, *others]))
            try:
                values[key] = msgspec.convert(_expanded(value, key), fields[key].type)
            except msgspec.ValidationError:
                raise ValueError(f"write it like {key} = {_EXAMPLES[key]}") from None
    for key in (name for name, field in fields.items() if field.required and name not in values):
        if key not in given:
            mistakes.add(f"{place}.{key}", f"it is missing; add {key} = {_EXAMPLES[key]}")
        return None
    with mistakes.at(place):
        return kind(**values)
    return None


def _unknown(key: str, known: list[str]) -> str:
    if key in TopTable.__struct_fields__:
        return "it belongs at the top of the file, above the first line in [brackets]"
    if close := get_close_matches(key.lower(), known, 1):
        return f"no such key; did you mean {close[0]}?"
    return f"no such key; the keys here are {', '.join(known)}"


def _expanded(value: Any, key: str) -> Any:
    """With each ${NAME} taken from the environment. A password in a URL may have any character."""

    def look_up(variable: re.Match[str]) -> str:
        if (found := os.environ.get(variable[1])) is None:
            raise ValueError(f"{variable[1]} is not set; set it in the environment")
        around = value[: variable.start()] + "\0" + value[variable.end() :]
        is_secret = key == "url" and _SECRET_IN_A_URL.match(around)
        return quote(os.fsencode(found), safe="") if is_secret else found

    if isinstance(value, dict):
        return {name: _expanded(item, "") for name, item in value.items()}
    if isinstance(value, list):
        return [_expanded(item, "") for item in value]
    return _VARIABLE.sub(look_up, value) if isinstance(value, str) else value


def _cameras(
    tables: dict[str, dict[str, Any]], folder: Path, mistakes: Mistakes
) -> tuple[list[sources.Source], dict[str, CameraSettings]]:
    found, settings = [], {}
    for name, fields in tables.items():
        if table := _table(fields, CameraTable, f"cameras.{name}", mistakes):
            with mistakes.at(f"cameras.{name}.url"):
                found.append(replace(_source(table.url, folder), name=name))
            with mistakes.at(f"cameras.{name}"):
                settings[name] = table.settings()
    return found, settings


def _source(url: str | int, folder: Path) -> sources.Source:
    if os.path.isfile(file := folder / str(url)):
        return sources.parse_source(file)
    if not (source := sources.parse_source(url)).live:
        raise ValueError(
            "it is no camera's address, such as rtsp://user:password@host/path, and no video file"
            f" in {folder}"
        )
    sources.check_supported(source)
    return source


def _receivers(
    tables: dict[str, dict[str, Any]], cameras: list[str], mistakes: Mistakes
) -> list[SendTable]:
    found = []
    for number, fields in tables.items():
        if table := _table(fields, SendTable, place := f"send[{number}]", mistakes):
            for name in (name for name in table.cameras or () if name not in cameras):
                mistakes.add(f"{place}.cameras", f"{name!r} is none of {', '.join(cameras)}")
            with mistakes.at(place):
                open_receiver(table, DeliverySettings())
                found.append(table)
    return found


def _region(given: str | None, folder: Path, mistakes: Mistakes) -> str | None:
    if given is None:
        return None
    names = [name.strip() for name in given.split(",")]
    region = ",".join(str(folder / n) if os.path.isfile(folder / n) else n for n in names)
    with mistakes.at("region"):
        load_grammar(region)
    return region
