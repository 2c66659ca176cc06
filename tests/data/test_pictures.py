import struct
import zlib

import numpy as np
import pytest
from PIL import Image, ImageOps

import reid_core
from helpers import write_pictures
from reid_core import InputError
from reid_core.data import pictures
from reid_core.data.dataset import Sample
from reid_core.data.pictures import Picture

COLOURS = np.array(
    [[[255, 0, 0], [0, 255, 0], [0, 0, 255]], [[0, 0, 0], [90] * 3, [255] * 3]], np.uint8
)


def shown(path, box=None):
    return np.asarray(Picture(Sample(str(path), box=box)).crop())


@pytest.mark.parametrize(
    ("mode", "suffix"), [("RGB", "bmp"), ("RGBA", "png"), ("CMYK", "tiff"), ("P", "gif")]
)
def test_colour_modes_give_the_same_picture(tmp_path, mode, suffix):
    image = Image.fromarray(COLOURS)
    (image.quantize() if mode == "P" else image.convert(mode)).save(tmp_path / f"a.{suffix}")
    np.testing.assert_array_equal(shown(tmp_path / f"a.{suffix}"), COLOURS)


def test_sixteen_bit_grey_is_scaled_not_clipped(tmp_path):
    Image.fromarray(np.array([[0, 257 * 100, 65535]], np.uint16)).save(tmp_path / "a.png")
    assert shown(tmp_path / "a.png").tolist() == [[[0] * 3, [100] * 3, [255] * 3]]


def test_transparency_shows_grey_not_the_hidden_pixels(tmp_path):
    Image.new("RGBA", (1, 1), (255, 0, 0, 0)).save(tmp_path / "a.png")
    assert shown(tmp_path / "a.png").tolist() == [[[128] * 3]]


def test_exif_rotation_is_applied(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(COLOURS)).save(tmp_path / "a.png", exif=exif)
    np.testing.assert_array_equal(shown(tmp_path / "a.png"), COLOURS)


