"""Other open readers, each at its best setting for crops. They are installed by the user."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import cv2

from lpr.runtime.arrays import Array
from lpr.runtime.errors import BackendError
from lpr.runtime.preprocess import side_lengths

Peer = Callable[[Sequence[Array]], list[str]]
"""BGR crops to texts."""


def _fast_plate_ocr(model: Path | None, threads: int) -> Peer:
    import onnxruntime
    from fast_plate_ocr import LicensePlateRecognizer

    source: dict[str, Any]
    if model:
        config = model.with_name(f"{model.stem}_plate_config.yaml")
        source = {"onnx_model_path": model, "plate_config_path": config}
    else:
        source = {"hub_ocr_model": "cct-xs-v2-global-model"}
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    peer = LicensePlateRecognizer(device="cpu", sess_options=options, **source)

    def read(crops: Sequence[Array]) -> list[str]:
        return [
            found.plate for found in peer.run([cv2.cvtColor(c, cv2.COLOR_BGR2RGB) for c in crops])
        ]

    return read


def _rapidocr(_model: Path | None, threads: int) -> Peer:
    from rapidocr import RapidOCR

    peer: Any = RapidOCR(
        params={
            "Global.use_cls": False,
            "Global.text_score": 0.3,
            "Global.log_level": "error",
            "Det.limit_type": "min",
            "Det.limit_side_len": 64,
            "Det.unclip_ratio": 1.2,
            "EngineConfig.onnxruntime.intra_op_num_threads": threads,
        }
    )

    def read_one(crop: Array) -> str:
        if (scale := 96 / len(crop)) < 1:
            crop = cv2.resize(crop, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        found = peer(crop, use_det=True)
        if getattr(found, "txts", None):
            heights = [side_lengths(box)[1] for box in found.boxes]
            texts = [
                t for t, h in zip(found.txts, heights, strict=True) if h >= 0.65 * max(heights)
            ]
        else:
            texts = peer(crop, use_det=False).txts or []
        return re.sub("[^A-Z0-9]", "", "".join(texts).upper())

    return lambda crops: [read_one(crop) for crop in crops]


PEERS = {"fast-plate-ocr": _fast_plate_ocr, "rapidocr": _rapidocr}


def open_peer(name: str, model: Path | None, threads: int) -> Peer:
    try:
        return PEERS[name](model, threads)
    except ImportError as error:
        raise BackendError(f"the peer is not installed ({error}); pip install {name}") from error
