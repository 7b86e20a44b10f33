"""Each format is read back by a library that shares no code with the one that wrote it."""

import json
import re
from dataclasses import replace

import numpy as np
import ome_types
import pytest
import pyvips
import SimpleITK
import tensorstore
import tifffile
import yaozarrs
from natsort import natsorted
from PIL import Image, ImageCms, ImageSequence

from slide_sequencer import export
from slide_sequencer.exports import FORMATS, Export, streaming
from slide_sequencer.exports.formats import ome_tiff, quicknii
from slide_sequencer.model import HandPose, InputError, Pose, Result, Settings
from slide_sequencer.model.looks import Look
from slide_sequencer.readers import crop, read_series
from slide_sequencer.sample import sample_sections

KINDS = {
    "grey, 3 sections": ((3, 30, 41, 1), np.uint8, False),
    "grey, 4 sections": ((4, 30, 41, 1), np.uint16, False),
    "one section": ((1, 30, 41, 1), np.float32, False),
    "RGB": ((5, 30, 41, 3), np.uint8, True),
    "16-bit RGB": ((3, 30, 41, 3), np.uint16, True),
    "3 channels": ((4, 30, 41, 3), np.uint16, False),
    "4 channels": ((3, 30, 41, 4), np.uint16, False),
}


def reversed_series(shape, dtype, rgb=False, calibrated=True):
    """Return a result whose order is not that of the input, and the stack to expect."""
    data = np.random.default_rng(0).integers(0, 255 if dtype == np.uint8 else 60000, shape)
    data = data.astype(dtype)
    result = Result.as_read(read_series(data, channel_axis=-1, rgb=rgb, name="<b>&é"))
    arrangement = replace(result.arrangement, order=result.arrangement.order[::-1])
    settings = Settings(pixel_size=0.5, thickness=4, interval=5) if calibrated else Settings()
    return Result(result.series, arrangement, settings), data[::-1]


@pytest.fixture(params=KINDS)
def case(request):
    return reversed_series(*KINDS[request.param])


def read_ome_tiff(path, level=0):
    pixels = ome_types.from_tiff(path, validate=False).images[0].pixels
    assert pixels.dimension_order.value == "XYCZT"
    pages = [
        np.atleast_3d(pyvips.Image.tiffload(str(path), page=page, subifd=level - 1).numpy())
        for page in range(pixels.size_z * len(pixels.channels))
    ]
    step = len(pixels.channels)
    data = np.stack([np.dstack(pages[z : z + step]) for z in range(0, len(pages), step)])
    return data, (pixels.physical_size_z, pixels.physical_size_y, pixels.physical_size_x)


def read_imagej(path):
    with Image.open(path) as image:
        facts = dict(line.split("=") for line in image.tag_v2[270].split())
        resolution = image.tag_v2[283], image.tag_v2[282]
        pages = [np.atleast_3d(page) for page in ImageSequence.Iterator(image)]
    step = int(facts.get("channels", 1))
    assert int(facts.get("slices", 1)) * step == len(pages)
    data = np.stack([np.dstack(pages[z : z + step]) for z in range(0, len(pages), step)])
    spacing = float(facts["spacing"]) if facts.get("zunit", facts.get("unit")) == "um" else None
    return data, (spacing, *(1 / r if facts.get("unit") == "um" else None for r in resolution))


def read_ome_zarr(path, level=0):
    ome = json.loads((path / "zarr.json").read_text())["attributes"]["ome"]
    assert yaozarrs.validate_ome_object(ome).version == "0.5"
    [multiscale] = ome["multiscales"]
    dataset = multiscale["datasets"][level]
    store = {"driver": "file", "path": str(path / dataset["path"])}
    array = tensorstore.open({"driver": "zarr3", "kvstore": store}).result()
    assert list(array.domain.labels) == [axis["name"] for axis in multiscale["axes"]]
    data = array.read().result()
    scales = zip(multiscale["axes"], dataset["coordinateTransformations"][0]["scale"], strict=True)
    sizes = [scale if axis.get("unit") == "micrometer" else None for axis, scale in scales]
    return np.moveaxis(data, 0, -1) if data.ndim == 4 else data[..., None], tuple(sizes[-3:])


