import json
import shutil

import cv2
import numpy as np
import onnx
import pytest
import torch
from onnx import numpy_helper
from support import SAMPLE, SAMPLES, edit_manifest, run

from lpr import ModelError, PlateReader
from lpr.benchmarks.cli import main as bench
from lpr.calibration.quantiser import Quantiser
from lpr.dataset.pictures import open_pictures
from lpr.export import exporter, writer
from lpr.export.checks import check_fp16_range, check_graph
from lpr.export.cli import main
from lpr.export.graphs import fp16_graph, fp32_graph
from lpr.runtime.backends.onnx import Graph
from lpr.runtime.bundle import BUILT_IN, DECODERS, Bundle
from lpr.train.checkpoint import load_checkpoint, save_checkpoint
from lpr.train.eager import as_network
from lpr.train.networks import ThesisCrnn

GRAPHS = ("fp32", "fp16", "int8", "int8-tensorrt")
QUICK = ("--precision", "fp32", "--calibration", SAMPLES / "labels.csv")


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def built_in_recognizer():
    return load_checkpoint(Bundle().path("recognizer", "checkpoint"), "recognizer")


def reference_images():
    return np.load(Bundle().path("recognizer", "reference-input"))


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    folder = tmp_path_factory.mktemp("export") / "bundle"
    return folder, run(main, "--out", folder)


def test_the_default_export_reads_plates_and_reports_each_graph(exported):
    folder, result = exported
    assert result.exit_code == 0
    table = [line.strip("| ").split("|") for line in result.stdout.splitlines()[2:]]
    assert [(row[0].strip(), row[-1].strip()) for row in table] == [
        (name, "pass") for name in GRAPHS
    ]
    reader = PlateReader(folder, "onnx")
    assert (reader.precision, reader.read_plate(SAMPLE).text) == ("int8", "WXY1234")


def test_the_same_inputs_give_the_same_bytes(exported, tmp_path):
    run(main, "--out", tmp_path)
    assert contents(tmp_path) == contents(exported[0])


@pytest.mark.parametrize("role", DECODERS)
@pytest.mark.parametrize("name", GRAPHS)
def test_graphs_have_the_form_that_tensorrt_8_6_needs(request, exported, role, name):
    if (role, name) == ("plates", "int8"):
        reason = "the CPU's INT8 finder takes any size and has no Cast; TensorRT has its own graph"
        request.applymarker(pytest.mark.xfail(reason=reason, strict=True))
    model = onnx.load(Bundle(exported[0]).path(role, name))
    (given,), (made,) = model.graph.input, model.graph.output
    assert ([(o.domain, o.version) for o in model.opset_import], model.ir_version) == (
        [("", 17)],
        8,
    )
    assert given.type.tensor_type.elem_type == onnx.TensorProto.UINT8
    assert made.type.tensor_type.elem_type == onnx.TensorProto.FLOAT
    for tensor in (given, made):
        assert [bool(d.dim_param) for d in tensor.type.tensor_type.shape.dim][:3] == [
            True,
            False,
            False,
        ]
    assert [node.op_type for node in model.graph.node if given.name in node.input] == ["Cast"]


def test_only_tensorrts_int8_graph_resizes(exported):
    merges = len(load_checkpoint(Bundle().path("plates", "checkpoint"), "plates").merges)
    for name, count in (("int8", 0), ("int8-tensorrt", merges)):
        nodes = onnx.load(Bundle(exported[0]).path("plates", name)).graph.node
        assert [node.op_type for node in nodes].count("Resize") == count


@pytest.mark.parametrize("role", ["rows", "plates"])
def test_a_skip_tensor_has_one_scale_in_tensorrts_graph(exported, role):
    graph = onnx.load(Bundle(exported[0]).path(role, "int8-tensorrt")).graph
    constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    merges = [n for n in graph.node if n.op_type == "Concat" and "Resize" in n.input[0]]
    assert merges
    for merge in merges:
        assert constants[f"{merge.input[1]}/scale"] == constants[f"{merge.output[0]}/scale"]


