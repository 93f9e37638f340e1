import json
import os
import time

import cv2
import numpy as np
import pytest
from support import run

from lpr import DataError
from lpr.benchmarks.cli import main as bench
from lpr.dataset.loading import load_crops, load_frames
from lpr.dataset.pictures import open_pictures
from lpr.runtime.io.csv_files import as_cell, plate_text

TWO_CLASSES = "0 .5 .5 .9 .9\n1 .35 .5 .5 .2"
ROBOFLOW_CSV = """filename,width,height,class,xmin,ymin,xmax,ymax
a.jpg,200,100,vehicle,0,0,190,90
a.jpg,200,100,number-plate,20,40,120,60"""
VOC_TEXT = "<attributes><attribute><name>text</name><value>mü 12</value></attribute></attributes>"
CVAT_TEXT = "<attribute name='colour'>red</attribute><attribute name='Number'>WXY 1234</attribute>"
CVAT_BOX = f"<box label='plate' xtl='20.00' ytl='40' xbr='120' ybr='60'>{CVAT_TEXT}</box>"
CVAT_CAR = "<box label='car' xtl='0' ytl='0' xbr='190' ybr='90'/>"
CVAT_TURNED = "<box label='plate' xtl='60' ytl='0' xbr='80' ybr='100' rotation='90'/>"
PADDLE_BOXES = json.dumps(
    [{"transcription": "WXY1234", "points": [[20, 40], [120, 40], [120, 60], [20, 60]]}]
)
PLACE = {"x": 10, "y": 40, "width": 50, "height": 20}
REGION = {"id": "r", "original_width": 200, "original_height": 100}
STUDIO_BOX = REGION | {"value": PLACE | {"rectanglelabels": ["Plate"]}}
STUDIO_TEXT = REGION | {"value": PLACE | {"text": ["WXY 1234"]}}


def voc(name, other, more=""):
    def thing(name, box, more=""):
        sides = zip(("xmin", "ymin", "xmax", "ymax"), box, strict=True)
        inside = "".join(f"<{side}>{value}</{side}>" for side, value in sides)
        return f"<object><name>{name}</name><bndbox>{inside}</bndbox>{more}</object>"

    return (
        "<annotation><filename>before renaming.jpg</filename>"
        "<size><width>200</width><height>100</height></size>"
        f"{thing(other, (0, 0, 190, 90))}{thing(name, (20, 40, 120, 60), more)}</annotation>"
    )


def cvat(shapes):
    return (
        f"<annotations><image name='a.jpg' width='200' height='100'>{shapes}</image></annotations>"
    )


def coco(**changes):
    plate = {"image_id": 7, "category_id": 2, "bbox": [20, 40, 100, 20]} | changes
    return json.dumps(
        {
            "images": [{"id": 7, "file_name": "a.jpg", "width": 200, "height": 100}],
            "categories": [{"id": i, "name": n} for i, n in enumerate(["plates", "car", "plate"])],
            "annotations": [plate, {"image_id": 7, "category_id": 1, "bbox": [0, 0, 190, 90]}],
        }
    )


def studio(*results):
    return json.dumps(
        [{"data": {"image": "/data/upload/1/a.jpg"}, "annotations": [{"result": results}]}]
    )


