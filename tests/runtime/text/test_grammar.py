import json
import re
from random import Random

import pytest

from lpr import DataError
from lpr.runtime.text.grammar import Grammar, built_in_regions
from lpr.runtime.text.patterns import count_layouts, parse
from lpr.train.data.synthetic.numbers import WORLD, draw_text, text_of


@pytest.mark.parametrize(
    "text",
    "WWW1111 W1 W1234A QAB3426P KV859F HAB4567 ZA4567 2953DC WTP2341 G1M22 GOLD1 SIS5 1M4U9 "
    "PUTRAJAYA1 BAMBEE2000 CHANCELLOR9999 M1M EV12".split(),
)
def test_malaysian_formats(text):
    assert Grammar("my").accepts(text)


@pytest.mark.parametrize("text", ["WB0123", "WIB123", "WB1O10", "WB12345", "1234", "W", ""])
def test_other_texts(text):
    assert not Grammar("MY").accepts(text)


@pytest.mark.parametrize("region", [*built_in_regions(), WORLD])
def test_drawn_numbers_match_their_pattern_and_the_grammar(region):
    grammar, rng = Grammar(region), Random(0)
    for entry in grammar.formats * 20:
        number = draw_text(entry.pattern, rng)
        assert re.fullmatch(entry.pattern, number) or re.fullmatch(entry.pattern, number + " ")
        assert grammar.accepts(text_of(number))


def test_a_users_region_file(tmp_path):
    path = tmp_path / "nl.json"
    path.write_text('{"formats": [{"pattern": "[0-9]{2}-[A-Z]{3}-[0-9]"}]}', encoding="utf-8-sig")
    assert Grammar(path).accepts("12ABC3")
    path.write_text('{"formats": [{"pattern": "[0-9"}]}')
    with pytest.raises(DataError, match="not a region file"):
        Grammar(path)
    with pytest.raises(DataError, match="unknown region 'atlantis'"):
        Grammar("atlantis")


@pytest.mark.parametrize(
    "example",
    "sg:SKZ5009A bn:BAA1234 id:B1234ABC vn:51F12345 ph:NBC1234 in:MH04JM8765 tw:ABC1234 au:1ABC234"
    " nz:ABC123 gb:AB12CDE eu:AB123CD us:7ABC123 br:ABC1D23 dz:0123411516".split(),
)
def test_built_in_regions(example):
    region, text = example.split(":")
    assert Grammar(region).accepts(text) and not Grammar(region).accepts(text * 2)


@pytest.mark.parametrize("regions", ["my,in", "MY, in", ["my", "in"]])
def test_several_regions_at_once(regions):
    grammar = Grammar(regions)
    assert grammar.accepts("WXY1234") and grammar.accepts("KL07AB1234")
    assert grammar.look_alikes("KLO7ABI234") == ["KL07AB1234"]
    with pytest.raises(DataError, match="unknown region 'xx'"):
        Grammar("my,xx")


@pytest.mark.parametrize(
    "pattern", ["(([A-Z0-9]?){30}){30}!", "[A-Z0-9]?" * 40 + "!", "(A|A|A|A)+!", "([A-Z]*)*!"]
)
def test_a_pattern_that_could_run_without_end_is_refused(tmp_path, pattern):
    (path := tmp_path / "slow.json").write_text(json.dumps({"formats": [{"pattern": pattern}]}))
    with pytest.raises(DataError, match=r"slow\.json.*too many to match"):
        Grammar(path)


def test_layouts_are_counted_through_groups_and_repeats():
    patterns = ["AB", "[AB]{1,3}", "(A|B?)C?", r"^(?:A|B){2}\(\d+$"]
    assert [count_layouts(parse(pattern)) for pattern in patterns] == [1, 3, 6, 4 * 14]


def region(tmp_path, pattern, **fields):
    path = tmp_path / "mine.json"
    path.write_text(json.dumps({"formats": [{"pattern": pattern} | fields]}), encoding="utf-8")
    return Grammar(path)


@pytest.mark.parametrize(
    ("pattern", "inside", "outside"),
    [
        (r"[A-Z]{2}\d{2} [A-Z]{3}", "AB12CDE", "ABDDCDE"),
        (r"^[A-Z]{2}\d{2}\s?[A-Z]{3}$", "AB12CDE", "AB12SCDE"),
        ("[A-Z]{1,3}-[A-Z]{1,2} [0-9]+", "BMW12345", "BMW"),
        ("(TÖL|MÜ)-[A-Z]{1,2} [1-9][0-9]{0,3}", "MÜAB1", "MUAB1"),
        ("[АВЕК] [0-9]{3} [АВЕК]{2}", "А123ВЕ", "A123BE"),
        ("[京沪粤][A-Z]·[A-Z0-9]{5}", "京A12345", "A12345"),
        (r"\d\d[- ]?[A-Z]\n\d{3}\.\d\d", "51F12345", "51F1234"),
        ("^(a(b|c){2}|[^A-Y0-8])1$", "ACB1", "Y1"),
    ],
)
def test_a_pattern_means_the_same_to_reading_and_to_drawing(tmp_path, pattern, inside, outside):
    grammar = region(tmp_path, pattern)
    assert grammar.accepts(inside) and not grammar.accepts(outside)
    for seed in range(40):
        printed = draw_text(pattern, Random(seed))
        assert re.fullmatch(pattern, printed, re.IGNORECASE) and grammar.accepts(text_of(printed))


@pytest.mark.parametrize(
    ("pattern", "position"),
    [("AB.1", 3), (r"A\b1", 2), ("A(?=1)", 2), ("A$1", 2), ("A[9-0]", 3), ("A{3,1}", 2), ("A)", 2)],
)
def test_what_cannot_be_drawn_is_refused_with_its_position(tmp_path, pattern, position):
    with pytest.raises(DataError, match=rf"mine.json.*at character {position},.*formats\[0\]"):
        region(tmp_path, pattern)


def test_a_formats_fields_are_checked(tmp_path):
    assert region(tmp_path, "A1", share="2.5").formats[0].share == 2.5
    for fields in ({"share": -1}, {"share": "half"}, {"shares": 1}):
        with pytest.raises(DataError, match="share"):
            region(tmp_path, "A1", **fields)


def test_a_region_settles_the_script_of_letters_that_are_printed_alike(tmp_path):
    grammar = region(tmp_path, r"[АВЕ] \d{3} [АВЕ]{2}|[A-Z]{3} \d")
    assert grammar.look_alikes("A123ВE") == ["А123ВЕ"]
    assert grammar.look_alikes("WХY1") == ["WXY1"]