def read_nifti(path):
    image = SimpleITK.ReadImage(str(path))
    assert image.GetDirection() == (1, 0, 0, 0, 1, 0, 0, 0, 1)
    data = SimpleITK.GetArrayFromImage(image).reshape(*image.GetSize()[::-1], -1)
    known = image.GetMetaData("xyzt_units") != "0"
    return data, tuple(1000 * size if known else None for size in image.GetSpacing()[::-1])


VOLUMES = pytest.mark.parametrize(
    ("name", "format", "read"),
    [
        ("x.ome.tif", None, read_ome_tiff),
        ("x.tif", "imagej", read_imagej),
        ("x.ome.zarr", None, read_ome_zarr),
        ("x.nii", None, read_nifti),
        ("x.nii.gz", None, read_nifti),
    ],
)


@VOLUMES
def test_a_volume_has_the_pixels_order_and_calibration(case, tmp_path, name, format, read):
    result, expected = case
    export(result, tmp_path / name, format=format)
    data, sizes = read(tmp_path / name)
    np.testing.assert_array_equal(data, expected, strict=True)
    assert sizes == pytest.approx((20, 0.5, 0.5))


@VOLUMES
def test_an_unknown_size_stays_unknown(tmp_path, name, format, read):
    result, _ = reversed_series((2, 20, 20, 1), np.uint8, calibrated=False)
    export(result, tmp_path / name, format=format)
    assert read(tmp_path / name)[1] == (None, None, None)


@VOLUMES
@pytest.mark.parametrize("channels", [1, 2])
def test_large_planes_pass_in_bands(tmp_path, monkeypatch, name, format, read, channels):
    monkeypatch.setattr(streaming, "BAND_BYTES", 300_000)
    monkeypatch.setattr(streaming, "SPOOL_BYTES", 10_000)
    result, expected = reversed_series((2, 1100, 530, channels), np.uint16)
    export(result, tmp_path / name, format=format)
    np.testing.assert_array_equal(read(tmp_path / name)[0], expected)


@pytest.mark.parametrize(
    ("name", "format"), [("x.tif", None), ("x.tif", "imagej"), ("x.zarr", None)]
)
def test_the_product_opens_its_own_stacks_in_order(tmp_path, name, format):
    result, expected = reversed_series((3, 30, 41, 3), np.uint8, rgb=True)
    series = read_series(export(result, tmp_path / name, format=format).paths[0])
    np.testing.assert_array_equal([section.read() for section in series.sections], expected)
    assert (series.pixel_size, series.spacing, series.sections[0].rgb) == (0.5, 20, True)


@pytest.mark.parametrize(
    ("name", "read", "level"), [("x.ome.tif", read_ome_tiff, 1), ("x.zarr", read_ome_zarr, 2)]
)
def test_pyramid_levels_are_means(tmp_path, monkeypatch, name, read, level):
    monkeypatch.setattr(ome_tiff, "BIGTIFF_BYTES", 10**6)
    result, expected = reversed_series((2, 1100, 528, 2), np.uint16)
    export(result, tmp_path / name)
    means = expected.reshape(2, 275, 4, 132, 4, 2).mean(axis=(2, 4))
    np.testing.assert_allclose(read(tmp_path / name, level)[0], means, atol=1.01)
    assert name == "x.zarr" or (tmp_path / name).read_bytes()[2] == 43  # BigTIFF


@VOLUMES
@pytest.mark.parametrize("sides", [(0.5, 0.25), (0.2, 0.3)])
def test_pixels_that_are_not_square_keep_the_specimen_s_size(tmp_path, name, format, read, sides):
    sizes = {"axes": "ZYX", "PhysicalSizeY": sides[0], "PhysicalSizeX": sides[1]}
    data = np.random.default_rng(0).integers(0, 255, (5, 10, 12), np.uint8)
    tifffile.imwrite(tmp_path / "in.ome.tif", data, metadata=sizes)
    export(Result.as_read(read_series(tmp_path / "in.ome.tif")), tmp_path / name, format=format)
    stack, (_, *pixel) = read(tmp_path / name)
    assert np.multiply(stack.shape[1:3], pixel) == pytest.approx(np.multiply((10, 12), sides))


