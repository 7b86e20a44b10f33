import numpy as np
import pytest
import tifffile
from PIL import Image

from slide_sequencer.model import Channel, InputError
from slide_sequencer.readers import read_series, reopen


def planes(path):
    return [section.read() for section in read_series(path).sections]


@pytest.mark.parametrize("planar", ["contig", "separate"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"byteorder": ">"},
        {"bigtiff": True, "rowsperstrip": 7},
        {"compression": "lzw", "predictor": True, "rowsperstrip": 7, "byteorder": ">"},
        {"compression": "packbits"},
        {"tile": (32, 48)},
        {"tile": (32, 16), "compression": "zstd"},
    ],
    ids=str,
)
def test_every_storage_gives_the_same_pixels(save, noise, only, planar, options):
    image = noise(150, 70, 3, dtype=np.uint16) * 199
    stored = image if planar == "contig" else np.moveaxis(image, 2, 0)
    section = only(save("a.tif", stored, photometric="rgb", planarconfig=planar, **options))
    assert (section.rgb, section.dtype) == (True, np.uint16)
    for region in (np.s_[:, :], np.s_[31:140, 15:49], np.s_[149:, 69:], np.s_[5:9, :]):
        assert np.array_equal(section.read(0, region), image[region])


@pytest.mark.parametrize("count", [3, 4, 9])
@pytest.mark.parametrize(
    "options",
    [
        {"metadata": None},
        {},
        {"imagej": True, "metadata": {"axes": "ZYX"}},
        {"imagej": True, "metadata": {"axes": "ZYX"}, "truncate": True},
        {"ome": True, "metadata": {"axes": "ZYX"}, "compression": "zlib"},
    ],
    ids=str,
)
def test_a_few_grey_planes_are_sections_and_not_colours(save, noise, count, options):
    stack = noise(count, 10, 12)
    path = save("a.tif", stack, photometric="minisblack", **options)
    assert np.array_equal(planes(path), stack[..., None])


@pytest.mark.parametrize("count", [2, 3, 4, 40])
@pytest.mark.parametrize("options", [{"ome": True}, {"imagej": True}, {}], ids=str)
def test_channels_stay_channels(save, noise, only, count, options):
    image = noise(count, 10, 12)
    section = only(
        save("a.tif", image, photometric="minisblack", metadata={"axes": "CYX"}, **options)
    )
    assert (len(section.channels), section.rgb) == (count, False)
    assert np.array_equal(section.read(), np.moveaxis(image, 0, 2))


@pytest.mark.parametrize(
    "options",
    [{"photometric": "minisblack", "planarconfig": "contig"}, {"photometric": "rgb"}],
    ids=str,
)
def test_a_fourth_sample_that_holds_signal_is_not_opacity(save, noise, only, options):
    image = noise(10, 12, 4, dtype=np.uint16)
    assert np.array_equal(only(save("a.tif", image, **options)).read(), image)


@pytest.mark.parametrize("count", [3, 4])
def test_stated_axes_outrank_colour_tags(save, noise, count):
    data = noise(count, 10, 12)
    tags = {"photometric": "rgb", "planarconfig": "separate"}  # tifffile's guess for this shape
    stack = save("z.tif", data, metadata={"axes": "ZYX"}, **tags)
    assert np.array_equal(planes(stack), data[..., None])
    (section,) = read_series(save("c.tif", data, metadata={"axes": "CYX"}, **tags)).sections
    assert not section.rgb
    assert np.array_equal(section.read(), np.dstack(data))


@pytest.mark.parametrize("count", [2, 7])
@pytest.mark.parametrize("compression", [None, "zlib"])
@pytest.mark.parametrize("metadata", [{}, {"axes": "YXC"}], ids=str)
def test_an_array_saved_with_its_channels_last(save, noise, only, count, compression, metadata):
    image = noise(140, 60, count)
    section = only(save("a.tif", image, metadata=metadata, compression=compression))
    assert np.array_equal(section.read(0, np.s_[100:, 9:30]), image[100:, 9:30])


