"""The routes, and who and what they let in."""

import base64
import itertools
import time
from collections.abc import Callable
from functools import partial
from typing import Any

from flask import Flask, Response, abort, jsonify, request
from msgspec.structs import replace
from prometheus_client import CONTENT_TYPE_LATEST
from werkzeug.exceptions import HTTPException

from lpr.runtime.arrays import Array
from lpr.runtime.errors import ImageError
from lpr.runtime.io.images import Encoded, load_bgr, load_grey
from lpr.runtime.reader import PlateReader
from lpr.runtime.settings import TrackerSettings
from lpr.serve.access import Access
from lpr.serve.answers import Answer, for_plate_recognizer, for_the_page
from lpr.serve.metrics import Metrics
from lpr.serve.site.health import Health
from lpr.serve.site.queries import is_set
from lpr.serve.site.routes import SiteRoutes
from lpr.serve.site.site import Site
from lpr.serve.workers import Workers

MAX_BYTES = 25_000_000
MAX_WAITING = 32
TOP_K = 5
_MAX_DECODING_BYTES = 640_000_000
"""With the process's own, and its connections', a worker then stays under 1 GB."""
_MAX_ECHO = 4096
"""Characters of a field that comes back in the answer, which keeps answers small."""
_MAX_FIELDS = 1000
"""Werkzeug's own limit for a multipart form. It has none for a URL-encoded one."""
_API_MIN_RIVAL = 0.01
"""No client acts on a candidate that is less probable than this."""
_OPEN_TO_ALL = ("page", "reading_page", "static", "health")
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' data: blob:; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def _is_admitted(access: Access) -> bool:
    return access.admits(request.headers.get("Host", ""), request.headers.get("Authorization", ""))


def _check_access(access: Access) -> None:
    if _is_admitted(access):
        return
    if not access.needs_token:
        abort(403, "without a token, only localhost is served; set LPR_TOKEN")
    if request.endpoint not in _OPEN_TO_ALL:
        abort(401, "the token is missing or wrong; send Authorization: Token ...")


def _upload() -> Encoded:
    """The picture, from a file or from base64."""
    url_encoded = request.mimetype == "application/x-www-form-urlencoded"
    if url_encoded and request.get_data().count(b"&") > _MAX_FIELDS:
        abort(400, f"the form has over {_MAX_FIELDS} fields")
    if (file := request.files.get("upload")) is not None:
        name, data = file.filename or "upload", file.read()
    elif "upload" in request.form:
        try:
            name, data = "upload", base64.b64decode(request.form["upload"].rpartition(",")[2])
        except ValueError:
            abort(400, "upload is neither a file nor base64")
    else:
        abort(400, "send the picture as the multipart field upload; URLs are never fetched")
    echoed = name, request.form.get("camera_id", ""), request.form.get("timestamp", "")
    if max(map(len, echoed)) > _MAX_ECHO:
        abort(400, f"the file's name, camera_id and timestamp may have {_MAX_ECHO} characters each")
    return Encoded(data, name, _MAX_DECODING_BYTES)


def create_app(
    reader: PlateReader, token: str | None, workers: int, site: Site | None = None
) -> Flask:
    app, metrics, pool = Flask(__name__), Metrics(), Workers(workers, MAX_WAITING)
    access, calls = Access(token), itertools.count(1)
    app.config |= {"MAX_CONTENT_LENGTH": MAX_BYTES, "MAX_FORM_MEMORY_SIZE": MAX_BYTES}
    app.json.sort_keys = False  # type: ignore[attr-defined]  # a list's columns keep their order
    app.before_request(partial(_check_access, access))
    site_health = None
    if site:
        metrics.add(site_health := Health(site))
        app.register_blueprint(SiteRoutes(site).blueprint())

    # The page always shows five candidates. The API skips unlikely ones, and answers sooner.
    api_reader = reader.with_settings(
        decoder=replace(reader.settings.decoder, min_rival_probability=_API_MIN_RIVAL)
    )

    def read(
        chosen: PlateReader,
        load: Callable[[Encoded], Array],
        present: Callable[[Answer], dict[str, Any]],
    ) -> Response:
        def job() -> Response:
            pixels = load(upload := _upload())
            start = time.perf_counter()
            plates = chosen.read(pixels, TOP_K)
            seconds = time.perf_counter() - start
            metrics.seconds.observe(seconds)
            metrics.plates.inc(len(plates))
            answer = Answer(upload.name, request.form, pixels, plates, seconds, next(calls))
            return jsonify(present(answer))

        return pool.run(job)

    @app.post("/v1/plate-reader/", strict_slashes=False)
    def plate_reader() -> Response:
        return read(api_reader, load_grey, for_plate_recognizer)

    @app.post("/preview")
    def preview() -> Response:
        return read(reader, load_bgr, partial(for_the_page, reader.settings.crop_filter))

    @app.get("/preview")
    def preview_limits() -> Response:
        """The page asks this first, to learn whether its token is right."""
        return jsonify(max_bytes=MAX_BYTES, sure_at=TrackerSettings().sure_at)

    @app.get("/")
    def page() -> Response:
        return app.send_static_file("site/index.html" if site else "index.html")

    @app.get("/read")
    def reading_page() -> Response:
        return app.send_static_file("index.html")

    @app.get("/health")
    def health() -> tuple[Response, int]:
        """A dead camera is no reason to restart the process, so only `strict` makes it an error."""
        report = site_health.report(_is_admitted(access)) if site_health else {"status": "ok"}
        status = 503 if is_set("strict") and report["status"] != "ok" else 200
        return jsonify(**report, backend=reader.backend, precision=reader.precision), status

    @app.get("/metrics")
    def prometheus() -> Response:
        return Response(metrics.render(), content_type=CONTENT_TYPE_LATEST)

    @app.errorhandler(ImageError)
    def bad_picture(error: ImageError) -> tuple[Response, int]:
        return jsonify(error=str(error)), 400

    @app.errorhandler(HTTPException)
    def refusal(error: HTTPException) -> tuple[Response, int, list[tuple[str, str]]]:
        too_large = f"the upload is past the limit of {MAX_BYTES // 10**6} MB"
        headers = [header for header in error.get_headers() if header[0] != "Content-Type"]
        cause = too_large if error.code == 413 else error.description
        return jsonify(error=cause), error.code or 500, headers

    @app.after_request
    def finish(response: Response) -> Response:
        metrics.requests.labels(request.endpoint or "unknown", response.status_code).inc()
        response.headers.update(_HEADERS)
        return response

    return app
