import json

import pytest
from support import edit_manifest

from lpr import ModelError, PlateReader
from lpr.runtime.bundle import MANIFEST, Bundle


def test_a_changed_or_missing_file_is_refused(bundle_copy):
    path = Bundle(bundle_copy).path("rows", "fp16")
    path.write_bytes(path.read_bytes() + b"\0")
    with pytest.raises(ModelError, match=f"{path.name}: changed since the export"):
        PlateReader(bundle_copy)
    path.unlink()
    with pytest.raises(ModelError, match=f"{path.name}: No such file"):
        PlateReader(bundle_copy)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda m: m.update(format_version=99, networks=7), "format 99 is newer"),
        (lambda m: m.pop("alphabet"), "damaged manifest"),
        (lambda m: m["networks"].pop("plates"), "no plates network"),
        (lambda m: m["crop_filter"].update(margin_x="wide"), "crop_filter.margin_x"),
        (lambda m: m.update(row_threshold=70), "row_threshold must be from 0 to 1"),
        (lambda m: m["networks"]["rows"].update(decoder="yolo"), "no 'yolo' decoder"),
        (lambda m: m["networks"]["rows"]["files"]["fp32"].update(name="../x"), "not a plain file"),
    ],
)
def test_a_wrong_manifest_is_refused(bundle_copy, change, cause):
    edit_manifest(bundle_copy, change)
    with pytest.raises(ModelError, match=cause):
        PlateReader(bundle_copy)


def test_a_manifest_is_written_as_it_was_read():
    bundle = Bundle()
    stored = json.loads((bundle.folder / MANIFEST).read_bytes())
    assert json.loads(bundle.manifest.to_json()) == {"region": {"name": "my"}} | stored
