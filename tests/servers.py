"""Real servers on loopback: cameras, mosquitto, a webhook, nginx, lpr-read and lpr-serve."""

import getpass
import io
import json
import os
import re
import resource
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace
from typing import ClassVar
from urllib.request import Request, urlopen

import cv2
import pytest
from paho.mqtt import client as paho
from werkzeug.datastructures import FileStorage
from werkzeug.test import encode_multipart

PASSWORD = "hunter2-secret"
SYSTEM_PYTHON = "/usr/bin/python3"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.05)
    return result


def find_program(name):
    if not (program := shutil.which(name, path=os.environ["PATH"] + ":/usr/sbin")):
        pytest.skip(f"needs {name}, which `make test` installs on Debian")
    return program


def megabytes(process, kind="VmRSS"):
    """The memory that it has now, or with VmHWM the most that it has had."""
    status = Path(f"/proc/{process.pid}/status").read_text()
    return round(int(re.search(rf"{kind}:\s*(\d+)", status)[1]) * 1024 / 1e6)


@contextmanager
def full_disk(process, room=0):
    """No file of that process can be written past `room` bytes. This needs no privilege."""
    limits = resource.prlimit(process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (room, limits[1]))
    try:
        yield
    finally:
        if process.poll() is None:
            resource.prlimit(process.pid, resource.RLIMIT_FSIZE, limits)


class Daemon:
    _options: ClassVar = {"stderr": subprocess.DEVNULL}

    def __init__(self, port, command):
        self.port, self._command, self.process = port, command, None

    def _listening(self):
        assert self.process.poll() is None, f"{self._command[0]} stopped"
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def start(self):
        self.process = subprocess.Popen(self._command, **self._options)
        wait_for(self._listening)
        return self

    def kill(self):
        self.process.kill()
        self.process.wait()

    @contextmanager
    def paused(self):
        self.process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.process.send_signal(signal.SIGCONT)

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.kill()


class RtspCamera(Daemon):
    def __init__(self, clip):
        probe = f"{SYSTEM_PYTHON} -c \"import gi; gi.require_version('GstRtspServer', '1.0')\""
        if subprocess.run(probe, shell=True, capture_output=True).returncode:
            pytest.skip("needs GStreamer's RTSP server, which `make test` installs on Debian")
        port, script = free_port(), Path(__file__).with_name("rtsp_server.py")
        super().__init__(port, [SYSTEM_PYTHON, script, str(port), PASSWORD, clip])
        self.url = f"rtsp://admin:{PASSWORD}@127.0.0.1:{port}/cam"


class Broker(Daemon):
    """With a subscriber, whose session the broker keeps on disk through a kill."""

    def __init__(self, folder, options=""):
        program, port, self._rules = find_program("mosquitto"), free_port(), folder / "rules"
        self._rules.write_text("user lpr\ntopic readwrite #\n")
        subprocess.run(
            ["mosquitto_passwd", "-b", "-c", folder / "users", "lpr", PASSWORD], check=True
        )
        (folder / "mosquitto.conf").write_text(
            f"listener {port} 127.0.0.1\nuser {getpass.getuser()}\npassword_file {folder}/users\n"
            f"persistence true\npersistence_location {folder}/\n"
            f"autosave_on_changes true\nautosave_interval 1\nacl_file {self._rules}\n{options}\n"
        )
        super().__init__(port, [program, "-c", folder / "mosquitto.conf"])
        self.url, self.events = f"mqtt://lpr:{PASSWORD}@127.0.0.1:{port}/gate/plates", []

    def allow(self, access):
        """`read` denies publishing, and `readwrite` allows it."""
        self._rules.write_text(f"user lpr\ntopic {access} #\n")
        self.process.send_signal(signal.SIGHUP)
        time.sleep(0.3)  # it gives no sign of having read the file

    def __enter__(self):
        self.start()
        subscribed = threading.Event()
        client = self._client = paho.Client(paho.CallbackAPIVersion.VERSION2, "tests", False)
        client.username_pw_set("lpr", PASSWORD)
        client.reconnect_delay_set(0.1, 0.2)
        client.on_connect = lambda *_: client.subscribe("gate/plates", qos=1)
        client.on_subscribe = lambda *_: subscribed.set()
        client.on_message = lambda _c, _u, message: self.events.append(json.loads(message.payload))
        client.connect("127.0.0.1", self.port)
        client.loop_start()
        wait_for(subscribed.is_set)
        return self

    def __exit__(self, *_):
        self._client.disconnect()
        self._client.loop_stop()
        self.kill()


class Serving(Daemon):
    def __init__(self, *arguments):
        port, program = free_port(), "from lpr.serve.cli import main; main()"
        super().__init__(port, [sys.executable, "-c", program, "--port", str(port), *arguments])
        self.url = f"http://127.0.0.1:{port}"

    def request(self, picture):
        upload = FileStorage(io.BytesIO(picture.read_bytes()), picture.name)
        boundary, body = encode_multipart({"upload": upload})
        headers = {"Content-Type": f'multipart/form-data; boundary="{boundary}"'}
        return Request(f"{self.url}/v1/plate-reader/", body, headers)

    def read(self, picture):
        with urlopen(self.request(picture)) as response:
            return [(r["plate"].upper(), r["score"]) for r in json.load(response)["results"]]