def test_an_unknown_colour_space_is_refused(save, noise):
    with pytest.raises(InputError, match="colour space"):
        read_series(save("a.tif", noise(9, 9, 3), photometric="cielab"))


def test_16_bit_opacity_is_not_a_channel(save, noise, only):
    image = noise(10, 12, 4, dtype=np.uint16)
    image[..., 3] = 65535
    assert np.array_equal(only(save("a.tif", image, photometric="rgb")).read(), image[..., :3])


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_min_is_white_is_inverted(save, noise, only, dtype):
    image = noise(10, 12, dtype=dtype)
    assert np.array_equal(
        only(save("a.tif", ~image, photometric="miniswhite")).read()[..., 0], image
    )


def test_a_display_ramp_keeps_the_measured_values(save, noise, only):
    image = noise(10, 12)
    green = np.outer([0, 257, 0], np.arange(256)).astype(np.uint16)
    section = only(save("a.tif", image, colormap=green))
    assert np.array_equal(section.read()[..., 0], image)
    assert section.channels[0].color == "#00ff00"


@pytest.mark.parametrize("axes", ["TZCYX", "CTZYX", "ZCTYX"])
def test_time_is_projected_and_z_is_the_series(save, noise, axes):
    data = noise(2, 5, 3, 10, 12)
    stored = data.transpose(["TZCYX".index(axis) for axis in axes])
    path = save("a.ome.tif", stored, photometric="minisblack", metadata={"axes": axes})
    assert np.array_equal(planes(path), np.moveaxis(data.max(axis=0), 1, -1))


def test_a_time_series_is_one_section_and_colour_keeps_its_darkest_plane(save, noise, only):
    data = noise(5, 10, 12, 3)
    section = only(save("a.tif", data, imagej=True, metadata={"axes": "TYXS"}))
    assert np.array_equal(section.read(), data.min(axis=0))


def test_ome_calibration_and_channels(save, noise):
    metadata = {
        "axes": "ZCYX",
        **{f"PhysicalSize{axis}": 650 for axis in "XY"},
        **{f"PhysicalSize{axis}Unit": "nm" for axis in "XY"},
        "PhysicalSizeZ": 40,
        "Channel": {"Name": ["DAPI", "α-SMA"], "Color": [65535, -16776961]},
    }
    series = read_series(save("a.ome.tif", noise(5, 2, 10, 12), metadata=metadata))
    assert (series.pixel_size, series.spacing) == (pytest.approx(0.65), 40)
    assert series.sections[0].channels == (Channel("DAPI", "#0000ff"), Channel("α-SMA", "#ff0000"))


@pytest.mark.parametrize(
    ("unit", "size"), [("micron", 0.25), ("\\u00B5m", 0.25), ("mm", 250), ("pixel", None)]
)
def test_imagej_calibration_and_channels(save, noise, only, unit, size):
    tables = [np.outer(color, np.arange(256)).astype(np.uint8) for color in ([0, 0, 1], [1, 0, 1])]
    metadata = {"axes": "CYX", "unit": unit, "Labels": ["DAPI", "Cy5"], "LUTs": tables}
    section = only(
        save("a.tif", noise(2, 10, 12), imagej=True, resolution=(4, 4), metadata=metadata)
    )
    assert section.pixel_size == size
    assert section.channels == (Channel("DAPI", "#0000ff"), Channel("Cy5", "#ff00ff"))


@pytest.mark.parametrize("writer", ["pillow", "tifffile"])
@pytest.mark.parametrize(
    "shapes", [[(20, 30)] * 3, [(40, 60), (20, 30), (40, 60), (25, 25, 3)]], ids=["alike", "unlike"]
)
def test_pages_saved_one_by_one_are_frames_in_page_order(tmp_path, noise, writer, shapes):
    images, path = [noise(*shape) for shape in shapes], tmp_path / "pages.tif"
    if writer == "pillow":
        first, *rest = map(Image.fromarray, images)
        first.save(path, save_all=True, append_images=rest)
    else:
        for image in images:
            tifffile.imwrite(path, image, append=True)
    series = read_series(path)
    assert [str(s.part) for s in series.sections] == [f"frame={i}" for i in range(len(images))]
    for section, image in zip(series.sections, images, strict=True):
        assert np.array_equal(section.read(), np.atleast_3d(image))
    assert reopen((s.path, s.part) for s in series.sections).sections == series.sections


