"""A site in a process of its own, and lanes whose cars a test places."""

import json
import os
import subprocess
import threading
from contextlib import ExitStack
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import numpy as np
from footage import draw_street
from servers import HttpCamera, RtspCamera, Serving, wait_for

TOKEN = "a-site's-token"


class RunningSite(Serving):
    """`log` has all that it has written, and outlasts a restart."""

    def __init__(self, file, **environment):
        super().__init__("--site", file)
        environment = os.environ | {"LPR_TOKEN": TOKEN} | environment
        self._options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        self._options["env"], self.log = environment, []

    def start(self):
        try:
            super().start()
        except AssertionError:
            raise AssertionError(self.process.communicate(timeout=5)[0]) from None
        threading.Thread(target=self._listen, args=(self.process.stdout,)).start()
        return self

    def _listen(self, output):
        with output:
            self.log.extend(output)

    def stop(self):
        self.process.terminate()
        return self.process.wait(15)

    def fetch(self, path, method="GET", token=TOKEN):
        """The status and the body."""
        request = Request(self.url + path, None, {"Authorization": f"Token {token}"}, method=method)
        try:
            with urlopen(request) as response:
                return response.status, response.read()
        except HTTPError as error:
            with error:
                return error.code, error.read()

    def get(self, path):
        status, body = self.fetch(path)
        assert status == 200, body
        return json.loads(body)

    def events(self, query=""):
        return self.get(f"/v1/events?{query}")["events"]

    def wait_until_up(self):
        wait_for(lambda: self.get("/health")["status"] == "ok")


class Lane:
    """An RTSP camera with a password, which shows the cars that it was last given."""

    def __init__(self, rate=12):
        self._rate, self._stack, self._noise = rate, ExitStack(), np.random.default_rng(0)
        self.show()

    def show(self, *cars):
        """Each is as `draw_street` takes it, or only a number, for a car at the barrier."""
        placed = [(car, 320, 280, 170) if isinstance(car, str) else car for car in cars]
        self._picture = draw_street(placed)[0]

    def __enter__(self):
        source = self._stack.enter_context(HttpCamera(self._draw, self._rate))
        self.server = self._stack.enter_context(RtspCamera(source.url))
        self.url = self.server.url
        return self

    def __exit__(self, *_):
        self._stack.close()

    def _draw(self, _):
        """With a live sensor's noise, or it would count as frozen."""
        picture = self._picture.copy()
        picture[-16:, :64] = self._noise.integers(120, 130, (16, 64, 1))
        return picture
