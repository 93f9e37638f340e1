import ast
import os
import re
import shutil
import subprocess
import sys
import zipfile
from importlib.metadata import requires

import pytest
from packaging.requirements import Requirement
from support import ROOT, SAMPLE

LAYERS = ("runtime", "dataset", "train", "calibration", "export", "benchmarks", "serve")


def imports(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module


@pytest.mark.parametrize("layer", LAYERS)
def test_imports_point_up_the_list(layer):
    names = {name for path in (ROOT / "lpr" / layer).rglob("*.py") for name in imports(path)}
    used = {name.split(".")[1] for name in names if name.startswith("lpr.")}
    assert used <= set(LAYERS[: LAYERS.index(layer) + 1])
    if layer in ("runtime", "dataset"):
        assert not {name.split(".")[0] for name in names} & {"torch", "onnx", "safetensors"}


@pytest.mark.parametrize(
    ("kernel", "extra", "expected"),
    [
        ("6.8.0-45-generic", "", {"opencv-python-headless", "onnxruntime"}),
        ("5.15.148-tegra", "", set()),
        ("5.15.148-tegra", "gpu", set()),
        ("5.15.148-tegra", "tensorrt", {"cuda-bindings"}),
    ],
)
def test_a_jetson_keeps_jetpacks_own_packages(kernel, extra, expected):
    machine = {"platform_release": kernel, "extra": extra}
    needs = [
        r
        for r in map(Requirement, requires("lpr-edge"))
        if not r.marker or r.marker.evaluate(machine)
    ]
    assert {r.name for r in needs} == {
        "av",
        "click",
        "msgspec",
        "numpy",
        "pillow",
        "rapidfuzz",
    } | expected
    assert all(r.specifier.contains("1.21.5") for r in needs if r.name == "numpy")


@pytest.fixture(scope="module")
def plain_install(tmp_path_factory):
    """The wheel built from a git URL, and a way to run commands where only it is installed."""
    work = tmp_path_factory.mktemp("install")
    source = shutil.copytree(ROOT / "lpr", work / "source" / "lpr").parent
    for name in ("pyproject.toml", "setup.py", "README.md", ".gitignore"):
        shutil.copy(ROOT / name, source)
    for step in ("init -q", "add .", "-c user.name=tests -c user.email= commit -qm source"):
        subprocess.run(["git", "-C", source, *step.split()], check=True)
    build = ["pip", "wheel", "-q", "--no-deps", "-w", work, f"git+{source.as_uri()}"]
    subprocess.run([sys.executable, "-m", *build], check=True)
    (wheel,) = work.glob("*.whl")
    subprocess.run([sys.executable, "-m", "venv", work / "venv"], check=True)
    subprocess.run([work / "venv/bin/pip", "install", "-q", wheel], check=True)
    shutil.copytree(ROOT / "examples", work / "examples")
    environment = os.environ | {
        "PATH": f"{work / 'venv/bin'}:{os.environ['PATH']}",
        "HOME": "/nonexistent",
    }

    def call(*command):
        return subprocess.run(command, cwd=work, env=environment, capture_output=True, text=True)

    return wheel, call


def test_a_plain_install_reads_a_plate_without_torch(plain_install):
    wheel, call = plain_install
    assert wheel.stat().st_size < 25e6
    assert {
        name.split("/")[0] for name in zipfile.ZipFile(wheel).namelist() if "dist-info" not in name
    } == {"lpr"}
    pages = {"lpr/serve/static/index.html", "lpr/benchmarks/accuracy_report.html"}
    pages |= {"lpr/serve/static/site/site.js"}
    assert pages <= set(zipfile.ZipFile(wheel).namelist())
    assert call("python", "-c", "import torch").returncode == 1
    assert "WXY1234 " in call("lpr-read", "--crop", SAMPLE).stdout
    assert "100.0%" in call("lpr-bench", "accuracy", "--data", "examples/plates/labels.csv").stdout


@pytest.mark.parametrize(
    "command",
    [
        ("lpr-train", "rows", "--out", "x"),
        ("lpr-export", "--out", "x"),
        ("lpr-export", "--engine"),
        ("lpr-serve",),
        ("lpr-read", "--crop", SAMPLE, "--backend", "torch"),
        ("lpr-read", "--crop", SAMPLE, "--backend", "tensorrt"),
        ("lpr-read", "--crop", SAMPLE, "--backend", "onnx-cuda"),
    ],
)
def test_a_missing_extra_is_one_line_with_the_fix(plain_install, command):
    result = plain_install[1](*command)
    (line,) = result.stderr.splitlines()
    assert result.returncode == 1 and "pip install" in line


def test_the_readmes_examples_run(plain_install):
    readme, (_, call) = (ROOT / "README.md").read_text(), plain_install
    (command,) = re.findall(r"^lpr-read .*", readme, re.MULTILINE)
    (program,) = re.findall(r"```python\n(.*?)```", readme, re.DOTALL)
    assert "QAB3426P" in call("sh", "-c", command).stdout
    assert "QAB3426P" in call("python", "-c", program).stdout


def test_links_in_the_docs_lead_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), ROOT / "lpr/models/README.md"]:
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name}: {target}"
