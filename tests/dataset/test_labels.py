import pytest

from lpr import DataError
from lpr.dataset.labels import LabelledCrop, hold_out
from lpr.dataset.loading import load_crops, load_frames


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


@pytest.mark.parametrize(
    "text", ["1E5", "0123", "NA", "", "MÜ12", "京A12345", "1กข1234", "А123ВС77"]
)
def test_plates_that_look_like_numbers_or_blanks(table, text):
    assert load_crops(table(f"image_path,plate_text\nin/a.jpg,{text}"))[0].text == text


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("where,what\nin/a.jpg,A1", "no header row"),
        ("image_path,plate_text\n", "no rows"),
        ("image_path,plate_text\n\nin/b.jpg,A1", r"csv:3: no image 'in/b.jpg'"),
        ("image_path,plate_text\nin/a.jpg,M&12", "csv:2: '&'"),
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
