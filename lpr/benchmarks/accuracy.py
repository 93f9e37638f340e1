"""lpr-bench accuracy: whole-plate accuracy on labelled crops."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from lpr.dataset.labels import LabelledCrop
from lpr.dataset.metrics import fold, score_reads
from lpr.runtime.reader import PlateReader
from lpr.runtime.tables import format_table, percent


def measure_accuracy(
    reader: PlateReader, crops: Sequence[LabelledCrop], folded: bool
) -> dict[str, Any]:
    plates = reader.read_plates(crop.path for crop in crops)
    same = fold if folded else str
    labels = [same(crop.text) for crop in crops]
    reads = [same(plate.text) if plate else "" for plate in plates]

    def score(chosen: Sequence[int]) -> dict[str, Any]:
        return asdict(score_reads([labels[i] for i in chosen], [reads[i] for i in chosen]))

    return {
        **score(range(len(crops))),
        "by_rows": {
            rows: score([i for i, crop in enumerate(crops) if crop.rows == rows])
            for rows in sorted({crop.rows for crop in crops if crop.rows})
        },
        "misreads": [
            {
                "image": str(crop.path),
                "label": label,
                "read": read,
                "confidence": plate.confidence if plate else None,
            }
            for crop, plate, label, read in zip(crops, plates, labels, reads, strict=True)
            if label != read
        ],
    }


def accuracy_table(result: dict[str, Any]) -> str:
    groups = {"all": result} | {f"{rows}-row": score for rows, score in result["by_rows"].items()}
    rows = [
        (
            name,
            f"{score['correct']} / {score['plates']}",
            percent(score["accuracy"]),
            " to ".join(map(percent, score["interval"])),
            percent(score["character_accuracy"]),
        )
        for name, score in groups.items()
    ]
    return format_table(("plates", "right", "accuracy", "95% interval", "characters"), rows)