@pytest.fixture
def folder(tmp_path):
    """Writes each name: a 200 x 100 picture for None, else its text."""

    def write(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            picture = cv2.imencode(".png", np.zeros((100, 200), "uint8"))[1].tobytes()
            (tmp_path / name).write_bytes(picture if text is None else text.encode())
        return tmp_path

    return write


@pytest.mark.parametrize(
    "files",
    [
        {"a.jpg": None, "Annotations.CSV": "image_path,plate_text\na.jpg,WXY1234"},
        {"image/7.JPG": None, "label/7.txt": "\ufeffwxy 1234\r\n\r\n", "characters_list.txt": "A"},
        {"a.jpg": None, "a.tsv": "File Name\tLabel\twidth\theight\na.jpg\tWXY1234\t200\t100"},
        {"a.jpg": None, "sheet.txt": "image\tplate\na.jpg\tWXY1234"},
        {"rec/word1.jpg": None, "train.txt": "train_data/rec/word1.jpg\tWXY 1234\r\n"},
        {
            "a.jpg": None,
            "b.jpg": None,
            "gt.txt": "a.jpg WXY 1234\nb.jpg ###",
            "fileState.txt": "a.jpg\t1",
        },
        {"a.jpg": None, "b.jpg": None, "l.csv": "image_path,plate_text\na.jpg,WXY1234\nb.jpg,?"},
        {
            "3f-a.jpg": None,
            "r.json": '[{"ocr": "/data/upload/1/3f-a.jpg", "transcription": "WXY1234"}]',
        },
        {"a.jpg": None, "r.json": studio({"value": {"text": ["WXY1234"]}})},
        {"a.jpg": None, "t.xml": cvat(f"<tag label='plate'>{CVAT_TEXT}</tag>")},
        {"WXY1234.jpg": None, "notes.md": "", ".DS_Store": ""},
        {"wxy 1234 (2).png": None},
        {"rear/WXY-1234_0700.jpg": None},
    ],
)
def test_crops_in_each_format(folder, files):
    assert [crop.text for crop in load_crops(folder(files))] == ["WXY1234"]


@pytest.mark.parametrize(
    ("files", "text"),
    [
        ({"eu 1.jpg": None, "eu 1.txt": "eu 1.jpg\t20\t40\t100\t20\tWXY1234\n"}, "WXY1234"),
        ({"a/1.jpg": None, "b/gt_1.txt": "\ufeff20,40,120,42,120,60,20,58,WXY 1234"}, "WXY1234"),
        ({"1.jpg": None, "gt_1.txt": "20,40,120,40,120,60,20,60,###\r\n"}, ""),
        ({"images/a.jpg": None, "labels/a.txt": "0 0.35 0.5 .5 2e-1", "classes.txt": "plate"}, ""),
        ({"a.jpg": None, "a.txt": "0 0.1 0.4 0.6 0.4 0.6 0.6 0.1 0.6"}, ""),
        ({"a.jpg": None, "a.txt": "0 .1 .4 .3 .4 .6 .4 .6 .6 .1 .6"}, ""),
        ({"a.jpg": None, "a.txt": TWO_CLASSES, "classes.txt": "car\nLicense Plate\n"}, ""),
        (
            {
                "t/images/a.jpg": None,
                "t/labels/a.txt": TWO_CLASSES,
                "data.yaml": "names: [car, lp]",
            },
            "",
        ),
        ({"a.jpg": None, "a.txt": TWO_CLASSES, "set.yml": "names:\n  1: plate\n  0: dog"}, ""),
        (
            {"a.jpg": None, "l.csv": "image_path,x,y,width,height,plate\na.jpg,20,40,100,20,A1"},
            "A1",
        ),
        ({"a.jpg": None, "l.csv": "file,cx,cy,w,h,text\na.jpg,70,50,100,20,A1"}, "A1"),
        (
            {
                "a.jpg": None,
                "l.csv": "img,x1,y1,x2,y2,x3,y3,x4,y4\na.jpg,20,40,120,42,120,60,20,58",
            },
            "",
        ),
        ({"images/a.jpg": None, "l.csv": ROBOFLOW_CSV}, ""),
        ({"images/a.jpg": None, "annotations/a.xml": voc("licence", "car")}, ""),
        ({"a.jpg": None, "a.xml": voc("ｐｌａｔｅ.", "car")}, ""),
        ({"cam1_0.jpg": None, "cam1_0.xml": voc("QCB420", "car")}, "QCB420"),
        ({"a.jpg": None, "a.xml": voc("plate", "car", VOC_TEXT)}, "MÜ12"),
        ({"images/a.jpg": None, "annotations.xml": cvat(CVAT_BOX + CVAT_CAR)}, "WXY1234"),
        (
            {"a.jpg": None, "t.xml": cvat("<polygon label='plate' points='20,40;120,42;110,60'/>")},
            "",
        ),
        ({"a.jpg": None, "t.xml": cvat(CVAT_TURNED)}, ""),
        ({"val/a.jpg": None, "train/a.jpg": None, "annotations/val.json": coco()}, ""),
        ({"a.jpg": None, "c.json": coco(attributes={"Text": "京A 12345"})}, "京A12345"),
        ({"a.jpg": None, "Label.txt": f"mine/a.jpg\t{PADDLE_BOXES}"}, "WXY1234"),
        ({"a.jpg": None, "r.json": studio(STUDIO_BOX, STUDIO_TEXT)}, "WXY1234"),
    ],
)
def test_frames_in_each_format(folder, files, text):
    ((plate,),) = (frame.plates for frame in load_frames(folder(files)))
    assert (plate.box, plate.text) == (pytest.approx((20, 40, 120, 60)), text)


def test_plates_with_text_are_cut_from_frames(folder, caplog):
    lines = "a.jpg 20 40 100 25 A1\na.jpg 0 0 30 10\na.jpg 500 0 30 10 B2"
    inside, outside = load_crops(folder({"a.jpg": None, "a.txt": lines}))
    assert (inside.text, inside.load().shape) == ("A1", (35, 120))
    assert "1 boxes have no text" in caplog.text
    with pytest.raises(DataError, match="B2 is outside"):
        outside.load()


def test_splits_that_share_names_keep_their_own_labels(folder, caplog):
    files = {f"{split}/images/1.jpg": None for split in ("train", "val", "new")}
    files |= {"train/labels/1.txt": "A1", "val/labels/1.txt": "", "val/labels/2.txt": "B2"}
    texts = {crop.path.parts[-3]: crop.text for crop in load_crops(folder(files))}
    assert texts == {"train": "A1", "val": ""}
    assert "2.txt: no picture" in caplog.text and "1 pictures have no label" in caplog.text


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        ({"a.txt": "\nM& 12"}, "a.txt:2: '&'"),
        ({"a.txt": "WXY\n1234"}, "a.txt:2: a second line"),
        ({"a.txt": "0 0.5 0.5 0.1"}, "a.txt:1: .* known format"),
        ({"a.txt": "0 .5 .5 .1 .1", "b.txt": "A1"}, "b.txt:1: .* YOLO's format"),
        (
            {"a.txt": "0 .5 .5 .1 .1\n1 .5 .5 .9 .9"},
            "a.txt:1: the classes are '0', '1'.*--plate-class",
        ),
        ({"a.txt": "0 20 40 100 20"}, "a.txt:1: .* from 0 to 1"),
        ({"a.txt": "0 .5 .5 .1 .1"}, "boxes but no text"),
        ({"a.txt": "A1", "gt_a.txt": "A2"}, "both .* label it"),
        ({"a.png": None, "a.txt": "A1"}, "could label"),
        (dict.fromkeys(("1.csv", "2.csv"), "image_path,plate_text\na.jpg,A1"), "both .* label it"),
        ({"l.csv": "image_path,plate_text\na.jpg,A1\na.jpg,A2"}, "two different labels"),
        ({"l.csv": 'image_path,plate_text,bbox\na.jpg,A1,"1,2,3,4"'}, "bbox do not make a box"),
        ({"l.csv": "image_path,plate_text,x,y\na.jpg,A1,1,2"}, "x, y do not make a box"),
        ({"l.csv": "image_path,plate_text,x,y,w,h\na.jpg,A1"}, "l.csv:2: 2 fields"),
        ({"l.csv": "image_path,plate_text,x,y,w,h\na.jpg,A1,,,,"}, "l.csv:2: the box is"),
        ({"l.csv": "image_path,plate_text\na.jpg,АB123"}, "CYRILLIC CAPITAL LETTER A"),
        ({"l.csv": "image_path,plate_text\na.jpg,MÃœ12"}, "another encoding"),
        ({"l.txt": "a.jpg\tA1\nc.jpg\tA2"}, "l.txt:2: no image 'c.jpg'"),
        ({"l.txt": "a.jpg 20 40 100 20"}, "l.txt:1: .* not a picture, a tab"),
        ({"a.xml": voc("car", "bus")}, "a.xml: the classes are 'bus', 'car'"),
        ({"a.xml": voc("plate", "plate_two_rows")}, "--plate-class"),
        (
            {"a.xml": voc("plate", "car").replace(">200<", ">400<").replace(">100</h", ">200</h")},
            "for 400 x 200",
        ),
        ({"a.xml": "<annotation>"}, "a.xml: not valid XML"),
        ({"t.xml": "<annotations><track/></annotations>"}, "CVAT for images"),
        ({"t.xml": cvat("<mask label='plate'/>")}, "<mask> is not read"),
        ({"r.json": studio(REGION | {"value": PLACE | {"x": float("nan")}})}, "the box is nan"),
        ({"c.json": coco(image_id=9)}, "no image has the id 9"),
        ({"c.json": coco(bbox=[1, 2])}, r"c.json: not valid COCO.*annotations\[0\]"),
    ],
)
def test_a_bad_label_is_refused_with_its_file_and_line(folder, labels, cause):
    with pytest.raises(DataError, match=cause):
        load_crops(folder({"a.jpg": None, "b.jpg": None} | labels))


