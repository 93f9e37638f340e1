"""Parity verdicts for people, scripts and CI servers."""

import re
from collections.abc import Callable, Sequence
from dataclasses import asdict
from typing import Any
from xml.etree import ElementTree

from lpr.benchmarks.parity import Verdict
from lpr.runtime.tables import format_table, percent, printable

_HEADER = (
    "backend",
    "precision",
    "result",
    "same text",
    "PyTorch",
    "accuracy",
    "drop",
    "noise",
    "box IoU",
    "largest difference",
)
_LISTED = 50


def _summary_row(verdict: Verdict) -> list[str]:
    row = [verdict.backend, verdict.precision, "pass" if verdict.passed else "FAIL"]
    if not (found := verdict.comparison):
        return row + ["-"] * (len(_HEADER) - len(row))
    gaps = ", ".join(
        f"{role} {gap:.2g}" for role, gap in (verdict.largest_difference or {}).items()
    )
    shares = (found.identical, found.reference_accuracy, found.accuracy)
    figures = (f"{found.drop:.2f}", f"{found.noise:.2f}", f"{found.box_iou:.3f}")
    return [*row, *map(percent, shares), *figures, gaps or "-"]


def _details(verdict: Verdict, quote: Callable[[str], str] = printable) -> str:
    if not verdict.comparison:
        return quote(verdict.error or "")
    changed = verdict.comparison.disagreements
    if not changed:
        return ""
    rows = [
        (quote(d.image), d.label or "-", d.reference or "-", d.read or "-")
        for d in changed[:_LISTED]
    ]
    more = f"\n\n{len(changed) - _LISTED} more are in the JSON report." if changed[_LISTED:] else ""
    return format_table(("image", "label", "PyTorch", "read"), rows) + more


def as_text(verdicts: Sequence[Verdict], quote: Callable[[str], str] = printable) -> str:
    parts = [format_table(_HEADER, [_summary_row(verdict) for verdict in verdicts])]
    for verdict in verdicts:
        if details := _details(verdict, quote):
            parts += [f"{verdict.backend} {verdict.precision}:", details]
    return "\n\n".join(parts)


def as_markdown(verdicts: Sequence[Verdict]) -> str:
    def inert(text: str) -> str:
        return re.sub(r"[!-,:-@\[-`{-~]", r"\\\g<0>", printable(text))

    return f"## Parity with eager PyTorch\n\n{as_text(verdicts, inert)}\n"


def as_json(verdicts: Sequence[Verdict], max_drop: float) -> dict[str, Any]:
    results = []
    for verdict in verdicts:
        fields = asdict(verdict)
        comparison = fields.pop("comparison") or {}
        results.append(fields | comparison | {"passed": verdict.passed})
    return {"passed": all(v.passed for v in verdicts), "max_drop": max_drop, "results": results}


def as_junit(verdicts: Sequence[Verdict]) -> bytes:
    failures = str(sum(not verdict.passed for verdict in verdicts))
    suite = ElementTree.Element(
        "testsuite", name="parity", tests=str(len(verdicts)), failures=failures
    )
    for verdict in verdicts:
        name = f"{verdict.backend} {verdict.precision}"
        case = ElementTree.SubElement(suite, "testcase", classname="parity", name=name)
        if not verdict.passed:
            found = verdict.comparison
            message = f"loses {found.drop:.2f} points" if found else "does not run"
            ElementTree.SubElement(case, "failure", message=message).text = _details(verdict)
    return ElementTree.tostring(suite, encoding="utf-8", xml_declaration=True)
