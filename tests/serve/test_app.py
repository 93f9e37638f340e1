import base64
import io
import json
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from urllib.request import urlopen

import pytest
from PIL import Image
from servers import Serving, wait_for
from support import SAMPLE, SAMPLES, STREET, run

from lpr import PlateReader
from lpr.runtime.cli.read import main as read_command
from lpr.serve import app as serving
from lpr.serve.cli import main

API = "/v1/plate-reader/"


@pytest.fixture(scope="module")
def client(reader):
    return serving.create_app(reader, None, 2).test_client()


def post(client, data, name="car.jpg", **options):
    return client.post(API, data={"upload": (io.BytesIO(data), name)}, **options)


def test_the_answer_has_plate_recognizers_shape(client, reader):
    form = {"upload": STREET.open("rb"), "camera_id": "gate", "regions": "my"}
    answer = client.post(API, data=form).json
    (result, *_), (plate, *_) = answer["results"], reader.read(STREET)
    assert answer["camera_id"] == "gate" and answer["filename"].endswith("street.jpg")
    assert (result["plate"], result["score"]) == (plate.text.lower(), plate.confidence)
    assert tuple(result["box"][side] for side in ("xmin", "ymin", "xmax", "ymax")) == plate.box
    assert result["candidates"][0] == {"plate": result["plate"], "score": result["score"]}
    assert {"dscore", "region", "vehicle"} <= result.keys()


def test_an_unsure_read_comes_with_its_rivals(client, reader, labelled):
    _, path = min((q.confidence, p) for p in labelled.parent.glob("*.png") for q in reader.read(p))
    (result,), (plate,) = post(client, path.read_bytes()).json["results"], reader.read(path, 2)
    assert [c["plate"].upper() for c in result["candidates"][:2]] == [
        c.text for c in plate.candidates
    ]


@pytest.mark.parametrize("prefix", ["", "data:image/jpeg;base64,"])
def test_an_upload_may_be_base64(client, prefix):
    form = {"upload": prefix + base64.b64encode(SAMPLE.read_bytes()).decode()}
    assert client.post(API.rstrip("/"), data=form).json["results"][0]["plate"] == "wxy1234"


def too_many_pixels():
    file = io.BytesIO()
    Image.new("1", (9000, 9000)).save(file, "PNG")
    return file.getvalue()


@pytest.mark.parametrize(
    ("make", "status", "cause"),
    [
        (bytes, 400, "car.jpg: the file is empty"),
        (lambda: b"plain text", 400, "car.jpg: not an image"),
        (lambda: SAMPLE.read_bytes()[:900], 400, "car.jpg: truncated"),
        (too_many_pixels, 400, "80,000,000 pixels"),
        (lambda: bytes(serving.MAX_BYTES), 413, "25 MB"),
    ],
)
def test_a_bad_upload_is_refused_with_the_cause(client, make, status, cause):
    response = post(client, make())
    assert response.status_code == status and cause in response.json["error"]


def test_no_url_is_fetched(client):
    response = client.post(API, data={"upload_url": "a picture's address"})
    assert response.status_code == 400 and "never fetched" in response.json["error"]


def test_a_token_guards_reads_and_metrics(reader):
    client, picture = serving.create_app(reader, "s3cret", 1).test_client(), SAMPLE.read_bytes()
    for header, status in (
        ("", 401),
        ("Token other", 401),
        ("Token é", 401),
        ("Token s3cret", 200),
    ):
        assert post(client, picture, headers={"Authorization": header}).status_code == status
    assert [client.get(path).status_code for path in ("/", "/health", "/metrics")] == [
        200,
        200,
        401,
    ]
    metrics = client.get("/metrics", headers={"Authorization": "Bearer s3cret"}).text
    assert 'lpr_requests_total{endpoint="plate_reader",status="401"} 3' in metrics
    assert "lpr_plates_total 1" in metrics and "lpr_read_seconds_count 1" in metrics


