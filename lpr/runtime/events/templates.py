"""Filling {text} and other fields into a URL or a body, so that no value is taken as syntax."""

import html
import json
import re
from collections.abc import Callable
from dataclasses import fields
from typing import Any
from urllib.parse import quote

from lpr.runtime.events.event import CameraEvent, Event

_PLACE = re.compile(r"\{([^\W\d][^\s{}\"':,]*)\}")
_JSON_STRING_OR_PLACE = re.compile(rf'"(?:[^"\\]|\\.)*"|{_PLACE.pattern}')
_COLUMN = "listed.columns."
_FIELDS = (
    *dict.fromkeys(field.name for kind in (Event, CameraEvent) for field in fields(kind)),
    "listed.name",
    "listed.deny",
    "listed.columns",
)
JSON, FORM = "application/json", "application/x-www-form-urlencoded"


def guess_type(body: str) -> str:
    """The Content-Type that a template looks like."""
    start = body.lstrip()
    if re.match(r'\{\s*["\'}]|\{\s*\w+\s*:|\[\s*[\[{"]', start):
        return JSON
    if start.startswith("<"):
        return "application/xml"
    return FORM if re.fullmatch(r"[\w.-]+=\S*", start) else "text/plain; charset=utf-8"


class Template:
    """Raises ValueError for a mistake. The message quotes only a field, never a secret."""

    def __init__(self, text: str, content_type: str) -> None:
        self._text, kind = text, content_type.lower()
        self._is_json = "json" in kind
        self._escape: Callable[[str], str] = _on_one_line
        if self._is_json:
            self._escape = lambda value: json.dumps(value, ensure_ascii=False)[1:-1]
        elif FORM in kind:
            self._escape = lambda value: quote(value, safe="")
        elif "xml" in kind or "html" in kind:
            self._escape = html.escape
        self._check()

    @property
    def has_fields(self) -> bool:
        return bool(_PLACE.search(self._text))

    def fill(self, event: dict[str, Any]) -> str:
        def as_text(place: re.Match[str]) -> str:
            value = _look_up(event, place[1])
            if not isinstance(value, str):
                value = "" if value is None else json.dumps(value, ensure_ascii=False)
            return self._escape(value)

        def in_json(part: re.Match[str]) -> str:
            """A field is text between quotes, and elsewhere a value of its own type."""
            if part[1]:
                return json.dumps(_look_up(event, part[1]), ensure_ascii=False)
            return _PLACE.sub(as_text, part[0])

        if self._is_json:
            return _JSON_STRING_OR_PLACE.sub(in_json, self._text)
        return _PLACE.sub(as_text, self._text)

    def _check(self) -> None:
        if re.search(r"\{\{\s*[\w.]+\s*\}\}", self._text):
            raise ValueError("has a field in double braces; write it as {text}")
        for name in _PLACE.findall(self._text):
            if name not in _FIELDS and not name.startswith(_COLUMN):
                raise ValueError(
                    f"has {{{name}}}, which is no field; the plate is {{text}}, a list's column is"
                    f" like {{{_COLUMN}unit}}, and the others are {', '.join(_FIELDS)}"
                )
        if self._is_json:
            try:
                json.loads(self.fill({}))
            except json.JSONDecodeError as error:
                raise ValueError(f"is not valid JSON: {error.msg}") from None


def _look_up(event: dict[str, Any], name: str) -> Any:
    value: Any = event
    path = name.split(".", 2)
    for key in [*path[:2], *map(str.lower, path[2:])]:  # a list's headings are in lower case
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _on_one_line(value: str) -> str:
    return re.sub(r"[\x00-\x1f\x7f]+", " ", value)
