"""From checkpoints to a bundle: convert, calibrate, check, compare with PyTorch, write."""

import io
import logging
import statistics
import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from lpr.calibration.quantiser import Graphs, Quantiser
from lpr.calibration.samples import CALIBRATION_PICTURES, network_inputs, synthetic_pictures
from lpr.calibration.sensitivity import Layer, layers_to_keep_in_float
from lpr.dataset.baseline import Baseline
from lpr.dataset.comparison import Comparison, Limits
from lpr.dataset.gate import Gate
from lpr.dataset.pictures import Picture, at_most, read_pictures
from lpr.dataset.reads import read_all
from lpr.export.checks import check_fp16_range, check_graph
from lpr.export.graphs import fp16_graph, fp32_graph
from lpr.export.metadata import describe
from lpr.export.references import choose_references
from lpr.export.writer import earlier_files, stored_file, write_bundle
from lpr.runtime.arrays import Array
from lpr.runtime.backends.onnx import Graph
from lpr.runtime.bundle import DECODERS, OWN_REGION, TENSORRT_INT8, Bundle, Manifest, NetworkSpec
from lpr.runtime.errors import ModelError
from lpr.runtime.io.images import load_grey
from lpr.runtime.pipeline.crops import Pipeline
from lpr.runtime.text.grammar import Grammar, as_stored, load_grammar
from lpr.train.checkpoint import load_checkpoint
from lpr.train.eager import eager_pipeline
from lpr.train.networks import PlateNetwork

PARITY_PICTURES = 2000
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class GraphReport:
    """One precision's networks together, as ONNX Runtime ran them on the CPU."""

    name: str
    size: int
    milliseconds: float
    comparison: Comparison
    tested_on: dict[str, list[str]]


@dataclass(frozen=True)
class ExportOptions:
    precisions: Sequence[str] = ("fp32", "fp16", "int8")
    calibration: Sequence[Picture] = ()
    """Default: synthetic plates."""
    data: Sequence[Picture] = ()
    """What parity is judged on. Default: `calibration`."""
    method: str = "percentile"
    max_drop: float | None = None
    allow_worse: bool = False
    """Whether to export checkpoints that read clearly worse than the starting bundle's."""
    region: str | None = OWN_REGION
    """The bundle's default. OWN_REGION is a new recogniser's, or else the starting bundle's."""
    threads: int | None = None


