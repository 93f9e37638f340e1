#!/usr/bin/env bash
# Runs the runtime's tests and the parity gate on an emulated Arm CPU, with JetPack 6's versions.
#
#     scripts/test_arm.sh VENV [PYTEST ARGUMENTS]
#
# VENV has lpr-edge and torch for this machine, and keeps the Arm files. This needs micromamba, for
# Python 3.10, and Debian's qemu-user-static and libc6-arm64-cross. Times under qemu mean nothing.
set -euo pipefail
venv=$(realpath "$1")
shift
cd "$(dirname "$0")/.."
arm=${ARM:-$venv/arm}
data=${ARM_DATA:-examples}

# JetPack's numpy and OpenCV, and the ONNX Runtime that docs/jetson.md installs.
jetpack=(numpy==1.21.5 opencv-python-headless==4.8.0.76 onnxruntime==1.18.1)
others=(av click msgspec pillow rapidfuzz protobuf tomli exceptiongroup typing_extensions
    pytest pytest-timeout hypothesis paho-mqtt werkzeug)

if [ ! -e "$arm/ready" ]; then
    command -v micromamba >/dev/null || { echo "install micromamba first" >&2; exit 1; }
    rm -rf "$arm/python" "$arm/site"
    micromamba create -y -q -p "$arm/python" --platform linux-aarch64 -c conda-forge python=3.10
    wheels=("$venv/bin/pip" install -q --no-compile --target "$arm/site" --python-version 3.10
        --platform manylinux2014_aarch64 --platform manylinux_2_28_aarch64 --only-binary :all:)
    "${wheels[@]}" "${others[@]}"
    # Otherwise pip holds these to this machine's Python, and replaces JetPack's numpy.
    "${wheels[@]}" --no-deps --ignore-requires-python "${jetpack[@]}" onnx==1.16.2
    rm -r "$arm/site/cv2/typing"  # type aliases only, which numpy 1.21 cannot import

    # qemu looks here first for any absolute path. These are an AGX Orin's cores at 15 W: 4 of 12.
    cpus=$arm/root/sys/devices/system/cpu
    mkdir -p "$cpus"
    ln -sfn /usr/aarch64-linux-gnu/lib "$arm/root/lib"
    echo 0-11 | tee "$cpus/possible" >"$cpus/present"
    echo 0-3 >"$cpus/online"
    touch "$arm/ready"
fi

# It names itself as the interpreter, so that the tests' subprocesses are emulated too.
# Neoverse N1 has FP16 and dot-product instructions, as an Orin's Cortex-A78AE does.
python=$arm/python/bin/emulated
cat >"$python" <<END
#!/bin/sh
export PYTHONPATH="$PWD:$arm/site" PYTHONNOUSERSITE=1
exec qemu-aarch64-static -cpu neoverse-n1 -L "$arm/root" -0 "$python" "$arm/python/bin/python3.10" "\$@"
END
chmod +x "$python"

# Left out: tests of cameras, events and workers, which keep real time, and any that need torch.
[ $# -gt 0 ] || set -- tests/runtime/{text,pipeline,io,test_{bundle,reader,settings}.py} \
    tests/runtime/video/test_video_file.py \
    tests/runtime/backends/test_{arm,selection,install_hints}.py \
    --ignore tests/runtime/pipeline/test_geometry.py -k "not torch"
# Those on the real photographs would take many minutes here; ARM_DATA can bring some to the gate.
LPR_DATA=/nonexistent "$python" -m pytest --timeout 3600 -p no:cacheprovider "$@"

"$venv/bin/lpr-bench" parity --data "$data" --backend onnx --precision fp32 \
    --save-reads "$arm/reads.json" >/dev/null
for precision in int8 fp16; do
    "$python" -c "from lpr.benchmarks.cli import main; main()" parity --data "$data" \
        --reference "$arm/reads.json" --backend onnx --precision $precision
done
