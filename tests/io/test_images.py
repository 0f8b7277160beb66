import numpy as np
import pytest
from PIL import Image

from seqwise import InputError
from seqwise.io.image import read_image

# White at the top left, and three greys.
UPRIGHT = np.kron([[255, 0], [80, 160]], np.ones((32, 32))).astype(np.uint8)


def rotated(path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(UPRIGHT)).convert("RGB").save(path, "JPEG", exif=exif)


def transparent(path):
    alpha = (UPRIGHT < 255).astype(np.uint8)
    Image.fromarray(np.stack([UPRIGHT * alpha] * 3 + [255 * alpha], -1)).save(path, "WEBP", lossless=True)


@pytest.mark.parametrize(
    "save",
    [
        lambda path: Image.fromarray(UPRIGHT).save(path, "PNG"),
        lambda path: Image.fromarray(UPRIGHT.astype(np.uint16) * 257).save(path, "PNG"),
        lambda path: Image.fromarray(UPRIGHT).convert("CMYK").save(path, "JPEG"),
        rotated,
        transparent,
    ],
)
def test_a_picture_as_people_save_it(save, tmp_path):
    save(tmp_path / "a.jpg")
    assert np.abs(read_image(tmp_path / "a.jpg", 64) - UPRIGHT[..., None].astype(int)).mean() < 2


def test_faults_are_named(write, tmp_path):
    Image.fromarray(np.random.default_rng(0).integers(0, 255, (64, 64), np.uint8)).save(tmp_path / "a.png")
    Image.new("1", (13_000, 13_000)).save(tmp_path / "huge.png")
    for path, message in (
        (write((tmp_path / "a.png").read_bytes()[:2000], "cut.png"), "cut.png: this picture cannot be read"),
        (write("text", "b.jpg"), "not a JPEG"),
        (tmp_path / "huge.png", "pixels"),
    ):
        with pytest.raises(InputError, match=message):
            read_image(path, 8)


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.webp", "a.bmp", "a.gif", "a.tif"])
def test_a_cut_picture_is_refused(name, tmp_path):
    Image.fromarray(np.random.default_rng(0).integers(0, 255, (64, 64, 3), np.uint8)).save(path := tmp_path / name)
    content = path.read_bytes()
    path.write_bytes(content[: len(content) * 9 // 10])
    with pytest.raises(InputError, match=f"{name}: this picture cannot be read"):
        read_image(path, 8)


@pytest.mark.parametrize("pixels", [UPRIGHT / 255, UPRIGHT.astype(np.uint16) * 257, UPRIGHT.tolist()])
def test_arrays_of_any_depth(pixels):
    assert np.array_equal(read_image(pixels, 64)[..., 0], UPRIGHT)
