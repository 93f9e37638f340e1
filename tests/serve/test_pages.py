"""The web page and the accuracy report, in headless Chromium."""

import io
import re
import shutil
from urllib.request import urlopen

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect
from servers import Serving, TlsProxy, WebServer
from support import PHONE, ROOT, SAMPLE, SAMPLES, STREET, run

from lpr.benchmarks.cli import main as bench

MARKUP = "<img src=x onerror=alert(1)>&amp;.jpg"
HAND_OVER = """([type, bytes]) => {
    const data = new DataTransfer();
    data.items.add(new File([new Uint8Array(bytes)], "car.jpg"));
    document.body.dispatchEvent(type === "drop"
        ? new DragEvent(type, {dataTransfer: data, bubbles: true})
        : new ClipboardEvent(type, {clipboardData: data, bubbles: true}));
}"""


@pytest.fixture(scope="module")
def server():
    with Serving() as server:
        yield server


def sign_in(page, token):
    page.fill("#token", token)
    page.press("#token", "Enter")


def upload(name, data):
    return {"name": name, "mimeType": "image/jpeg", "buffer": data}


def drop(page, files=(), link=None):
    """As the desktop does it, since a script cannot make a folder's entry."""
    items = [{"mimeType": "text/uri-list", "data": link}] if link else []
    data = {"items": items, "files": list(map(str, files)), "dragOperationsMask": 1}
    session = page.context.new_cdp_session(page)
    for kind in ("dragEnter", "dragOver", "drop"):
        session.send("Input.dispatchDragEvent", {"type": kind, "x": 300, "y": 100, "data": data})


def test_a_chosen_picture_shows_boxes_rows_candidates_and_time(visit, server):
    page = visit(server.url)
    page.set_input_files("#choose", SAMPLES / "QAB3426P.jpg")
    expect(page.locator("h2")).to_have_text("QAB3426P")
    expect(page.locator("#status")).to_contain_text(" ms")
    counts = [page.locator(part).count() for part in (".rows img", "polygon", "tbody tr")]
    assert counts == [2, 3, 5]
    page.wait_for_function("() => [...document.images].every((image) => image.naturalWidth)")


@pytest.mark.parametrize("gesture", ["drop", "paste"])
def test_a_picture_may_be_dropped_or_pasted(visit, server, gesture):
    page = visit(server.url)
    page.evaluate(HAND_OVER, [gesture, list(SAMPLE.read_bytes())])
    expect(page.locator("h2")).to_have_text("WXY1234")


def test_a_phone_offers_its_camera_and_fits_the_page(visit, server):
    page = visit(server.url, **PHONE)
    expect(page.get_by_text("Take a photo")).to_be_visible()
    page.set_input_files("#camera", STREET)
    expect(page.locator("h2").first).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") == 360


@pytest.mark.parametrize("data", [SAMPLE.read_bytes(), b"no picture"], ids=["read", "refused"])
def test_markup_in_a_name_stays_text_on_the_page(visit, server, data):
    page = visit(server.url)
    page.set_input_files("#choose", {"name": MARKUP, "mimeType": "image/jpeg", "buffer": data})
    expect(page.locator("#status")).to_contain_text(f"{MARKUP}: ")


def test_the_page_asks_for_the_token(visit):
    with Serving("--token", "s3cret") as server:
        page = visit(server.url)
        page.set_input_files("#choose", SAMPLE)
        sign_in(page, "s3cret")
        expect(page.locator("h2")).to_have_text("WXY1234")


def test_a_phone_reads_a_portrait_photo_through_a_tls_proxy(visit, tmp_path):
    (location,) = re.findall(
        r"```nginx\n(.*?)```", (ROOT / "docs/server.md").read_text(), re.DOTALL
    )
    noise = np.random.default_rng(0).integers(100, 140, (1600, 720, 3), "uint8")
    portrait, file, token = Image.fromarray(noise), io.BytesIO(), "kunci-钥匙-voilà"
    portrait.paste(Image.open(STREET), (0, 700))
    portrait.save(file, "PNG", compress_level=1)
    assert file.tell() > 2**20  # nginx's own limit
    with (
        Serving("--token", token) as server,
        TlsProxy(tmp_path, location.replace("8080", str(server.port))) as proxy,
    ):
        page = visit(f"{proxy.url}/plates/", ignore_https_errors=True, **PHONE)
        expect(page.locator("#status")).to_have_text("This server needs its token.")
        sign_in(page, "wrong")
        expect(page.locator("#status.fault")).to_contain_text("That token is wrong")
        sign_in(page, token)
        expect(page.locator("#login")).to_be_hidden()
        page.reload()
        page.set_input_files("#camera", upload("photo.png", file.getvalue()))
        expect(page.locator("h2")).to_have_count(2)
        for heading, tag in zip(page.locator("h2").all(), page.locator(".tag").all(), strict=True):
            expect(heading).to_be_in_viewport(ratio=1)
            expect(tag).to_contain_text(heading.inner_text())
        page.get_by_text("Forget the token").click()
        expect(page.locator("#login")).to_be_visible()
        server.kill()
        sign_in(page, token)
        expect(page.locator("#status")).to_contain_text("The proxy cannot reach the server")