def test_without_a_token_only_loopback_is_served(client):
    assert client.get("/health", headers={"Host": "plates.example"}).status_code == 403
    result = run(main, "--host", "0.0.0.0")
    assert result.exit_code == 2 and "LPR_TOKEN" in result.stderr


def test_a_port_that_is_taken_is_named():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = run(main, "--port", port := taken.getsockname()[1])
    assert result.exit_code == 1 and f"cannot listen on 127.0.0.1:{port}" in result.output


def test_a_full_server_answers_503_and_recovers(reader, monkeypatch):
    monkeypatch.setattr(serving, "MAX_WAITING", 2)
    release = threading.Event()
    monkeypatch.setattr(PlateReader, "read", lambda *_: release.wait() and [])
    app = serving.create_app(reader, None, 1)
    with ThreadPoolExecutor(5) as pool:
        calls = [pool.submit(post, app.test_client(), SAMPLE.read_bytes()) for _ in range(5)]
        wait_for(lambda: sum(call.done() for call in calls) == 2)
        release.set()
    answers = sorted((c.result().status_code, c.result().headers.get("Retry-After")) for c in calls)
    assert answers == [(200, None)] * 3 + [(503, "1")] * 2
    assert post(app.test_client(), SAMPLE.read_bytes()).status_code == 200


def test_sixteen_clients_get_lpr_reads_answers():
    files = [STREET, *sorted(SAMPLES.glob("*.jpg"))]
    lines = run(read_command, *files, "--format", "jsonl").stdout.splitlines()
    expected = [[(p["text"], p["confidence"]) for p in json.loads(x)["plates"]] for x in lines]
    with Serving() as server, ThreadPoolExecutor(16) as pool:
        assert list(pool.map(server.read, files * 16)) == expected * 16
        assert json.load(urlopen(f"{server.url}/health"))["status"] == "ok"
        server.process.terminate()
        assert server.process.wait(30) == 0


def test_home_assistants_and_frigates_clients_find_what_they_read(reader):
    client = serving.create_app(reader, "s3cret", 1).test_client()
    for calls in (1, 2):
        form = {"upload": SAMPLE.open("rb"), "camera_id": "gate", "mmc": "False", "config": "{}"}
        answer = client.post(API, data=form, headers={"Authorization": "Token s3cret"}).json
        assert answer["usage"]["max_calls"] - answer["usage"]["calls"] > 0
        assert answer["usage"]["calls"] == calls
    (result,) = answer["results"]
    assert result["plate"] == result["candidates"][0]["plate"] == "wxy1234"
    assert result["score"] == result["candidates"][0]["score"] and result["whole"] is True
    assert (result["region"]["code"], result["vehicle"]["type"]) == ("unknown", "Unknown")
    assert result["box"]["ymax"] > result["box"]["ymin"]


@pytest.mark.parametrize("encoding", ["utf-8", "latin-1"])
def test_a_token_may_be_any_text_and_may_come_as_a_password(reader, encoding):
    """ParkPow's client sends none, but makes basic authentication of a URL's password."""
    client, token = (
        serving.create_app(reader, "clé:voilà", 1).test_client(),
        "clé:voilà".encode(encoding),
    )
    headers = {
        b"Token " + token: 200,
        b"Basic " + base64.b64encode(b"lpr:" + token): 200,
        b"Basic " + base64.b64encode(b"lpr:other"): 401,
        b"Basic \xff": 401,
    }
    for header, status in headers.items():
        given = {"Authorization": header.decode("latin-1")}
        assert post(client, SAMPLE.read_bytes(), headers=given).status_code == status


def test_a_form_of_countless_fields_is_refused(client):
    response = client.post(API, data="a=&" * 2000, content_type="application/x-www-form-urlencoded")
    assert response.status_code == 400 and "fields" in response.json["error"]


def test_an_endless_field_is_not_echoed(client):
    response = client.post(API, data={"upload": SAMPLE.open("rb"), "camera_id": "a" * 5000})
    assert response.status_code == 400 and "4096 characters" in response.json["error"]