class Exporter:
    """`start` gives the settings, the baseline, and any checkpoint that `checkpoints` lacks."""

    def __init__(
        self, start: Bundle, checkpoints: Mapping[str, Path], options: ExportOptions
    ) -> None:
        self._start, self._options = start, options
        self._earlier = {role: start.path(role, "checkpoint") for role in DECODERS}
        self._checkpoints = self._earlier | dict(checkpoints)
        self._networks = _load(self._checkpoints)
        trained_for = self._networks["recognizer"].region if "recognizer" in checkpoints else None
        own = trained_for or start.manifest.region
        grammar = load_grammar(own if options.region == OWN_REGION else options.region)
        self._eager = self._in_eager(self._networks, grammar)
        calibration = options.calibration or list(chain(*synthetic_pictures()))
        self._calibration = at_most(calibration, CALIBRATION_PICTURES)
        self._judged = at_most(options.data or calibration, PARITY_PICTURES)
        self._expected = read_all(self._eager, self._judged)

    def export(self, out: Path) -> list[GraphReport]:
        earlier_files(out)  # refuse a folder that cannot be replaced before the slow part
        self._compare_with_start()
        references = choose_references(self._eager, self._networks)
        gate = Gate(self._judged, self._expected, references, Limits(self._options.max_drop))
        variants, calibration = self._convert(gate)
        for name, graphs in variants.items():
            for role, graph in graphs.items():
                describe(graph, role, name, self._networks[role], self._eager)
                images, outputs = references[role].images, references[role].outputs
                check_graph(f"{role} {name}", graph, images, outputs, exact=name == "fp32")
        reports = [self._report(name, graphs, gate) for name, graphs in variants.items()]
        if failures := reports[0].comparison.failures:  # then no graph would be usable
            raise ModelError(f"even FP32 {'; '.join(failures)}. Nothing was written")

        contents, specs = {}, {}
        for role, network in self._networks.items():
            contents[role] = {
                "checkpoint": self._checkpoints[role].read_bytes(),
                "reference-input": _npy(references[role].images),
                "reference-output": _npy(references[role].outputs.astype(np.float16)),
                **{name: graphs[role].SerializeToString() for name, graphs in variants.items()},
            }
            files = {kind: stored_file(role, kind, data) for kind, data in contents[role].items()}
            specs[role] = NetworkSpec(
                network.architecture, network.decoder, network.height, network.width, files
            )
        settings = self._eager.settings
        manifest = Manifest(
            alphabet=self._eager.decoder.alphabet.characters,
            region=as_stored(self._eager.decoder.grammar),
            row_threshold=settings.row_threshold,
            plate_cell_score=settings.plate_cell_score,
            crop_filter=settings.crop_filter,
            networks=specs,
            calibration=calibration,
            parity={report.name: _parity_record(report.comparison) for report in reports},
        )
        write_bundle(out, manifest, contents)
        return reports

    def _in_eager(self, networks: Mapping[str, PlateNetwork], grammar: Grammar | None) -> Pipeline:
        pipeline = eager_pipeline(networks, grammar)
        return pipeline.with_settings(self._start.manifest.reader_settings())

    def _compare_with_start(self) -> None:
        """Before anything is written, since the new bundle may be about to replace that one."""
        if self._checkpoints == self._earlier:
            return
        earlier = self._in_eager(_load(self._earlier), self._eager.decoder.grammar)
        baseline = Baseline(earlier, self._judged, synthetic_pictures()[1])
        found = baseline.compare(self._expected, self._eager)
        log.info("against %s: %+.2f points", self._start.folder, -found.drop or 0)
        if not found.failures:
            return
        worse = f"the new bundle reads worse than {self._start.folder}: {'; '.join(found.failures)}"
        if not self._options.allow_worse:
            raise ModelError(
                f"{worse}. Nothing was written. Judge it on your own labelled pictures with --data,"
                " or give --allow-worse"
            )
        log.warning("%s", worse)

    def _convert(self, gate: Gate) -> tuple[dict[str, Graphs], dict[str, Any]]:
        """Each variant's graphs, and the calibration record. FP32 is always there: it is the
        fallback, and TensorRT up to 10.x builds FP16 from it."""
        fp32 = {role: fp32_graph(network) for role, network in self._networks.items()}
        variants: dict[str, Graphs] = {"fp32": fp32}
        inputs = network_inputs(self._eager, self._calibration)
        if "fp16" in self._options.precisions:
            for role, graph in fp32.items():
                check_fp16_range(f"{role} fp16", graph, inputs[role])
            variants["fp16"] = {role: fp16_graph(graph) for role, graph in fp32.items()}
        if "int8" not in self._options.precisions:
            return variants, {}

        log.info("calibrating on %d pictures (%s)", len(self._calibration), self._options.method)
        quantiser = Quantiser(fp32, inputs, self._options.method)
        in_float = self._sensitive_layers(quantiser, gate)
        layers = [layer for layer in quantiser.layers if layer not in in_float]
        variants["int8"] = quantiser.graphs(layers, tensorrt=False)
        variants[TENSORRT_INT8] = quantiser.graphs(layers, tensorrt=True)
        return variants, {
            "method": self._options.method,
            "images": len(self._calibration),
            "source": "given" if self._options.calibration else "synthetic",
            "float_layers": [" ".join(layer) for layer in in_float],
        }

    def _sensitive_layers(self, quantiser: Quantiser, gate: Gate) -> list[Layer]:
        if self._options.max_drop is None:
            return []

        @cache
        def passes(layers: tuple[Layer, ...]) -> bool:
            forms = (quantiser.graphs(layers, tensorrt=tensorrt) for tensorrt in (False, True))
            return all(gate.judge(self._pipeline(graphs)).comparison.passed for graphs in forms)

        kept = layers_to_keep_in_float(
            quantiser.layers, lambda layers: passes(tuple(layers)), quantiser.harm_of
        )
        log.info("left in float: %s", ", ".join(" ".join(layer) for layer in kept) or "no layer")
        return kept

    def _pipeline(self, graphs: Graphs) -> Pipeline:
        threads = self._options.threads
        return self._eager.wrapped(
            lambda role, _: Graph(graphs[role].SerializeToString(), threads).run
        )

    def _report(self, name: str, graphs: Graphs, gate: Gate) -> GraphReport:
        pipeline = self._pipeline(graphs)
        outcome, times = gate.judge(pipeline), []
        for picture in at_most(self._judged, 50):
            decoded = replace(picture, image=load_grey(picture.image))
            start = time.perf_counter()
            list(read_pictures(pipeline, [decoded]))
            times.append(time.perf_counter() - start)
        size = sum(graph.ByteSize() for graph in graphs.values())
        return GraphReport(
            name, size, 1000 * statistics.median(times), outcome.comparison, outcome.tested_on
        )


def _load(checkpoints: Mapping[str, Path]) -> dict[str, PlateNetwork]:
    return {role: load_checkpoint(path, role) for role, path in checkpoints.items()}


def _npy(array: Array) -> bytes:
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


def _parity_record(comparison: Comparison) -> dict[str, Any]:
    """Figures only: the names and texts of a user's plates stay out of the bundle."""
    figures = {"passed": comparison.passed} | asdict(comparison)
    del figures["disagreements"], figures["notes"]
    return {name: round(v, 4) if isinstance(v, float) else v for name, v in figures.items()}
