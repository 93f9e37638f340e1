import shutil
from pathlib import Path
from random import Random

import matplotlib
import numpy as np
import pytest

from lpr.train.data.synthetic.backdrops import Backdrops
from lpr.train.data.synthetic.camera import frame
from lpr.train.data.synthetic.generator import Generator
from lpr.train.data.synthetic.lettering import Lettering
from lpr.train.data.synthetic.occlusion import clutter, hide
from lpr.train.data.synthetic.sample import Sample, upright


def test_the_generator_is_seeded_and_varied(lettering):
    generator = Generator(lettering, Backdrops())
    first, again = ([generator.plate(Random(i)) for i in range(300)] for _ in range(2))
    assert all(np.array_equal(a.image, b.image) for a, b in zip(first, again, strict=True))
    assert {len(sample.rows) for sample in first} == {1, 2}
    assert len(set("".join(sample.text for sample in first))) == 36


@pytest.mark.parametrize("seed", range(8))
def test_rows_follow_the_ink_through_the_camera(seed):
    plate = np.zeros((60, 200), "uint8")
    plate[16:44, 40:160] = 255
    rng = Random(seed)
    sample = frame(Sample(plate, upright(40, 16, 160, 44), "A"), rng, rng.uniform(9, 30), None)
    ys, xs = np.nonzero(sample.image > 127)
    size = sample.image.shape[::-1]
    assert sample.rows[0].min(axis=0).clip(0) == pytest.approx((xs.min(), ys.min()), abs=1.6)
    assert np.minimum(sample.rows[0].max(axis=0), size) == pytest.approx(
        (xs.max() + 1, ys.max() + 1), abs=1.6
    )


def test_only_fonts_of_block_capitals_are_used(tmp_path, caplog):
    fonts = Path(matplotlib.get_data_path(), "fonts", "ttf")
    for name in ("DejaVuSans-Bold.ttf", "cmsy10.ttf", "cmex10.ttf", "STIXSizOneSymBol.ttf"):
        shutil.copy(fonts / name, tmp_path)
    (tmp_path / "broken.ttf").write_text("not a font")
    with caplog.at_level("INFO", "lpr"):
        lettering = Lettering([tmp_path])
    assert "1 usable fonts" in caplog.text and "broken.ttf" in caplog.text
    (lower,), (upper,) = (lettering.set_lines([word], Random(0)) for word in ("bee", "BEE"))
    assert lower[:8].sum() < upper[:8].sum()


def test_numbers_in_no_format_have_every_length_and_can_be_drawn(lettering):
    generator = Generator(lettering, Backdrops(), formats=())
    texts = [generator.clean_plate(Random(i), 0.3).text for i in range(800)]
    assert {len(text) for text in texts} == set(range(1, 15))
    assert any(text.isdigit() and len(text) > 9 for text in texts)


@pytest.mark.parametrize("seed", range(30))
def test_hiding_changes_the_text_itself_and_says_so(seed):
    plate = np.zeros((60, 200), "uint8")
    plate[16:44, 40:160:2] = 255
    sample = Sample(plate, upright(40, 16, 160, 44), "ABC123")
    hidden = hide(sample, Backdrops(), Random(seed))
    assert not hidden.whole and clutter(sample, Backdrops(), Random(seed)).whole
    cut = hidden.image.shape != plate.shape
    assert cut or (hidden.image != plate)[16:44, 40:160].mean() > 0.04