@pytest.mark.parametrize("role", DECODERS)
@pytest.mark.parametrize("name", GRAPHS)
def test_each_graph_describes_itself_truly(exported, role, name):
    bundle = Bundle(exported[0])
    said = {entry.key: entry.value for entry in onnx.load(bundle.path(role, name)).metadata_props}
    assert (said["role"], said["precision"]) == (role, name)
    assert said["alphabet"] == bundle.manifest.alphabet
    given, made = json.loads(said["input"]), json.loads(said["output"])
    images = np.zeros((3, *given["shape"][1:]), given["type"])
    outputs = Graph(str(bundle.path(role, name))).run(images)
    assert (outputs.shape, outputs.dtype) == ((3, *made["shape"][1:]), made["type"])
    if role == "recognizer":
        assert made["classes"] == len(said["alphabet"]) + 1
        assert outputs[..., : made["classes"]].sum(axis=2) == pytest.approx(1, abs=0.01)
    else:
        assert len(made["channels"] + made["flags"]) == outputs.shape[3]
        assert made["stride"] * outputs.shape[2] == images.shape[2]


def test_the_bundles_own_settings_are_kept(bundle_copy, tmp_path):
    def change(manifest):
        manifest.update(row_threshold=0.65, plate_threshold=0.45)
        manifest["crop_filter"].update(margin_x=0.3)

    edit_manifest(bundle_copy, change)
    assert run(main, "--model", bundle_copy, "--out", tmp_path / "out", *QUICK).exit_code == 0
    before, after = Bundle(bundle_copy), Bundle(tmp_path / "out")
    assert after.manifest.reader_settings() == before.manifest.reader_settings()
    said = {e.key: e.value for e in onnx.load(after.path("rows", "fp32")).metadata_props}
    assert json.loads(said["settings"])["margin_x"] == 0.3


def spoilt_checkpoint(role, path):
    """A recogniser that is sure of the wrong characters, or a detector that sees nothing."""
    network = load_checkpoint(Bundle().path(role, "checkpoint"), role)
    with torch.no_grad():
        if role == "recognizer":
            for tensor in (network.head.weight, network.head.bias):
                tensor[1:11] = tensor[1:11].roll(1, 0)
        else:
            network.head.bias[0] = -100
    save_checkpoint(network, path, {})
    return path


@pytest.mark.parametrize("role", DECODERS)
@pytest.mark.parametrize("data", [SAMPLES / "labels.csv", SAMPLES])
def test_worse_checkpoints_do_not_replace_the_bundle(bundle_copy, tmp_path, role, data):
    before, worse = contents(bundle_copy), spoilt_checkpoint(role, tmp_path / "worse")
    bundle = ("--model", bundle_copy, "--out", bundle_copy)
    result = run(main, *bundle, f"--{role}", worse, "--data", data)
    assert (result.exit_code, contents(bundle_copy)) == (1, before)
    assert "reads worse than" in result.stderr and "pass" not in result.stdout


def test_worse_checkpoints_are_exported_if_allowed_and_then_fail_a_release(tmp_path):
    worse, out = spoilt_checkpoint("recognizer", tmp_path / "worse"), tmp_path / "out"
    assert run(main, "--out", out, "--recognizer", worse, "--allow-worse", *QUICK).exit_code == 0
    gate = ("parity", "--backend", "onnx", "--precision", "fp32", "--data", SAMPLES / "labels.csv")
    assert run(bench, *gate, "--model", out).exit_code == 0
    for option, cause in (
        (("--baseline", BUILT_IN), "loses 6 of the baseline's 6 plates"),
        (("--min-accuracy", 90), "reads 0.0% rightly, under 90%"),
    ):
        result = run(bench, *gate, "--model", out, *option)
        assert result.exit_code == 1 and cause in result.stdout
    better = run(bench, *gate, "--baseline", out, "--min-accuracy", 90, "--max-drop", 0)
    assert better.exit_code == 0 and "against the baseline: +100.00 points" in better.stdout


