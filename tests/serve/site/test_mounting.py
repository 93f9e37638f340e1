import cv2
import pytest
from support import STREET

from lpr.serve.site.mounting import mounting


@pytest.mark.parametrize(("scale", "turn"), [(1, 0), (2, 0), (1, 15), (1, -25)])
def test_size_and_tilt_are_those_of_the_picture(reader, scale, turn):
    street = cv2.imread(str(STREET))
    level = mounting([plate for plate in reader.read(street) if plate.text == "WXY1234"])
    change = cv2.getRotationMatrix2D((185, 255), turn, scale)
    plates = reader.read(cv2.warpAffine(street, change, (720, 360)))
    found = mounting([plate for plate in plates if plate.text == "WXY1234"])
    assert found["letter_height"] == pytest.approx(scale * level["letter_height"], rel=0.2)
    assert found["tilt"] == pytest.approx(abs(turn), abs=5)
    assert mounting([]) is None
