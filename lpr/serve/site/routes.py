"""A site's routes. The app's token check covers them all."""

import time
from collections.abc import Callable
from itertools import chain
from typing import Any, TypeVar

from flask import Blueprint, Response, abort, jsonify, request

from lpr.serve.site import exports, pictures, queries, records, search
from lpr.serve.site.history import HistoryError
from lpr.serve.site.mounting import mounting, nearest
from lpr.serve.site.site import Site
from lpr.serve.workers import Workers

T = TypeVar("T")

_WORKERS, _MAX_WAITING = 2, 24
"""However many people search, they take no more cores than this from the cameras."""
_OUTAGES = 6
"""Of a camera's latest, which its page shows."""
_NO_EVENT = "no such event; it may be erased, or past keep_days or keep_gb"


class SiteRoutes:
    def __init__(self, site: Site) -> None:
        self._site, self._workers = site, Workers(_WORKERS, _MAX_WAITING)

    def blueprint(self) -> Blueprint:
        routes = Blueprint("site", __name__, url_prefix="/v1")
        for method, rule, view in (
            ("GET", "/events", self.events),
            ("DELETE", "/events", self.erase),
            ("GET", "/events.csv", self.events_csv),
            ("GET", "/events/<event_id>", self.event),
            ("GET", "/events/<event_id>/<any(picture,crop):kind>", self.picture),
            ("PUT", "/events/<event_id>/correction", self.correct),
            ("DELETE", "/events/<event_id>/correction", self.correct),
            ("GET", "/corrections.zip", self.corrections),
            ("GET", "/inside", self.inside),
            ("DELETE", "/inside", self.mark_as_left),
            ("GET", "/site", self.overview),
            ("GET", "/cameras/<path:name>/picture", self.camera_picture),
        ):
            routes.add_url_rule(rule, view_func=view, methods=[method])
        routes.register_error_handler(HistoryError, _unavailable)
        return routes

    def events(self) -> Response:
        wanted = queries.wanted(self._site.alphabet, "limit", "cursor")
        found, more = self._ask(search.find, wanted, queries.limit(), queries.cursor())
        return jsonify(events=found, next=queries.as_cursor(more))

    def events_csv(self) -> Response:
        parts = exports.events_csv(self._site.history, queries.wanted(self._site.alphabet))
        first = next(parts)  # so that a fault is answered as one
        return _download(chain([first], parts), "text/csv", "events.csv")

    def event(self, event_id: str) -> Response:
        return jsonify(self._ask(search.one, event_id) or abort(404, _NO_EVENT))

    def picture(self, event_id: str, kind: str) -> Response:
        with self._site.history.reading() as db:
            jpeg = search.picture(db, event_id, "crop" if kind == "crop" else "frame")
        return Response(jpeg or abort(404, _NO_EVENT), mimetype="image/jpeg")

    def correct(self, event_id: str) -> Response:
        text = queries.correction(self._site.alphabet) if request.method == "PUT" else None
        with self._site.history.writing() as db:
            records.correct(db, event_id, text)
        return self.event(event_id)

    def corrections(self) -> Response:
        return _download(self._ask(exports.corrections_zip), "application/zip", "corrections.zip")

    def erase(self) -> Response:
        plate = queries.whole_plate(self._site.alphabet)
        self._site.recorder.save()
        erased = self._site.retention.erase(plate)
        damaged = [path.name for path in self._site.history.damaged_files()]
        return jsonify(erased=erased, not_searched=damaged)

    def inside(self) -> Response:
        queries.allow_only("plate", "limit")
        plate = queries.plate(request.args.get("plate", ""), self._site.alphabet)
        found, count = self._ask(search.inside, plate, queries.limit())
        return jsonify(events=found, count=count)

    def mark_as_left(self) -> Response:
        plate = queries.whole_plate(self._site.alphabet)
        with self._site.history.writing() as db:
            was_inside = records.mark_as_left(db, plate)
        return jsonify(plate=plate) if was_inside else abort(404, f"{plate} is not inside")

    def overview(self) -> Response:
        """What the installer's page shows beside the health. It needs no working history."""
        settings, oldest = self._site.settings, None
        cameras = [self._camera(name) for name in settings.cameras]
        try:
            with self._site.history.reading() as db:
                oldest = search.oldest(db)
                for camera in cameras:
                    camera["outages"] = search.camera_events(db, camera["name"], _OUTAGES)
        except HistoryError:
            pass  # the health says why
        return jsonify(
            local_time=search.local_time(time.time()),
            oldest=oldest,
            keep_days=_finite(settings.keep_days),
            keep_gb=_finite(settings.keep_gb),
            cameras=cameras,
        )

    def camera_picture(self, name: str) -> Response:
        """Its latest. A video file that has ended shows that of its last event."""
        if name not in self._site.settings.cameras:
            abort(404, "no such camera")

        def latest() -> bytes | None:
            if frame := self._site.watcher.status(name).frame:
                return pictures.frame_jpeg(frame.preview(pictures.FRAME_SIDE))
            if any(source.live and source.name == name for source in self._site.settings.sources):
                return None
            with self._site.history.reading() as db:
                found, _ = search.find(db, search.Search(camera=name), 1)
                return search.picture(db, found[0]["id"], "frame") if found else None

        jpeg = self._workers.run(latest) or abort(404, "the camera has sent no picture yet")
        return Response(jpeg, mimetype="image/jpeg")

    def _camera(self, name: str) -> dict[str, Any]:
        settings, status = self._site.settings.cameras[name], self._site.watcher.status(name)
        return {
            "name": name,
            "role": settings.role,
            "zone": settings.zone,
            "mounting": mounting(status.recent),
            "mounting_now": mounting(nearest(status.plates)),
            "outages": [],
        }

    def _ask(self, question: Callable[..., T], *arguments: Any) -> T:
        def job() -> T:
            with self._site.history.reading() as db:
                return question(db, *arguments)

        return self._workers.run(job)


def _finite(limit: float) -> float | None:
    """JSON has no infinity."""
    return None if limit == float("inf") else limit


def _download(content: Any, kind: str, name: str) -> Response:
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    return Response(content, mimetype=kind, headers=headers)


def _unavailable(error: HistoryError) -> tuple[Response, int]:
    return jsonify(error=f"the history cannot be used just now: {error}; try again"), 503
