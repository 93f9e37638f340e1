import pytest

from lpr import DataError
from lpr.dataset.comparison import compare
from lpr.dataset.labels import LabelledCrop, hold_out
from lpr.dataset.loading import load_crops, load_frames
from lpr.dataset.metrics import edit_distance, score_reads
from lpr.dataset.pictures import Picture


@pytest.fixture
def table(tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in" / "a.jpg").touch()

    def write(text):
        (tmp_path / "labels.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / "labels.csv"

    return write


@pytest.mark.parametrize(
    "text",
    [
        "image_path,plate_text\nin/a.jpg,WXY1234",
        "\ufeffImage_Path;PLATE_TEXT\r\n\r\n;\r\nin\\a.jpg;wxy 1234\r\n",
        "Gate 3, March\n\nplate text\timage path\nWXY-1234\tin/a.jpg\n",
        'sep=,\n"image_path", "plate_text",\n "in/a.jpg", "WXY1234",\n',
    ],
)
def test_label_files_as_people_save_them(table, tmp_path, text):
    assert load_crops(table(text)) == [LabelledCrop(tmp_path / "in" / "a.jpg", "WXY1234")]


@pytest.mark.parametrize("text", ["1E5", "0123", "NA", ""])
def test_plates_that_look_like_numbers_or_blanks(table, text):
    assert load_crops(table(f"image_path,plate_text\nin/a.jpg,{text}"))[0].text == text


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("file,text\nin/a.jpg,A1", "no header row"),
        ("image_path,plate_text\n", "no rows"),
        ("image_path,plate_text\n\nin/b.jpg,A1", r"csv:3: no image 'in/b.jpg'"),
        ("image_path,plate_text\nin/a.jpg,MÜ12", "csv:2: 'Ü'"),
        ("image_path,plate_text\nin/a.jpg,1.00E+05", "spreadsheet"),
        ("image_path,plate_text\nin/a.jpg,Mar-20", "spreadsheet"),
        ("image_path,plate_text\nin/a.jpg,WXY 1234 or maybe WXY 1284", "give one plate"),
        ("image_path,plate_text\nin/a.jpg,A,1", "csv:2: 3 fields"),
        ("image_path,plate_text\nin/a.jpg", "csv:2: 1 fields"),
        ('image_path,plate_text,note\nin/a.jpg,A1,"open\nin/a.jpg,A2,', "not valid CSV"),
        ("image_path,plate_text,rows\nin/a.jpg,A1,two", "rows is 'two'"),
        ("image_path,plate_text\nin/a.jpg,A1".encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_bad_label_file_is_refused_with_its_line(table, text, cause):
    with pytest.raises(DataError, match=cause):
        load_crops(table(text))


def test_frames_gather_their_boxes(table):
    frames = load_frames(table("image_path,x,y,w,h\nin/a.jpg,1,2,3,4\nin/a.jpg,5,5,1,1"))
    assert [[plate.box for plate in frame.plates] for frame in frames] == [
        [(1, 2, 4, 6), (5, 5, 6, 6)]
    ]
    assert load_frames(table("image_path,x,y,w,h\nin/a.jpg,,,,"))[0].plates == []
    with pytest.raises(DataError, match="give it in pixels"):
        load_frames(table("image_path,x,y,w,h\nin/a.jpg,0.5,0.5,0.1,0.1"))


def test_no_number_is_on_both_sides_of_a_split(tmp_path):
    crops = [LabelledCrop(tmp_path / str(i), f"A{i % 20}") for i in range(100)]
    train, held_out = hold_out(crops, lambda crop: crop.text)
    assert (len(train), len(held_out)) == (85, 15)
    assert not {crop.text for crop in train} & {crop.text for crop in held_out}


def test_scores():
    assert [edit_distance("WXY1234", read) for read in ("WXY1234", "WY1284", "")] == [0, 2, 7]
    score = score_reads(["AB12", "CD34"], ["AB12", "CD3"])
    assert (score.accuracy, score.character_accuracy, score.mean_edit_distance) == (0.5, 0.875, 0.5)


def test_more_crops_of_the_same_vehicles_do_not_narrow_the_interval():
    labels = [f"A{i}" for i in range(10)]
    reads = [*labels[:8], "", ""]
    assert score_reads(labels, reads).interval == pytest.approx((0.490, 0.943), abs=1e-3)
    assert score_reads(labels * 9, reads * 9).interval == pytest.approx((0.490, 0.943), abs=1e-3)


def comparison(lost, gained, confidence, labelled=True, total=200):
    crops = [Picture(str(i), b"", True, ("A1",) if labelled else None) for i in range(total)]
    right, wrong = ({text: (confidence, (0, 0, 9, 9))} for text in ("A1", "A7"))
    rest = [right] * (total - lost - gained)
    return compare(
        crops, [right] * lost + [wrong] * gained + rest, [wrong] * lost + [right] * gained + rest
    )


def test_near_ties_that_tip_either_way_are_noise():
    assert comparison(lost=4, gained=2, confidence=0.55).passed
    assert not comparison(lost=12, gained=2, confidence=0.55).passed


def test_sure_reads_that_break_are_not_noise():
    result = comparison(lost=2, gained=0, confidence=0.99)
    assert (result.passed, result.drop, result.noise, result.identical) == (False, 1, 0, 0.99)
    assert not comparison(lost=1, gained=0, confidence=0.99, total=3).passed


def test_without_labels_changes_cost_by_the_references_confidence():
    assert comparison(lost=6, gained=0, confidence=0.5, labelled=False).passed
    result = comparison(lost=6, gained=0, confidence=0.95, labelled=False)
    assert (result.passed, result.accuracy, result.drop) == (False, None, pytest.approx(2.7))