def test_each_scene_is_a_section_and_the_label_is_not(tmp_path, noise):
    images = {
        "label": noise(90, 90),
        "left": noise(3, 20, 30),
        "right": noise(1, 25, 25),
        "macro image": noise(9, 9),
    }
    with tifffile.TiffWriter(path := tmp_path / "a.ome.tif") as file:
        for size, (name, image) in enumerate(images.items(), 1):
            metadata = {"Name": name, "axes": "ZYX"[-image.ndim :], "PhysicalSizeX": size}
            file.write(image, photometric="minisblack", metadata=metadata)
    left, right = read_series(path).sections
    assert (left.name, str(left.part), left.pixel_size) == ("a.ome.tif [left]", "scene=0", 2)
    assert (str(right.part), right.pixel_size) == ("scene=1", 3)
    assert np.array_equal(left.read()[..., 0], images["left"].max(axis=0))
    assert reopen([(path, "scene=1")]).sections == (right,)
    assert "2 images" in reopen([(path, "")]).sections[0].problem


@pytest.mark.parametrize("description", ["Aperio Image Library\n512x256 |MPP = 0,25", None])
def test_a_slide_with_label_macro_and_pyramid_is_one_section(tmp_path, only, description):
    tissue, other = np.full((256, 512, 3), 200, np.uint8), np.zeros((70, 90, 3), np.uint8)
    with tifffile.TiffWriter(path := tmp_path / "slide.svs") as file:
        common = {"metadata": None, "description": description}
        file.write(tissue, tile=(64, 64), **common)
        file.write(other[:32, :64], **common)
        file.write(tissue[::4, ::4], tile=(64, 64), **common)
        file.write(other, **common), file.write(other[:40], **common)
    section = only(path)
    assert (section.shape, section.pixel_size) == ((256, 512), description and 0.25)
    assert {section.read(level).min() for level in range(7)} == {200}


