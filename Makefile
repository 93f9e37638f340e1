PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

# The tests stream from a real RTSP server, publish to a real broker and drive a real browser,
# also through a real proxy.
# Ubuntu has Chromium only as a snap.
SERVERS := $(if $(wildcard /etc/lsb-release),,chromium) ffmpeg mosquitto nginx-light openssl \
	python3-gi gir1.2-gst-rtsp-server-1.0 \
	gstreamer1.0-plugins-base gstreamer1.0-plugins-good gstreamer1.0-plugins-bad
SUDO := $(if $(filter 0,$(shell id -u)),,sudo)

.PHONY: demo test test-arm lint servers

demo: $(VENV)/.runtime
	$(BIN)/lpr-read --crop examples/plates
	$(BIN)/lpr-read examples/street.jpg

test: $(VENV)/.dev servers
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest --numprocesses 2 --dist loadfile

test-arm: SERVERS := qemu-user-static libc6-arm64-cross libstdc++6-arm64-cross
test-arm: $(VENV)/.dev servers
	scripts/test_arm.sh $(VENV)

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

servers:
	@if command -v apt-get >/dev/null && ! dpkg -s $(SERVERS) >/dev/null 2>&1; then \
		$(SUDO) apt-get update -qq && \
		$(SUDO) env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $(SERVERS); \
	fi

$(VENV)/.runtime: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet -e .
	touch $@

$(VENV)/.dev: $(VENV)/.runtime
	$(BIN)/pip install --quiet -e ".[dev]"
	touch $@