@pytest.mark.parametrize(
    "name",
    ["IMG_0012.jpg", "DSC01234.JPG", "0007.png", "crop-2.png", "cam1_0000.jpg", "ch01_2025.jpg"],
)
def test_a_cameras_file_name_is_not_taken_for_a_label(folder, name):
    with pytest.raises(DataError, match="not a plate's text"):
        load_crops(folder({name: None}))


@pytest.mark.parametrize("text", ["1E5", "0123", "MAR2020", "DEC1", "12JAN"])
def test_plates_that_a_spreadsheet_would_change_stay_text(tmp_path, text):
    assert as_cell(text) == f"'{text}"
    assert plate_text(tmp_path, 1, as_cell(text)) == text


@pytest.mark.parametrize("name", ["labels.xlsx", "via.json", "notes.txt", "other.xml", "cut.json"])
@pytest.mark.parametrize("load", [load_crops, open_pictures])
def test_names_are_no_labels_beside_an_annotation_file_that_is_not_understood(folder, name, load):
    text = {"via.json": "{}", "other.xml": "<dataset/>"}.get(name, "{some text")
    with pytest.raises(DataError, match=name):
        load(folder({"WXY1234.jpg": None, name: text}))


def test_corrections_that_were_saved_as_a_spreadsheet_are_not_passed_over(folder):
    root = folder({"a.jpg": None, "labels.csv": "file,text\na.jpg,A1", "labels.xlsx": ""})
    assert load_crops(root)[0].text == "A1"
    os.utime(root / "labels.csv", (time.time() - 600,) * 2)
    for given in (root, root / "labels.csv"):
        with pytest.raises(DataError, match=r"labels\.xlsx is newer than labels\.csv"):
            load_crops(given)