def test_pictures_that_test_nothing_do_not_replace_the_bundle(bundle_copy, tmp_path):
    (tmp_path / "blank").mkdir()
    cv2.imwrite(str(tmp_path / "blank" / "wall.png"), np.full((200, 300), 90, "uint8"))
    before = contents(bundle_copy)
    result = run(main, "--out", bundle_copy, *QUICK, "--data", tmp_path / "blank")
    assert (result.exit_code, contents(bundle_copy)) == (1, before)
    assert "could not be tested" in result.stderr


def test_each_int8_form_keeps_its_rules(exported):
    def constants(name):
        graph = onnx.load(Bundle(exported[0]).path("recognizer", name)).graph
        return {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}

    cpu, gpu = constants("int8"), constants("int8-tensorrt")
    zeros = [value for name, value in gpu.items() if name.endswith("/zero")]
    assert zeros and all(zero.dtype == np.int8 and not zero.any() for zero in zeros)
    assert not any(name.endswith("/q") for name in gpu)
    weights = [v for name, v in cpu.items() if v.ndim == 4 and v.dtype == np.int8]
    assert (
        max(int(np.abs(w).max()) for w in weights) * 255 * 2 <= 32767
    )  # no saturation without VNNI
    shared = [name for name, v in gpu.items() if name.endswith("/scale") and not v.ndim]
    assert [gpu[name] * 127 for name in shared] == pytest.approx(
        [cpu[n.replace("/scale", "_scale")] * 255 for n in shared], rel=1e-5
    )


@pytest.mark.parametrize("method", ["minmax", "entropy"])
def test_calibrating_on_an_unlabelled_folder(labelled, tmp_path, method):
    options = ("--calibration", labelled.parent, "--method", method, "--precision", "int8")
    assert run(main, "--out", tmp_path, *options, "--data", SAMPLES).exit_code == 0
    bundle = Bundle(tmp_path)
    assert bundle.manifest.calibration == {
        "method": method,
        "images": 40,
        "source": "given",
        "float_layers": [],
    }
    assert ".png" not in (tmp_path / "manifest.json").read_text()
    assert PlateReader(tmp_path, "onnx", "int8").read_plate(SAMPLE).text == "WXY1234"
    with pytest.raises(ModelError, match="has no fp16 graph"):
        PlateReader(tmp_path, "onnx", "fp16")


def test_max_drop_finds_the_layer_that_int8_ruins(tmp_path):
    network = built_in_recognizer()
    with torch.no_grad():  # the same function, but one channel now dwarfs the rest of its layer
        norm = network.features[0][1]
        loudest = int((norm.weight.abs() + norm.bias).argmax())
        norm.weight[loudest] *= 500
        norm.bias[loudest] *= 500
        network.features[1][0].weight[:, loudest] /= 500
    save_checkpoint(network, tmp_path / "skewed", {})
    options = (
        "--recognizer",
        tmp_path / "skewed",
        "--calibration",
        SAMPLES / "labels.csv",
        "--precision",
        "int8",
    )

    assert run(main, "--out", tmp_path / "plain", *options).exit_code == 1
    assert PlateReader(tmp_path / "plain", "onnx").precision == "fp32"
    assert run(main, "--out", tmp_path / "mended", *options, "--max-drop", 0.5).exit_code == 0
    (layer,) = Bundle(tmp_path / "mended").manifest.calibration["float_layers"]
    assert layer.startswith("recognizer /features/features.1/")
    assert PlateReader(tmp_path / "mended", "onnx", "int8").read_plate(SAMPLE).text == "WXY1234"


def test_the_thesis_crnn_exports_in_every_precision():
    torch.manual_seed(0)
    network = ThesisCrnn().eval()
    images = np.random.default_rng(0).integers(0, 255, (3, 32, 100, 1), "uint8")
    expected, graph = as_network(network).run(images), fp32_graph(network)
    check_graph("fp32", graph, images, expected, exact=True)
    quantiser = Quantiser({"recognizer": graph}, {"recognizer": images}, "minmax")
    assert len(quantiser.layers) == 6
    forms = [quantiser.graphs(quantiser.layers, tensorrt=t)["recognizer"] for t in (False, True)]
    for narrow in (fp16_graph(graph), *forms):
        assert Graph(narrow.SerializeToString()).run(images) == pytest.approx(expected, abs=2e-3)


