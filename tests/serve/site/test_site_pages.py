"""A site's pages in headless Chromium, with RTSP cameras, a broker and a relay on loopback.

The site is started once, so each test has its own cars.
"""

import csv
import re
import zipfile
from datetime import datetime, timedelta, timezone
from pathlib import Path
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect
from servers import PASSWORD, Broker, Relay, TlsProxy, wait_for
from sites import TOKEN, Lane, RunningSite
from support import PHONE, ROOT

from lpr.serve.site.site_file import load_site

MARKUP = "<img src=x onerror=alert(1)>"
RESIDENTS = f"Plate;Name;Unit\nWXY 1234;{MARKUP};A-3\nJKL 5678;Lim;B-1\nPJA 4471;Devi;C-2\n"
LOADED = "(images) => images.length && images.every((image) => image.naturalWidth)"


@pytest.fixture(scope="module")
def place(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    (folder / "residents.csv").write_text(RESIDENTS)
    (folder / "barred.csv").write_text("plate,why\nJKL5678,Fees\n")
    with Lane() as gate, Lane() as out, Broker(folder) as broker, Relay() as relay:
        (folder / "site.toml").write_text(f"""
            cameras.gate = {{ url = "{gate.url.replace(PASSWORD, "${SECRET}")}", role = "entry" }}
            cameras.out = {{ url = "{out.url}", role = "exit" }}
            lists.residents.file = "residents.csv"
            lists.barred = {{ file = "barred.csv", deny = true }}
            [[send]]
            url = "{relay.url}?car={{text}}"
            cameras = ["gate"]
            only = "match"
            method = "GET"
            [[send]]
            url = "{broker.url}"
        """)
        with RunningSite(folder / "site.toml", SECRET=PASSWORD, TZ="MYT-8") as site:
            site.wait_until_up()

            def drive(lane, number, *others):
                query = f"plate={number.replace(' ', '')}&exact=1"
                before = len(site.events(query))
                lane.show(number, *others)
                wait_for(lambda: len(site.events(query)) > before)
                lane.show()

            def opened_for():
                return [call.path.partition("=")[2] for call in relay.calls]

            yield SimpleNamespace(**locals())


@pytest.fixture
def open_site(visit, place):
    def open_site(view="live", url=place.site.url, **options):
        page = visit(url, timezone_id="America/New_York", **options)
        page.fill("#token", TOKEN)
        page.press("#token", "Enter")
        page.click(f"nav a[href='#{view}']")
        return page

    return open_site


def row(page, text):
    return page.locator(".event:visible", has_text=text)


def test_the_guard_sees_who_was_let_in_who_is_barred_and_who_is_unsure(place, open_site):
    page = open_site()
    place.drive(place.gate, "JKL 5678")
    expect(row(page, "JKL5678")).to_have_class("event barred")
    place.drive(place.gate, "WXY 1234")
    expect(row(page, "WXY1234")).to_contain_text(f"Allowed residents · {MARKUP} · A-3")
    place.out.show(("BKS 4092", 50, 280, 170))  # cut by the picture's edge
    expect(page.locator(".event.unsure")).to_contain_text("Partly hidden")
    place.out.show()
    wait_for(lambda: page.locator("#live-view img").evaluate_all(LOADED))
    assert {"WXY1234", "JKL5678"} & set(place.opened_for()) == {"WXY1234"}
    wait_for(lambda: {"WXY1234", "JKL5678"} <= {each.get("text") for each in place.broker.events})


def test_a_list_is_taken_up_while_it_runs_and_a_broken_one_is_shown(place, open_site):
    page, file = open_site(), place.folder / "residents.csv"
    file.write_text(RESIDENTS + "PHC 3957;Visitor;A-1\n")
    wait_for(lambda: place.site.get("/health")["lists"]["residents"]["plates"] == 4)
    file.write_text(RESIDENTS[:20])
    expect(page.locator("#problems")).to_contain_text("The list residents is broken")
    place.drive(place.gate, "PHC 3957")
    wait_for(lambda: "PHC3957" in place.opened_for())
    file.write_text(RESIDENTS)
    expect(page.locator("#problems")).to_be_empty()


def test_a_car_that_waits_is_let_in_when_the_guard_lists_it(place, open_site):
    page, file = open_site(), place.folder / "residents.csv"
    place.gate.show("BLP 7315")
    expect(row(page, "BLP7315")).to_contain_text("Not listed")
    file.write_text(RESIDENTS + "BLP 7315;Visitor;A-1\n")
    expect(row(page, "BLP7315")).to_contain_text("Allowed residents · Visitor")
    wait_for(lambda: "BLP7315" in place.opened_for())
    place.gate.show()
    file.write_text(RESIDENTS)
    wait_for(lambda: place.site.get("/health")["lists"]["residents"]["plates"] == 3)
    assert place.opened_for().count("BLP7315") == 1


def test_a_car_is_inside_until_it_leaves(place, open_site):
    page = open_site("inside")
    place.drive(place.gate, "PJA 4471")
    expect(row(page, "PJA4471")).to_contain_text("inside for under a minute")
    place.drive(place.out, "PJA 4471")
    expect(row(page, "PJA4471")).to_have_count(0)
    assert place.opened_for().count("PJA4471") == 1


def test_search_export_correct_and_erase_on_a_phone_behind_tls(place, open_site, tmp_path):
    place.drive(place.gate, "BFA 8125")
    rule = re.search(r"```nginx\n(.*?)```", (ROOT / "docs/server.md").read_text(), re.DOTALL)[1]
    with TlsProxy(tmp_path, rule.replace("http://127.0.0.1:8080", place.site.url)) as proxy:
        page = open_site("search", f"{proxy.url}/plates/", ignore_https_errors=True, **PHONE)
        form, summary = page.locator("#search-view form"), page.locator("#search-view .summary")
        form.locator("[name=plate]").fill("fa b1zs")
        at_the_box = datetime.now(timezone(timedelta(hours=8)))
        form.locator("[name=since]").fill(f"{at_the_box - timedelta(minutes=9):%Y-%m-%dT%H:%M}")
        form.locator("[name=camera]").select_option("out")
        expect(summary).to_contain_text("Nothing found")
        form.locator("[name=camera]").select_option("gate")
        expect(summary).to_contain_text("1 event.")
        (stored,) = place.site.events("plate=BFA8125")
        expect(row(page, "BFA8125")).to_contain_text(stored["local_time"][11:19])
        assert stored["local_time"].endswith("+08:00")
        assert page.evaluate("document.documentElement.scrollWidth") == 360

        with page.expect_download() as saved:
            page.click("#export")
        lines = Path(saved.value.path()).read_text(encoding="utf-8-sig").splitlines()
        assert [line["plate"] for line in csv.DictReader(lines)] == ["BFA8125"]

        row(page, "BFA8125").tap()
        wait_for(lambda: page.locator("dialog img").evaluate_all(LOADED))
        page.fill("#correction input", "bfa 8126")
        page.press("#correction input", "Enter")
        expect(page.locator("#outcome")).to_contain_text("The original read is kept")
        page.click("#close")
        expect(row(page, "BFA8126")).to_contain_text("Corrected from BFA8125")
        page.click("nav a[href='#cameras']")
        with page.expect_download() as saved:
            page.click("#corrections")
        assert b",BFA8126," in zipfile.ZipFile(saved.value.path()).read("corrections/labels.csv")
        assert page.evaluate("document.documentElement.scrollWidth") == 360

        page.click("nav a[href='#search']")
        row(page, "BFA8126").tap()
        page.click("#erase")
        page.click("#really")
        expect(page.locator("#status")).to_have_text("Erased 1 event of BFA8126.")
        expect(summary).to_contain_text("Nothing found")
    assert place.site.fetch(f"/v1/events/{stored['id']}/picture")[0] == 404


def test_the_installer_checks_the_mounting_and_draws_a_zone(place, open_site, tmp_path):
    card = open_site("cameras").locator(".camera").first
    for width, advice in ((80, "Zoom in"), (240, "Good")):
        place.gate.show(("WKT 6309", 320, 280, width))
        expect(card).to_contain_text(re.compile(f"plate in view.*16 are needed. {advice}"))
    expect(card).to_contain_text(re.compile(r"\d°; up to 20° is fine. Good"))
    place.gate.show()
    expect(card).to_contain_text(re.compile(r"the median of \d+ recent read"))
    wait_for(lambda: card.locator("img").evaluate_all(LOADED))
    card.locator(".draw").click()
    mouse, frame = card.page.mouse, card.locator("img").bounding_box()

    def at(x, y):
        return frame["x"] + x * frame["width"], frame["y"] + y * frame["height"]

    for corner in ((0.2, 0.4), (0.9, 0.4), (0.1, 0.9), (0.8, 0.9)):
        mouse.click(*at(*corner))
    expect(card.locator(".advice")).to_contain_text("The sides cross")
    mouse.down()
    mouse.move(*at(0.05, 0.6))
    mouse.up()
    expect(card.locator(".advice")).to_contain_text("under [cameras.gate]")
    line = card.locator(".line").input_value()
    (tmp_path / "site.toml").write_text(f'[cameras.gate]\nurl = "{place.gate.url}"\n{line}')
    zone = load_site(tmp_path / "site.toml").cameras["gate"].zone
    assert zone == ((0.2, 0.4), (0.9, 0.4), (0.1, 0.9), (0.05, 0.6))
    assert PASSWORD not in card.page.content()


def test_a_dead_camera_or_box_does_not_look_like_a_quiet_night(place, open_site):
    page = open_site("cameras")
    place.out.server.kill()
    expect(page.locator("#problems")).to_contain_text("Camera out reads nothing")
    expect(page.locator(".camera.down")).to_contain_text(re.compile(r"Outages\S+ down: "))
    place.out.server.start()
    place.site.kill()
    expect(page.locator("#status")).to_contain_text("No answer from the box since")
    place.site.start()
    expect(page.locator("#status")).to_be_empty()
    place.site.wait_until_up()
    expect(page.locator("#problems")).to_be_empty()
    assert not re.search(f"{PASSWORD}|WXY1234", "".join(place.site.log))


def test_a_wrong_token_shows_no_event(place, visit):
    page = visit(place.site.url)
    page.fill("#token", "wrong")
    page.press("#token", "Enter")
    expect(page.locator("#status")).to_contain_text("That token is wrong")
    expect(page.locator("main")).to_be_hidden()