def test_numbered_pictures_are_not_named_for_their_plates(folder):
    numbered = folder({f"lane{i}.jpg": None for i in (1, 2, 4)})
    with pytest.raises(DataError, match="not a plate's text"):
        load_crops(numbered)
    assert [picture.label for picture in open_pictures(numbered)] == [None] * 3


def test_the_plates_class_can_be_given_to_a_command(folder):
    data = folder({"a.jpg": None, "a.txt": TWO_CLASSES})
    assert load_frames(data, ["1"])[0].plates[0].box == (20, 40, 120, 60)
    assert "--plate-class" in run(bench, "accuracy", "--data", data).stderr
    assert "0.0% of 1" in run(bench, "accuracy", "--data", data, "--plate-class", 1).stdout
    assert "the classes are" in run(bench, "accuracy", "--data", data, "--plate-class", 2).stderr


def test_an_annotation_file_can_be_given_by_itself(folder):
    root = folder({"images/a.jpg": None, "annotations/all.json": coco(text="A1")})
    assert load_crops(root / "annotations" / "all.json")[0].text == "A1"


def test_export_and_parity_see_a_folders_labels(folder):
    root = folder(
        {"a.jpg": None, "b.jpg": None, "l.csv": "image_path,plate_text\na.jpg,A1\nb.jpg,"}
    )
    assert [(p.label, p.localised) for p in open_pictures(root)] == [(("A1",), True), ((), True)]