def test_the_checks_can_fail():
    network, images = built_in_recognizer(), reference_images()
    expected = as_network(network).run(images)
    with pytest.raises(ModelError, match="differs from PyTorch"):
        check_graph("x", fp32_graph(network), images, expected[::-1], exact=True)
    network.features[2][1].weight.data *= 1e5
    with pytest.raises(ModelError, match="too near FP16's limit"):
        check_fp16_range("x", fp32_graph(network), images)
    network.head.bias.data[3] = float("nan")
    with pytest.raises(ModelError, match="not finite"):
        check_graph("x", fp32_graph(network), images, expected, exact=False)


def test_the_earlier_bundle_is_whole_at_every_step_of_an_export(bundle_copy, tmp_path, monkeypatch):
    (bundle_copy / "notes.txt").write_text("mine")
    network = built_in_recognizer()
    network.head.bias.data += 0.01
    save_checkpoint(network, tmp_path / "new", {})
    before, write, seen = Bundle(bundle_copy).manifest, writer.write_atomically, []

    def watched(path, data):
        seen.append(Bundle(bundle_copy).manifest)
        write(path, data)

    monkeypatch.setattr(writer, "write_atomically", watched)
    checkpoints = {"recognizer": tmp_path / "new"}
    options = exporter.ExportOptions(["fp32"], open_pictures(SAMPLES))
    exporter.Exporter(Bundle(), checkpoints, options).export(bundle_copy)
    after = Bundle(bundle_copy).manifest
    assert len(seen) > 2 and all(manifest == before for manifest in seen) and after != before
    assert set(contents(bundle_copy)) == {"manifest.json", "notes.txt"} | {
        f.name for f in after.stored_files()
    }


def test_a_failed_export_changes_nothing(bundle_copy, tmp_path):
    (tmp_path / "crops").mkdir()
    shutil.copy(SAMPLE, tmp_path / "crops")
    (tmp_path / "crops" / "cut.jpg").touch()
    before = contents(bundle_copy)
    result = run(main, "--out", bundle_copy, "--calibration", tmp_path / "crops")
    assert (result.exit_code, contents(bundle_copy)) == (1, before)
    assert "cut.jpg: the file is empty" in result.stderr


def test_someone_elses_manifest_is_not_replaced(tmp_path):
    (tmp_path / "manifest.json").write_text(json.dumps({"name": "a web app"}))
    assert run(main, "--out", tmp_path, "--calibration", SAMPLES / "labels.csv").exit_code == 1
    assert contents(tmp_path) == {"manifest.json": b'{"name": "a web app"}'}


@pytest.mark.parametrize(
    "arguments",
    [
        [],
        ["--out", "x", "--precision", "int4"],
        ["--engine", "--max-drop", 0],
        ["--engine", "--allow-worse"],
    ],
)
def test_wrong_usage_exits_2(arguments):
    assert run(main, *arguments).exit_code == 2


def test_a_nearly_dead_channel_keeps_its_bias():
    network, images = built_in_recognizer(), reference_images()
    with torch.no_grad():
        norm = network.features[2][1]
        norm.weight[:8], norm.bias[:8] = 1e-9, 1
    graph = fp32_graph(network)
    quantiser = Quantiser({"recognizer": graph}, {"recognizer": images}, "minmax")
    int8 = quantiser.graphs(quantiser.layers, tensorrt=False)["recognizer"]
    constants = map(numpy_helper.to_array, int8.graph.initializer)
    largest = max(np.abs(c.astype("int64")).max() for c in constants if c.dtype == np.int32)
    assert 2**30 < largest < 2**31 - 1


def test_a_network_with_no_layer_chosen_stays_in_float():
    graph = fp32_graph(built_in_recognizer())
    quantiser = Quantiser({"recognizer": graph}, {"recognizer": reference_images()}, "minmax")
    assert quantiser.graphs([], tensorrt=False)["recognizer"] == graph