@pytest.mark.parametrize("suffix", ["png", "tiff", "webp", "jpg", "avif"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_orientation_is_as_pillow_shows_it(tmp_path, suffix, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(COLOURS).resize((12, 8)).save(path := tmp_path / f"a.{suffix}", exif=exif)
    with path.open("rb") as file:
        np.testing.assert_array_equal(shown(path), ImageOps.exif_transpose(Image.open(file)))


def test_a_mistyped_tag_does_not_hide_the_orientation(tmp_path):
    orientation, resolution_as_text = (274, 3, 1, b"\6"), (282, 2, 3, b"72")
    tags = b"".join(struct.pack("<HHI4s", *tag) for tag in (orientation, resolution_as_text))
    exif = b"Exif\0\0II*\0" + struct.pack("<IH", 8, 2) + tags + bytes(4)
    Image.fromarray(np.rot90(COLOURS)).save(tmp_path / "a.png", exif=exif)
    np.testing.assert_array_equal(shown(tmp_path / "a.png"), COLOURS)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("suffix", ["jpg", "png", "webp"])
@pytest.mark.parametrize("tag", [271, 274, 282, 296])
def test_no_type_or_length_of_a_tag_costs_the_picture(tmp_path, suffix, tag):
    Image.fromarray(COLOURS).save(path := tmp_path / f"a.{suffix}")
    expected = shown(path)
    for kind, count in np.ndindex(14, 3):
        exif = b"Exif\0\0II*\0" + struct.pack("<IHHHIII", 8, 1, tag, kind, count, 9999, 0)
        Image.fromarray(COLOURS).save(path, exif=exif)
        np.testing.assert_array_equal(shown(path), expected)


@pytest.mark.parametrize("exif", [b"Exif\0\0garbage!", b"Exif\0\0II*\0"])
def test_unreadable_exif_is_ignored(tmp_path, exif):
    Image.fromarray(COLOURS).save(tmp_path / "a.png", exif=exif)
    np.testing.assert_array_equal(shown(tmp_path / "a.png"), COLOURS)


def test_a_cut_off_avif_is_named_and_heic_gets_a_remedy(tmp_path):
    (cut,) = write_pictures(tmp_path, ["cut.avif"])
    cut.write_bytes(cut.read_bytes()[:-40])
    (tmp_path / "phone.heic").write_bytes(b"\0\0\0\x18ftypheic\0\0\0\0mif1heic")
    with pytest.raises(InputError, match=r"(?s)cut\.avif.*phone\.heic: .*Convert it to JPEG"):
        reid_core.extract(tmp_path, "whosv2")


def test_a_box_is_clipped_to_the_frame(tmp_path):
    Image.fromarray(COLOURS).save(tmp_path / "a.png")
    np.testing.assert_array_equal(shown(tmp_path / "a.png", (1, -5, 10, 6)), COLOURS[:1, 1:])
    with pytest.raises(InputError, match="covers no pixel"):
        shown(tmp_path / "a.png", (9, 0, 2, 2))


def test_shrinking_is_antialiased():
    checks = (np.indices((96, 96, 3))[:2].sum(axis=0) % 2 * 255).astype(np.uint8)
    small = Picture(Sample("checks", pixels=lambda: checks), [(32, 32)]).resized((32, 32))
    assert np.abs(small - 127.5).max() < 5


# CRC-32 of what Pillow 12.3 gave, at 128×64 and 128×48, for noise of each height and width.
PILLOW_12 = {
    (160, 60): [3813066942, 3315927649],
    (128, 64): [1513371412, 2107588750],
    (128, 48): [2279566239, 363933728],
    (129, 63): [4124673614, 331594983],
    (5, 3): [1699034029, 1934326735],
    (1, 1): [997404047, 4116488976],
    (300, 50): [1520672481, 3397938127],
    (40, 400): [27190359, 1680389798],
    (513, 257): [2280280975, 3022243684],
    (1031, 130): [3638905719, 3782928140],
    (1283, 641): [457631668, 3216773766],
    (450, 3): [2127131593, 1250188879],
    (1700, 9): [2084272231, 2217045062],
}


@pytest.mark.parametrize(("shape", "checksums"), PILLOW_12.items(), ids=str)
def test_resizing_gives_the_bytes_that_stored_embeddings_came_from(shape, checksums):
    count = shape[0] * shape[1]
    noise = np.random.PCG64(count).random_raw(3 * count).astype(np.uint8).reshape(*shape, 3)
    sizes = (128, 64), (128, 48)
    picture = Picture(Sample("noise", pixels=lambda: noise), sizes)
    assert [zlib.crc32(picture.resized(size).tobytes()) for size in sizes] == checksums


def test_too_many_pixels_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(pictures, "MAX_PIXELS", 100)
    with pytest.raises(InputError, match="over the limit of 100 pixels"):
        shown(write_pictures(tmp_path, ["a.png"])[0])


def test_every_unreadable_file_is_named(tmp_path):
    _, cut, empty, text = write_pictures(tmp_path, ["good.jpg", "cut.jpg", "empty.png", "text.png"])
    cut.write_bytes(cut.read_bytes()[:-40])
    empty.write_bytes(b"")
    text.write_text("hello")
    with pytest.raises(
        InputError, match=r"(?s)cut\.jpg.*empty\.png: the file is empty.*text\.png"
    ) as error:
        reid_core.extract(tmp_path, "whosv2")
    assert "good.jpg" not in str(error.value)


@pytest.fixture
def awkward(tmp_path):
    """Four people, whose pictures are tiny, black, or oddly named."""
    for person in ("Zoë Ø", "李雷", "NA", "a b"):
        write_pictures(tmp_path / person, ["ONE.JPG", "two 2.webp", "три.TIFF"])
        Image.new("RGB", (3, 5), "red").save(tmp_path / person / "tiny.png")
        Image.new("L", (64, 128)).save(tmp_path / person / "black.png")
    return tmp_path


def test_awkward_pictures_give_finite_features(awkward):
    arrays = reid_core.extract(awkward, "gog(space=all)+lomo+whosv2")
    assert len(arrays["features"]) == 20
    assert np.isfinite(arrays["features"]).all()


def test_unreadable_files_stop_the_run_before_any_work_or_are_counted(awkward, reid, cache_dir):
    (awkward / "NA" / "empty.jpg").touch()
    (awkward / "a b" / "cut.jpg").write_bytes((awkward / "NA" / "ONE.JPG").read_bytes()[:-40])
    stopped = reid("eval", awkward, "-f", "whosv2")
    assert stopped.status == 2
    assert all(word in stopped.err for word in ("empty.jpg", "cut.jpg", "--skip-unreadable"))
    assert not cache_dir.exists()
    assert (
        reid("eval", awkward, "-f", "whosv2", "--skip-unreadable", "--json").json["unreadable"] == 2
    )


@pytest.mark.parametrize("sizes", [[(2, 3)], [(2, 3), (4, 6)], [(3, 2)]])
def test_a_view_of_bgr_is_resized_as_its_file_would_be(tmp_path, sizes):
    Image.fromarray(COLOURS).save(tmp_path / "a.png")
    bgr = COLOURS[..., ::-1].copy()
    ours = Picture(Sample("a", pixels=lambda: bgr[..., ::-1]), sizes)
    for size in sizes:
        expected = Picture(Sample(str(tmp_path / "a.png")), sizes).resized(size)
        np.testing.assert_array_equal(ours.resized(size), expected)
