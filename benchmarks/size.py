"""Time and memory on large files, all generated, in Markdown tables. It runs on Linux and macOS.

The files go to the temporary folder, which needs about 8 GB. `browse` needs a display: use xvfb-run
on a server. The exit status is 1 if a target is missed.
"""

import argparse
import os
from pathlib import Path

import cv2
import imagecodecs
import numpy as np
import simulate
import tifffile
from harness import Targets, heading, row, run, scratch
from speed import measure

import slide_sequencer
from slide_sequencer.model import Work
from slide_sequencer.readers import preview
from slide_sequencer.sample import shuffled_sample

SLIDE_SIDE, SMALL_SIDE, TILE = 30_000, 512, 256
JPEG = {"compression": "jpeg", "compressionargs": {"level": 85}}
COST = "Seconds / CPU seconds / peak MB"


def slides(args: argparse.Namespace) -> Targets:
    """Order pyramidal slides of 30,000 pixels a side, and the same sections as small PNGs."""
    images = shuffled_sample(args.count or 100, size=SMALL_SIDE)[0]
    heading(f"{len(images)} sections", COST)
    with scratch() as work:
        simulate.write_pngs(work / "small", images)
        row("PNG", small := measure(_order, work / "small"))
        row("Slides", large := measure(_order, _write_slides(work / "slides", images)))
    yield "slides take at most twice as long", large.seconds <= 2 * small.seconds


def browse(args: argparse.Namespace) -> Targets:
    """Open and order such slides in napari, and look at each whole and at full size."""
    images = shuffled_sample(args.count or 100, size=SMALL_SIDE)[0]
    heading("Slides", COST)
    with scratch() as work:
        for kind in ("STATE", "DATA", "CONFIG"):
            os.environ[f"XDG_{kind}_HOME"] = str(work / kind)
        row(len(images), cost := measure(_browse, _write_slides(work / "slides", images)))
    yield "browsing needs at most 1.5 GB", cost.megabytes <= 1500


def flat(args: argparse.Namespace) -> Targets:
    """Open flat images, and make the reduced copy of each, twice."""
    images = shuffled_sample(args.count or 20, size=SMALL_SIDE)[0]
    grain = np.random.default_rng(0).integers(0, 8, (args.side, args.side, 3), np.uint8)
    writers = {
        "png": lambda path, image: path.write_bytes(imagecodecs.png_encode(image, level=1)),
        "jpg": lambda path, image: path.write_bytes(imagecodecs.jpeg8_encode(image, level=90)),
        "lzw.tif": lambda path, image: tifffile.imwrite(path, image, compression="lzw"),
        "raw.tif": tifffile.imwrite,
    }
    heading(f"{len(images)} of {args.side} px", "First time, s", "Second time, s", "Faster by")
    for suffix, write in writers.items():
        with scratch() as work:
            (folder := work / "flat").mkdir()
            for index, image in enumerate(images):
                large = cv2.subtract(cv2.resize(image, grain.shape[:2]), grain)
                write(folder / f"{index}.{suffix}", large)
            first, second = (measure(_load, folder).seconds for _ in range(2))
        row(suffix, f"{first:.2f}", f"{second:.2f}", f"{first / second:.0f}")
        yield f"{suffix} opens 10 times faster the second time", first >= 10 * second


def export(args: argparse.Namespace) -> Targets:
    """Export as OME-TIFF with an empty cache. tifffile alone makes no pyramid."""
    images, positions = shuffled_sample(40 + (count := args.count or 60), size=SMALL_SIDE)
    heading(f"{count} slides of {args.side} px, {3e-9 * count * args.side**2:.1f} GB", COST)
    costs = {}
    with scratch() as work:
        (folder := work / "slides").mkdir()
        for number in range(count):
            image = images[positions.index(20 + number)]
            simulate.write_enlarged(folder / f"{number:05}.tif", image, args.side)
        jobs = {
            "tifffile alone": (_copy, {}),
            "As scanned": (_export, {}),
            "Rigid": (_export, {"align": True}),
            "Elastic": (_export, {"elastic": True}),
        }
        for name, (job, options) in jobs.items():
            with scratch() as out:
                costs[name] = measure(job, folder, out / "stack.ome.tif", **options)
            row(name, costs[name])
    alone, plain, rigid, elastic = (cost.seconds for cost in costs.values())
    yield "as scanned takes at most 1.5 times as long as tifffile", plain <= 1.5 * alone
    yield "elastic takes at most twice as long as rigid", elastic <= 2 * rigid
    yield "no export needs 1.5 GB", all(c.megabytes < 1500 for c in list(costs.values())[1:])


def _write_slides(folder: Path, images: list[np.ndarray]) -> Path:
    """Write slides with an SVS's levels, of which the two finest repeat one tile of tissue."""
    folder.mkdir()
    options = {"tile": (TILE, TILE), "photometric": "rgb", "metadata": None, **JPEG}
    corner = (SMALL_SIDE - TILE) // 2
    for index, image in enumerate(images):
        tile = image[corner : corner + TILE, corner : corner + TILE].copy()
        with tifffile.TiffWriter(path := folder / f"{index}.tif") as file:
            for step in (1, 4, 16, 32):
                side = SLIDE_SIDE // step
                options["subfiletype"] = int(step > 1)
                if step < 16:
                    tiles = iter([tile, *[None] * (len(range(0, side, TILE)) ** 2 - 1)])
                    file.write(tiles, shape=(side, side, 3), dtype=np.uint8, **options)
                else:
                    file.write(cv2.resize(image, (side, side)), **options)
        with tifffile.TiffFile(path, mode="r+") as file:
            for page in file.pages[:2]:
                for tag in (page.tags["TileOffsets"], page.tags["TileByteCounts"]):
                    tag.overwrite(tag.value[:1] * len(tag.value))
    return folder


def _order(folder: Path) -> None:
    slide_sequencer.order(folder)


def _load(folder: Path) -> None:
    Work().map("Reading", preview, slide_sequencer.open(folder).sections)


def _export(folder: Path, out: Path, **options: bool) -> None:
    slide_sequencer.export(folder, out, **options)


def _copy(folder: Path, out: Path) -> None:
    """Read each plane and append it to one file, with the same tiles and compression."""
    with tifffile.TiffWriter(out, bigtiff=True) as tiff:
        for path in sorted(folder.iterdir()):
            plane = tifffile.imread(path, maxworkers=os.cpu_count())
            tiff.write(plane, maxworkers=os.cpu_count(), **simulate.TIFF_OPTIONS)


def _browse(folder: Path) -> None:
    import napari
    from qtpy.QtWidgets import QApplication

    from slide_sequencer.plugin.tracker import tracker_of
    from slide_sequencer.widgets.workbench import show_dock

    viewer = napari.Viewer()
    (layer,) = viewer.open(folder, plugin="napari-slide-sequencer")
    show_dock(viewer, "Strip")
    project = tracker_of(viewer).project
    project.commit("Run", slide_sequencer.order(project.result))
    levels = set()
    for position in range(len(project.result.sections)):
        project.go_to(position)
        for zoom in (0.02, 1):
            viewer.camera.zoom = zoom
            viewer.screenshot(flash=False)
            QApplication.processEvents()
            levels.add(layer.data_level)
    assert 0 in levels, "full resolution was never shown"
    viewer.close()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("words", nargs="*", metavar="EXPERIMENT")
    parser.add_argument("--count", type=int, help="files, in place of each experiment's own number")
    parser.add_argument("--side", type=int, default=5000, help="pixels, for flat and export")
    run(parser, slides, browse, flat, export)
