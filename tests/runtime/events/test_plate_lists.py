import time
from datetime import datetime

import pytest
from servers import wait_for

from lpr import DataError, Listing
from lpr.runtime.events import plate_lists
from lpr.runtime.events.plate_lists import PlateList, PlateLists, load_known


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffwxy 1234\r\n\r\n# staff\r\nW-1\r\n",
        "Owner;Plate_Text\nA B;WXY1234\nC;w 1\n",
        "plate_text\nWXY1234\nW1",
        'Plates,,\n,,\nUnit,Plate No.,Name\nA-3,WXY 1234,"Tan, A"\n,,\nA-4,,No car\nA-5,w1,B\n',
        "PLATE\tValid Until\nWXY1234\t31/12/2998\nW1\t\nOLD1\t1/2/2020\n",
        "#,Car Plate No.,Unit\n1,WXY1234,#12-03\n2,W1,#12-04\n",
        "Unit,Plate 1,Plate 2\nA-3,WXY1234,W1\nA-4,,\n",
        "Plate,Plate #2,Expiry Date\nWXY1234,W1,\nOLD1,OLD2,2020-01-31\n",
        "Plate,Start date,ValidUntil (d/m/y)\nWXY1234,,\nW1,,\nOLD1,,31/1/20\nNEW1,1/1/2998,\n",
        "plate,valid_until,road tax expiry\nWXY1234,,2020-01-31\nW1,,\n",
        "plate,from,to\nWXY1234,Penang,A-3\nW1,,\n",
    ],
)
def test_known_plates_as_people_save_them(tmp_path, text):
    (tmp_path / "known.txt").write_bytes(text.encode())
    assert load_known(tmp_path / "known.txt").keys() == {"WXY1234", "W1"}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("W1\nWXY*", "txt:2: '\\*'"),
        ("Unit 4,WXY1234", "no header"),
        ("Owner\nDepot", "only words"),
        ("plate,Pass Expiry\nW1,\nW2,2020-01-31", "under 'pass_expiry' .* column valid_until"),
        ("plate,valid_until,From\nW1,,31 Jan 2998", "under 'from' .* column valid_from"),
        *[
            (f"W1\n{line}", "txt:2: .* more than a plate")
            for line in (
                "KL7878 Aminah",
                "KL 7878 Ali",
                "KL7878 ALI",
                "Aminah KL7878",
                "KL7878 WXY1234",
                "KL7878/WXY1234",
                "W 1 A / W2",
            )
        ],
        *[
            (text, "no plate in this list")
            for text in ("", "\ufeff\r\n", "# staff\n", "plate_text,owner\n")
        ],
    ],
)
def test_an_ambiguous_known_list_is_refused(tmp_path, text, cause):
    (tmp_path / "known.txt").write_text(text)
    with pytest.raises(DataError, match=cause):
        load_known(tmp_path / "known.txt")


def test_plates_with_words_in_them_are_plates():
    given = ["Putrajaya 1", "LIMO 1234 B", "AB12 CDE", "wd 4567 c", "B MW 1234", "KL 07 AB 1234"]
    assert list(load_known(given)) == [text.replace(" ", "").upper() for text in given]
    assert list(load_known(["KL/07/AB/1234"])) == ["KL07AB1234"]


def test_a_listing_has_the_lists_name_and_the_rows_other_cells(tmp_path):
    (tmp_path / "staff.csv").write_text("Owner,plate_text,Unit,\nDepot,WXY 1234,A-3,\n")
    expected = Listing("staff", {"owner": "Depot", "unit": "A-3"})
    assert load_known(tmp_path / "staff.csv") == {"WXY1234": expected}


@pytest.mark.parametrize(
    ("cell", "ends"),
    [
        *[
            (cell, datetime(2027, 2, 1))
            for cell in (
                *("2027-01-31", "2027/1/31", "31/1/2027", "1/31/27", "31.01.2027", "31-01-2027"),
                *("31-Jan-27", "31 January 2027", '"Jan 31, 2027"', "2027-01-31 00:00:00"),
            )
        ],
        ("2027-01-31T18:30", datetime(2027, 1, 31, 18, 30)),
        ("1/31/2027 6:30 PM", datetime(2027, 1, 31, 18, 30)),
    ],
)
def test_an_entry_holds_to_the_end_of_its_last_day(tmp_path, monkeypatch, cell, ends):
    (tmp_path / "a.csv").write_text(f"plate,valid_from,valid_until\nW1,2027-01-15,{cell}\n")
    known, starts = load_known(tmp_path / "a.csv"), datetime(2027, 1, 15).timestamp()
    held = []
    for now in (starts - 1, starts, ends.timestamp() - 1, ends.timestamp()):
        monkeypatch.setattr(time, "time", lambda now=now: now)
        held.append("W1" in known)
    assert held == [False, True, True, False]


@pytest.mark.parametrize(
    ("cell", "cause"),
    [
        ("1/2/2027", "day or the month first"),
        ("46418", "not a date"),
        ("2027-02-30", "not in the calendar"),
        ("31/1/2570", "Buddhist era"),
    ],
)
def test_a_doubtful_date_is_refused(tmp_path, cell, cause):
    (tmp_path / "a.csv").write_text(f"plate,valid_until\nW1,{cell}\n")
    with pytest.raises(DataError, match=f"csv:2: valid_until .* {cause}"):
        load_known(tmp_path / "a.csv")


def test_a_deny_list_wins_and_a_renewal_follows_an_old_row(tmp_path):
    (tmp_path / "a.csv").write_text("plate,valid_until\nW1,\nW2,2020-01-31\nW2,2998-01-31\n")
    (tmp_path / "b.csv").write_text("plate,why\nW1,fees\n")
    allowed, barred = (
        PlateList(tmp_path / "a.csv", "a"),
        PlateList(tmp_path / "b.csv", "b", deny=True),
    )
    assert PlateLists([allowed, barred]) == {
        "W1": Listing("b", {"why": "fees"}, deny=True),
        "W2": Listing("a", {"valid_until": "2998-01-31"}),
    }


def test_known_plates_follow_their_file(tmp_path):
    (path := tmp_path / "known.txt").write_text("W1\n")
    known = load_known(path)
    path.write_text("W2\n")
    wait_for(lambda: list(known) == ["W2"])


GOOD = "plate,name,valid_until\nW1,Aminah,\nWXY1234,Tan,2998-01-31\n"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (None, "No such file"),
        ("", "no plate"),
        (GOOD[:-18], "stop inside this row"),
        (GOOD[:-2], "stop inside this row"),
        (GOOD + 'W3,"Lim\n', "not valid CSV"),
        (GOOD + "W3,Lim,soon\n", "not a date"),
        ("PK\x03\x04\0", "save it as CSV"),
    ],
)
def test_a_broken_file_leaves_the_last_good_one_in_force_even_after_a_restart(
    tmp_path, monkeypatch, caplog, text, cause
):
    monkeypatch.setattr(plate_lists, "SETTLE_SECONDS", 0)
    (path := tmp_path / "a.csv").write_text(GOOD)
    running = PlateList(path, "residents", copy=tmp_path / "copy")
    path.unlink() if text is None else path.write_text(text)
    running.refresh()
    for each in (running, PlateList(path, "residents", copy=tmp_path / "copy")):
        assert list(each.permits) == ["W1", "WXY1234"] and cause in each.problem
    assert "last good version stays in force" in caplog.text
    path.write_text("plate,name\n")
    running.refresh()
    assert (running.permits, running.problem) == ({}, None)