def label_series(dtype, side=1100):
    """Return turned sections of touching patches, and their values."""
    values = np.array([3, 40, 100, np.iinfo(dtype).max // 3], dtype)
    patches = np.random.default_rng(0).choice(values, (2, side // 25, 3))
    result = Result.as_read(read_series(patches.repeat(25, 1).repeat(25, 2)))
    arrangement = replace(result.arrangement, orientation=Pose(12))
    return replace(result, arrangement=arrangement), {0, *values.tolist()}


@VOLUMES
@pytest.mark.parametrize("downsample", [1, 3, 4])
def test_label_images_get_no_new_values(tmp_path, name, format, read, downsample):
    result, values = label_series(np.uint16)
    export(result, tmp_path / name, format=format, downsample=downsample)
    levels = [[], [1]] if downsample == 1 and "ome" in name else [[]]
    for level in levels:
        data = read(tmp_path / name, *level)[0]
        assert set(np.unique(data).tolist()) == values
        assert not data[:, 0, 0].any()


def test_labels_of_64_bits_stay_exact(tmp_path):
    result, values = label_series(np.uint64)
    export(result, tmp_path / "x.zarr", downsample=2)
    assert set(np.unique(read_ome_zarr(tmp_path / "x.zarr", 1)[0]).tolist()) == values


def test_a_label_channel_keeps_its_values_beside_intensities(tmp_path):
    mask = np.random.default_rng(0).choice([0, 200], (2, 110, 6)).repeat(20, 1).repeat(20, 2)
    noise = np.random.default_rng(0).integers(0, 100, mask.shape) * 2
    result = Result.as_read(read_series(np.stack([noise, mask], -1).astype("u1"), channel_axis=-1))
    result = replace(result, arrangement=replace(result.arrangement, orientation=Pose(3)))
    result = replace(result, settings=Settings(looks={"channel 2 #1": Look("Mask")}))
    export(result, tmp_path / "x.ome.tif", downsample=2)
    for level in (0, 1):
        data = read_ome_tiff(tmp_path / "x.ome.tif", level)[0]
        assert np.unique(data[..., 1]).tolist() == [0, 200]
        assert (data[..., 0] % 2).any()


@pytest.mark.parametrize("rgb", [False, True])
def test_jpeg_is_small_and_close(tmp_path, rgb):
    data = np.stack(sample_sections(2, size=300))[..., slice(None if rgb else 1)]
    result = Result.as_read(read_series(data, channel_axis=-1, rgb=rgb))
    lossless = export(result, tmp_path / "a.ome.tif").paths[0]
    out, _, record = export(result, tmp_path / "b.ome.tif", compression="jpeg").paths
    assert out.stat().st_size < lossless.stat().st_size / 2
    assert np.abs(read_ome_tiff(out)[0] - data.astype(int)).mean() < 3
    assert "JPEG" in record.read_text("utf-8")


def test_jpeg_is_refused_where_it_does_not_suit(plain, tmp_path):
    for result, name, message in [
        (plain, "x.zarr", "is for ome-tiff and sections"),
        (reversed_series((2, 20, 20, 1), np.uint16)[0], "x.tif", "only 8-bit"),
        (label_series(np.uint8, 100)[0], "x.tif", "label images"),
    ]:
        with pytest.raises(InputError, match=message):
            Export(result, tmp_path / name, compression="jpeg")


def test_imagej_labels_its_slices_and_keeps_a_lone_spacing(plain, tmp_path):
    export(replace(plain, settings=Settings(thickness=7)), tmp_path / "x.tif", format="imagej")
    assert read_imagej(tmp_path / "x.tif")[1] == (7, None, None)
    with Image.open(tmp_path / "x.tif") as image:
        assert "s1.bmps2.bmp".encode("utf-16-be") in image.tag_v2[50839]


@pytest.mark.parametrize(
    ("name", "format", "dtype", "other"),
    [("x.tif", "imagej", np.int32, "ome-tiff"), ("x.ome.tif", None, np.int64, "ome-zarr")],
)
def test_a_format_that_cannot_hold_the_data_names_one_that_can(
    tmp_path, name, format, dtype, other
):
    result, _ = reversed_series((2, 20, 20, 1), dtype)
    with pytest.raises(InputError, match=f"cannot hold.*{other}"):
        Export(result, tmp_path / name, format=format)
    export(result, tmp_path / {"ome-tiff": "y.ome.tif", "ome-zarr": "y.zarr"}[other])


def test_sections_are_calibrated_files_with_the_flips_applied(case, tmp_path):
    result, expected = case
    hand = {result.sections[0].id: HandPose(True, 90)}
    result = replace(result, arrangement=replace(result.arrangement, hand_poses=hand))
    export(result, tmp_path / "out", format="sections")
    files = sorted((tmp_path / "out").glob("*.ome.tif"))
    assert files == natsorted(files)
    for file, image in zip(files, [np.rot90(expected[0][:, ::-1]), *expected[1:]], strict=True):
        data, sizes = read_ome_tiff(file)
        np.testing.assert_array_equal(data[0], image, strict=True)
        assert sizes[1:] == (0.5, 0.5)


def test_files_are_copied_byte_for_byte_in_order(make_folder, tmp_path):
    folder = make_folder([f"s{n}.PNG" for n in range(1, 12)])
    result = Result.as_read(read_series(folder))
    order = (None, *result.arrangement.order[::-1])
    result = replace(result, arrangement=replace(result.arrangement, order=order))
    export(result, tmp_path / "out", format="files")
    copies = sorted((tmp_path / "out").glob("*.png"))
    assert (copies[0].name, copies) == ("0002_s11.png", natsorted(copies))
    assert [c.read_bytes() for c in copies] == [s.path.read_bytes() for s in result.sections]


def test_files_copies_every_channel(tmp_path):
    for channel in ("DAPI", "GFP"):
        (tmp_path / "in" / channel).mkdir(parents=True)
        for n in (1, 2):
            Image.new("L", (20, 20), n).save(tmp_path / "in" / channel / f"s{n}.png")
    export(Result.as_read(read_series(tmp_path / "in")), tmp_path / "out", format="files")
    assert sorted(file.stem for file in (tmp_path / "out").glob("*.png")) == [
        f"000{n}_s{n}_{channel}" for n in (1, 2) for channel in ("DAPI", "GFP")
    ]


def test_files_offers_sections_where_a_copy_would_differ(plain, tmp_path):
    split = replace(plain.series, sections=(crop(plain.sections[0], (0, 0, 9, 9)),))
    for result in (
        replace(plain, arrangement=replace(plain.arrangement, orientation=Pose(90))),
        replace(plain, settings=Settings(aligned=True)),
        Result.as_read(split),
    ):
        with pytest.raises(InputError, match="Use the format sections"):
            Export(result, tmp_path / "out", format="files")


def test_files_refuses_a_multi_file_ome_tiff(tmp_path):
    ids = [f"urn:uuid:00000000-0000-4000-8000-00000000000{z}" for z in range(2)]
    planes = "".join(
        f'<TiffData FirstZ="{z}" IFD="0"><UUID FileName="s{z}.ome.tif">{own}</UUID></TiffData>'
        for z, own in enumerate(ids)
    )
    (folder := tmp_path / "in").mkdir()
    for z, own in enumerate(ids):
        xml = f"""<OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06" UUID="{own}">
            <Image ID="Image:0"><Pixels ID="Pixels:0" DimensionOrder="XYCZT" Type="uint8"
            SizeX="9" SizeY="8" SizeZ="2" SizeC="1" SizeT="1">{planes}</Pixels></Image></OME>"""
        image = np.full((8, 9), z, np.uint8)
        tifffile.imwrite(folder / f"s{z}.ome.tif", image, description=xml, metadata=None)
    with pytest.raises(InputError, match=r"refers to other files.*Use the format sections"):
        Export(Result.as_read(read_series(folder)), tmp_path / "out", format="files")


@pytest.mark.parametrize("suffix", ["png", "jpg", "tif"])
def test_colour_profiles_are_carried_along(tmp_path, suffix):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    (folder := tmp_path / "in").mkdir()
    for index, image in enumerate(sample_sections(2, size=64)):
        Image.fromarray(image).save(folder / f"{index}.{suffix}", icc_profile=profile)
    result = Result.as_read(read_series(folder))
    order = (None, *result.arrangement.order)
    result = replace(result, arrangement=replace(result.arrangement, order=order))
    for format in ("ome-tiff", "imagej", "sections", "quicknii"):
        out = export(result, tmp_path / FORMATS[format].named(format), format=format).paths[0]
        with Image.open(min(out.glob("0*"), default=out)) as image:
            assert image.info["icc_profile"] == profile
    for name in ("x.zarr", "x.nii"):
        assert "profile of the sections is not kept" in Export(result, tmp_path / name).notes[0]


def test_each_plane_has_its_own_profile_if_that_suits_it(tmp_path):
    (folder := tmp_path / "in").mkdir()
    srgb, lab = (
        ImageCms.ImageCmsProfile(ImageCms.createProfile(name)).tobytes() for name in ("sRGB", "LAB")
    )
    for index, profile in enumerate([srgb, None, lab]):
        Image.new("RGB", (9, 9)).save(folder / f"{index}.png", icc_profile=profile)
    result = Result.as_read(read_series(folder))
    for format, expected in [("ome-tiff", [srgb, None, None]), ("imagej", [None] * 3)]:
        with tifffile.TiffFile(
            export(result, tmp_path / f"{format}.tif", format=format).paths[0]
        ) as tiff:
            assert [page.iccprofile for page in tiff.pages] == expected


def test_quicknii_numbers_skip_gaps_and_follow_the_interval(make_folder, tmp_path):
    result = Result.as_read(read_series(make_folder(["rat_slide2_s9.png", "s'&.png"], "a&b")))
    a, b = result.arrangement.order
    result = Result(
        result.series, replace(result.arrangement, order=(b, None, a)), Settings(interval=4)
    )
    export(result, tmp_path / "out", format="quicknii")
    descriptor = json.loads((tmp_path / "out" / "quicknii.json").read_text())
    assert (descriptor["name"], [s["nr"] for s in descriptor["slices"]]) == ("a_b", [1, 9])
    for entry, section in zip(descriptor["slices"], result.sections, strict=True):
        assert re.fullmatch(rf"\w+_s00{entry['nr']}\.png", entry["filename"], re.ASCII)
        assert entry["filename"].count("_s") == 1
        image = pyvips.Image.pngload(str(tmp_path / "out" / entry["filename"]))
        assert (image.width, image.height) == (entry["width"], entry["height"])
        np.testing.assert_array_equal(image.numpy(), section.read())


def test_quicknii_images_are_small_enough_8_bit_colour(case, tmp_path, monkeypatch):
    monkeypatch.setattr(quicknii, "LONGEST_SIDE", 30)
    export(case[0], tmp_path / "out", format="quicknii")
    files = sorted((tmp_path / "out").glob("*.png"))
    assert len(files) == len(case[1])
    image = pyvips.Image.pngload(str(files[0]))
    assert (image.width, image.bands, image.format) == (21, 3, "uchar")
    assert image.xres == pytest.approx(1000)  # pixels per millimetre
    assert image.deviate() > 10


def test_copies_of_channels_in_folders_are_grouped_again(tmp_path):
    for name in ("DAPI/raw/s1", "GFP/raw/s1", "GFP/raw/s2"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("L", (8, 8), len(name)).save(tmp_path / f"{name}.png")
    result = Result.as_read(read_series(tmp_path))
    export(result, tmp_path / "out", format="files")
    copies = read_series(tmp_path / "out").sections
    np.testing.assert_array_equal([s.read() for s in copies], [s.read() for s in result.sections])