class TlsProxy(Daemon):
    """nginx with a certificate of its own, and `location` as its one rule."""

    def __init__(self, folder, location):
        program, port = find_program("nginx"), free_port()
        key, certificate, config = (folder / name for name in ("key", "certificate", "nginx.conf"))
        request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost"
        command = [find_program("openssl"), *request.split(), "-keyout", key, "-out", certificate]
        subprocess.run(command, check=True, capture_output=True)
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        config.write_text(
            f"daemon off; master_process off; user {getpass.getuser()}; pid {folder}/pid;"
            "events {} http { access_log off;"
            + "".join(f"{kind}_temp_path {folder}/{kind};" for kind in kinds)
            + f"server {{ listen 127.0.0.1:{port} ssl; ssl_certificate {certificate};"
            f"ssl_certificate_key {key};\n{location}\n}} }}"
        )
        super().__init__(port, [program, "-e", "stderr", "-c", config])
        self.url = f"https://127.0.0.1:{port}"


class WebServer:
    """Each request goes to `self.handle`, on a thread of its own."""

    def __init__(self, host="127.0.0.1", port=0):
        class Handler(BaseHTTPRequestHandler):
            do_GET = do_POST = do_PUT = lambda request: self.handle(request)

            def log_message(self, *_):
                pass

        class Server(ThreadingHTTPServer):
            address_family = socket.AF_INET6 if ":" in host else socket.AF_INET

            def handle_error(self, *_):
                """Clients hang up, as they should."""

        self._server, self.closed = Server((host, port), Handler), False
        self.port = self._server.server_port

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closed = True
        self._server.shutdown()
        self._server.server_close()


class HttpCamera(WebServer):
    """MJPEG at `url`, and single pictures at `snapshot_url`. Frame n is `draw(n)`."""

    def __init__(self, draw=None, rate=20):
        super().__init__()
        self.draw, self.rate, self.flowing, self.sent = draw, rate, True, 0
        self.url = f"http://127.0.0.1:{self.port}/video?pwd={PASSWORD}"
        self.snapshot_url = f"http://127.0.0.1:{self.port}/snapshot.jpg"

    def handle(self, request):
        if request.path == "/snapshot.jpg":
            request.send_response(200 if self.flowing else 503)
            request.send_header("Content-Type", "image/jpeg")
            request.end_headers()
            request.wfile.write(self._picture() if self.flowing else b"")
            return
        request.send_response(200)
        request.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
        request.end_headers()
        while not self.closed:
            if self.flowing:
                data = self._picture()
                head = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n"
                request.wfile.write(head % len(data) + data + b"\r\n")
            time.sleep(1 / self.rate)

    def _picture(self):
        self.sent += 1
        return cv2.imencode(".jpg", self.draw(self.sent))[1].tobytes()


class Hook(WebServer):
    """Answers with `status`, or with `statuses[text]`, once `answering` is set.

    `events` has what it accepted, and `requests` all that it was sent.
    """

    def __init__(self, host="127.0.0.1", port=0):
        super().__init__(host, port)
        self.events, self.requests, self.headers = [], [], []
        self.status, self.statuses, self.answering = 200, {}, threading.Event()
        self.delay, self.trickling = 0, False
        self.answering.set()
        self.url = f"http://lpr:{PASSWORD}@127.0.0.1:{self.port}/plates"

    def handle(self, request):
        event = json.loads(request.rfile.read(int(request.headers["Content-Length"])))
        self.requests.append(event)
        self.headers.append(request.headers)
        self.answering.wait()
        time.sleep(self.delay)
        if self.trickling:
            while not self.closed:
                request.wfile.write(b"H")
                time.sleep(0.1)
            return
        status = self.statuses.get(event.get("text"), self.status)
        if status == 200:
            self.events.append(event)
        request.send_response(status)
        request.end_headers()

    def __exit__(self, *_):
        self.answering.set()
        super().__exit__()


class Relay(WebServer):
    """A barrier's relay, which takes any request. `calls` has each, with when it came."""

    def __init__(self, port=0):
        super().__init__(port=port)
        self.calls, self.status = [], 200
        self.url = f"http://127.0.0.1:{self.port}/open"

    def handle(self, request):
        body = request.rfile.read(int(request.headers["Content-Length"] or 0)).decode()
        call = {"method": request.command, "path": request.path, "headers": request.headers}
        self.calls.append(SimpleNamespace(time=time.monotonic(), body=body, **call))
        request.send_response(self.status)
        request.end_headers()


class Reading:
    """lpr-read in a process of its own. `lines` fills with its JSON while `listening` is set."""

    def __init__(self, *arguments):
        program = "from lpr.runtime.cli.read import main; main()"
        command = [sys.executable, "-Bc", program, "--format", "jsonl", *map(str, arguments)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "pipesize": 4096}
        self.process = subprocess.Popen(command, text=True, **pipes)
        self.lines, self.log, self.listening = [], [], threading.Event()
        self.listening.set()
        self._threads = [
            threading.Thread(target=self._listen),
            threading.Thread(target=self.log.extend, args=(self.process.stderr,)),
        ]
        for thread in self._threads:
            thread.start()

    def _listen(self):
        for line in self.process.stdout:
            self.listening.wait()
            if line.endswith("\n"):
                self.lines.append(json.loads(line))

    def of_type(self, kind):
        return [line for line in self.lines if line.get("type") == kind]

    def has_logged(self, words):
        return any(words in line for line in self.log)

    def wait(self):
        status = self.process.wait(60)
        self.listening.set()
        for thread in self._threads:
            thread.join()
        return status

    def stop(self):
        self.process.send_signal(signal.SIGTERM)
        return self.wait()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.wait()