def test_all_that_is_dropped_is_read_or_explained(visit, server, tmp_path):
    page = visit(server.url)
    with (tmp_path / "huge.jpg").open("wb") as file:
        file.truncate(60_000_000)
    drop(page, [SAMPLE, SAMPLES, SAMPLES / "QAB3426P.jpg", tmp_path / "huge.jpg", SAMPLE])
    expect(page.locator("h2")).to_have_text(["WXY1234", "QAB3426P", "WXY1234"])
    expect(page.locator("#status")).to_have_text("3 of 5 pictures were read.")
    problems = ["plates: this is a folder", "huge.jpg: it is 60 MB, and the limit is 25 MB"]
    expect(page.locator(".answer.fault")).to_contain_text(problems)
    drop(page, link=f"{server.url}/car.jpg")
    expect(page.locator("#status")).to_contain_text("Save the picture first")
    expect(page.locator("h2")).to_have_count(0)


@pytest.mark.parametrize(
    ("change", "said"), [({"score": 0.16}, "Unsure, 16.0%"), ({"whole": False}, "seems hidden")]
)
def test_a_doubtful_read_does_not_look_sure(visit, server, change, said):
    def weaken(route):
        if route.request.method == "POST":
            answer["results"][0] |= change
            route.fulfill(json=answer)
        else:
            route.continue_()

    page = visit(server.url)
    answer = page.request.post(
        f"{server.url}/preview", multipart={"upload": upload("a.jpg", SAMPLE.read_bytes())}
    ).json()
    page.route("**/preview", weaken)
    page.set_input_files("#choose", SAMPLE)
    expect(page.locator(".texts .unsure")).to_contain_text(said)
    expect(page.locator(".tag.unsure")).to_have_text("WXY1234?")


def test_a_server_that_hangs_is_given_up_and_can_be_tried_again(visit, server):
    page = visit(server.url)
    page.clock.install()
    with server.paused():
        page.set_input_files("#choose", SAMPLE)
        expect(page.locator("#status")).to_contain_text("Reading")
        page.clock.fast_forward(31_000)
        expect(page.locator("#status")).to_contain_text("has not answered for 30 seconds")
    page.get_by_role("button", name="Try again").click()
    expect(page.locator("h2")).to_have_text("WXY1234")


def test_an_answer_that_is_cut_short_says_so(visit, server):
    class Cutting(WebServer):
        def handle(self, request):
            if request.command == "GET":
                with urlopen(server.url + request.path) as answer:
                    kind, body = answer.headers["Content-Type"], answer.read()
            else:
                request.rfile.read(int(request.headers["Content-Length"]))
                kind, body = "application/json", b'{"results": ['
            request.send_response(200)
            request.send_header("Content-Type", kind)
            request.end_headers()
            request.wfile.write(body)

    with Cutting() as proxy:
        page = visit(f"http://127.0.0.1:{proxy.port}")
        page.set_input_files("#choose", SAMPLE)
        expect(page.locator("#status")).to_contain_text("The connection failed or was cut")


def test_the_report_counts_groups_and_marks(visit, tmp_path):
    rows = [("north", "WXY1284"), ("south", "WXY12345"), ("east", "WXY1284"), ("west", "WXY1234")]
    for folder, _ in rows:
        (tmp_path / folder).mkdir()
        shutil.copy(SAMPLE, tmp_path / folder / "1.jpg")
    lines = [f"{folder}/1.jpg,{text}" for folder, text in rows]
    (tmp_path / "labels.csv").write_text("\n".join(["image_path,plate_text", *lines]))
    report = tmp_path / "report.html"
    run(bench, "accuracy", "--data", tmp_path / "labels.csv", "--report", report)
    page = visit(report.as_uri())
    expect(page.locator("h3")).to_have_text(["WXY1284 2 of 2 misread", "WXY12345 1 of 1 misread"])
    expect(page.locator("mark")).to_have_text(["8", "3", "8", "3", "5"])
    expect(page.locator("figcaption")).to_contain_text(["north/1.jpg", "east/1.jpg", "south/1.jpg"])
    for part in ("4 of 4", "3 of 4", "--min-confidence", "often wrong labels"):
        expect(page.locator("body")).to_contain_text(part)
    run(bench, "accuracy", "--data", SAMPLE.parent / "labels.csv", "--report", report)
    assert "every crop was read" in report.read_text() and "wrong labels" not in report.read_text()


def test_the_report_stands_alone_and_keeps_markup_as_text(visit, tmp_path):
    shutil.copy(SAMPLE, tmp_path / MARKUP)
    (tmp_path / "<b>.csv").write_text(f"image_path,plate_text,rows\n{MARKUP},WXY1284,1")
    data = ("--data", tmp_path / "<b>.csv", "--data", SAMPLES / "labels.csv")
    assert run(bench, "accuracy", *data, "--report", tmp_path / "report.html").exit_code == 0
    page = visit((tmp_path / "report.html").as_uri())
    expect(page.locator("h1")).to_contain_text("<b>.csv")
    expect(page.locator("figcaption")).to_contain_text(MARKUP)
    expect(page.locator("td.wrong")).to_have_attribute("title", "8 read as 3")
    assert page.evaluate("document.images[0].naturalWidth") > 0
    for part in ("6 / 7", "2-row", "Mean ratio", "Crops kept", "shadow", "low resolution"):
        expect(page.locator("body")).to_contain_text(part)