@pytest.mark.parametrize("steps", [(1, 4, 16, 32), (1, 2, 8, 32)])
@pytest.mark.parametrize("options", [{"metadata": None}, {}], ids=["plain", "shaped"])
@pytest.mark.parametrize("flagged", [True, False])
def test_levels_at_uneven_steps_belong_to_their_slide(tmp_path, only, steps, options, flagged):
    with tifffile.TiffWriter(path := tmp_path / "slide.tif") as file:
        for step in steps:
            level = np.full((1500 // step, 2100 // step), step, np.uint8)
            file.write(level, tile=(64, 64), subfiletype=int(flagged and step > 1), **options)
    section = only(path)
    assert tuple(section.read(step.bit_length() - 1).max() for step in steps) == steps


def test_a_small_scene_is_told_from_an_unnamed_label_by_its_scale(tmp_path, noise):
    with tifffile.TiffWriter(path := tmp_path / "a.ome.tif") as file:
        file.write(noise(200, 200), tile=(64, 64), metadata={"PhysicalSizeX": 2})
        file.write(noise(30, 30))
        file.write(noise(40, 40), metadata={"PhysicalSizeX": 2})
    assert [section.shape for section in read_series(path).sections] == [(200, 200), (40, 40)]


def test_the_files_of_an_ome_set_are_not_repeated(tmp_path, save, noise):
    stack = noise(3, 10, 12)
    data = "".join(
        f'<TiffData FirstZ="{z}"><UUID FileName="z{z}.ome.tif">u{z}</UUID></TiffData>'
        for z in range(3)
    )
    for z, plane in enumerate(stack):
        xml = (
            f'<?xml version="1.0"?>'
            f'<OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06" UUID="u{z}">'
            '<Image><Pixels DimensionOrder="XYZCT" Type="uint8" PhysicalSizeX="2" '
            f'SizeX="12" SizeY="10" SizeZ="3" SizeC="1" SizeT="1">{data}</Pixels></Image></OME>'
        )
        save(f"z{z}.ome.tif", plane, description=xml, metadata=None)
    assert np.array_equal(planes(tmp_path), stack[..., None])
    assert read_series(tmp_path).pixel_size == 2


def test_tiles_that_a_scanner_left_out_are_white(tmp_path, only):
    tiles = iter([np.zeros((16, 16, 3), np.uint8), None])
    tifffile.imwrite(tmp_path / "a.tif", tiles, shape=(16, 32, 3), dtype="u1", tile=(16, 16))
    assert only(tmp_path / "a.tif").read()[0, [0, 16], 0].tolist() == [0, 255]


@pytest.mark.parametrize(
    "options", [{}, {"ome": True}, {"imagej": True}, {"compression": "zlib"}], ids=str
)
def test_a_stack_that_was_cut_short_does_not_pass_for_a_shorter_one(save, noise, options):
    path = save("a.tif", noise(10, 50, 50), metadata={"axes": "ZYX"}, **options)
    path.write_bytes(path.read_bytes()[:15_000])
    with pytest.raises(InputError, match=r"a\.tif.*incomplete"):
        read_series(path)


@pytest.mark.parametrize(
    ("side", "cause"), [(2_000_000, "claims 2,000,000 × 2,000,000 pixels"), (9000, "incomplete")]
)
def test_a_header_that_claims_too_much_is_refused_by_name(save, side, cause):
    path = save("huge.tif", tile=(16, 16), metadata=None)
    with tifffile.TiffFile(path, mode="r+") as file:
        for tag in ("ImageWidth", "ImageLength"):
            file.pages.first.tags[tag].overwrite(side)
    with pytest.raises(InputError, match=rf"huge\.tif: .*{cause}"):
        read_series(path)


def philips(kind, millimetres):
    return (
        f'<DataObject ObjectType="DPScannedImage"><Attribute Name="PIM_DP_IMAGE_TYPE">{kind}'
        f'</Attribute><Attribute Name="DICOM_PIXEL_SPACING">"{millimetres}" "{millimetres}"'
        "</Attribute></DataObject>"
    )


PHILIPS = f"<DataObject>{philips('MACROIMAGE', 0.03)}{philips('WSI', 0.00025)}</DataObject>"
FEI = "[Scan]\r\nPixelWidth=2.5e-007\r\nPixelHeight=2.5e-007\r\n"
ZEISS = "AP_PIXEL_SIZE\r\nPixel Size = 3.906 nm\r\nAP_WIDTH\r\nWidth = 4.0 µm\r\n"


@pytest.mark.parametrize(
    "options",
    [
        {"software": "Philips DP v1.0", "description": PHILIPS, "tile": (16, 16)},
        {"extratags": [(34682, "s", 0, FEI)]},
        {"extratags": [(34118, "s", 0, ZEISS.encode("cp1252"))]},
    ],
)
def test_pixel_sizes_that_vendors_state(save, only, options):
    path = save("a.tif", metadata=None, resolution=(72, 72), **options)
    assert only(path).pixel_size == pytest.approx(0.25)


def test_a_file_that_only_carries_the_xml_of_a_set_gives_its_own_pages(save, noise):
    data = "".join(
        f'<TiffData FirstZ="{z}"><UUID FileName="{z}.tif">u{z}</UUID></TiffData>' for z in range(2)
    )
    xml = (
        '<?xml version="1.0"?><OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06">'
        '<Image><Pixels DimensionOrder="XYZCT" Type="uint8" PhysicalSizeX="2" SizeX="12" '
        f'SizeY="10" SizeZ="2" SizeC="1" SizeT="1">{data}</Pixels></Image></OME>'
    )
    path = save("cropped.tif", stack := noise(5, 7, 8), description=xml, metadata=None)
    assert np.array_equal(planes(path), stack[..., None])
    assert read_series(path).pixel_size == 2
