"""Time and memory on large slides, large flat images and long series, all generated.

    python benchmarks/size.py [slides] [flat] [count] [--quick] [--no-window]

Each measurement runs in a new process, and is timed once the readers are imported. The exit
status is 1 if a target is missed. The files go to a temporary folder, which needs about 2 GB.
Browsing needs a display: use xvfb-run on a server.
"""

import argparse
import importlib
import multiprocessing
import os
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import cv2
import imagecodecs
import numpy as np
import tifffile

from slide_sequencer.model import Result, Work
from slide_sequencer.ordering import solve
from slide_sequencer.readers import preview, read_series
from slide_sequencer.sample import shuffled_sample

SLIDE_SIDE = 30_000
SMALL_SIDE = 512
FLAT_SIDE = 5000
TILE = 256
JPEG = {"compression": "jpeg", "compressionargs": {"level": 85}}


def write_slide(path, image):
    """Write a slide with an SVS's levels, of which the two finest repeat one tile of tissue."""
    options = {"tile": (TILE, TILE), "photometric": "rgb", "metadata": None, **JPEG}
    corner = (len(image) - TILE) // 2
    tile = image[corner : corner + TILE, corner : corner + TILE].copy()
    with tifffile.TiffWriter(path) as file:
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


def write_pngs(folder, images):
    """Write images to a new folder, and return it."""
    folder.mkdir()
    for index, image in enumerate(images):
        (folder / f"{index}.png").write_bytes(imagecodecs.png_encode(image, level=1))
    return folder


def order(folder):
    """Open and order a folder."""
    solve(Result.as_read(read_series(folder)))


def load(folder):
    """Open a folder and make the reduced copy of every section."""
    Work().map("Reading", preview, read_series(folder).sections)


def browse(folder):
    """Order a folder in napari, then look at every slide whole and at full resolution."""
    import napari
    from qtpy.QtWidgets import QApplication

    from slide_sequencer.plugin.tracker import tracker_of
    from slide_sequencer.widgets.workbench import show_dock

    viewer = napari.Viewer()
    (layer,) = viewer.open(folder, plugin="napari-slide-sequencer")
    show_dock(viewer, "Strip")
    project = tracker_of(viewer).project
    project.commit("Run", solve(project.result))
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


def _timed(job, folder, cache):
    os.environ["XDG_CACHE_HOME"] = os.environ["XDG_STATE_HOME"] = str(cache)
    os.environ["XDG_DATA_HOME"] = os.environ["XDG_CONFIG_HOME"] = str(cache)
    for module in (
        "diskcache",
        "platformdirs",
        "slide_sequencer.readers.formats.tiff",
        "slide_sequencer.readers.formats.raster",
    ):
        importlib.import_module(module)
    start, used = time.perf_counter(), time.process_time()
    job(folder)
    seconds, used = time.perf_counter() - start, time.process_time() - used
    unit = 1 if sys.platform == "darwin" else 1024
    return seconds, used, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9


def measure(label, job, folder, cache=None):
    """Return the seconds and the peak gigabytes of a job; the cache is empty unless given."""
    cache = cache or tempfile.mkdtemp(dir=folder.parent)
    # A child of this process would inherit its peak memory.
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
        seconds, used, gigabytes = pool.submit(_timed, job, folder, cache).result()
    print(f"  {label:<36}{seconds:8.2f} s{used:8.2f} s of CPU{gigabytes:7.2f} GB", flush=True)
    return seconds, gigabytes


def target(label, value, *, most=np.inf, least=0):
    """Print and return whether a figure meets its target."""
    met = least <= value <= most
    bound = f"at least {least}" if least else f"at most {most}"
    print(f"  {label}: {value:.2f} ({bound}): {'met' if met else 'MISSED'}")
    return met


def slides(root, options):
    """Compare pyramidal slides with the same sections as small PNGs."""
    images, _ = shuffled_sample(8 if options.quick else 100, size=SMALL_SIDE)
    print(f"{len(images)} pyramidal slides of {SLIDE_SIDE:,} x {SLIDE_SIDE:,} pixels")
    (folder := root / "slides").mkdir()
    for index, image in enumerate(images):
        write_slide(folder / f"{index}.tif", image)
    small, _ = measure(f"order as {SMALL_SIDE}-pixel PNGs", order, write_pngs(root / "png", images))
    large, peak = measure("order as slides", order, folder)
    if not options.no_window:
        _, peak = measure("open, order and browse in napari", browse, folder)
    return [target("time ratio", large / small, most=2), target("peak GB", peak, most=1.5)]


def flat(root, options):
    """Open flat images twice."""
    images, _ = shuffled_sample(4 if options.quick else 20, size=SMALL_SIDE)
    print(f"{len(images)} flat images of {FLAT_SIDE:,} x {FLAT_SIDE:,} pixels")
    grain = np.random.default_rng(0).integers(0, 8, (FLAT_SIDE, FLAT_SIDE, 3), np.uint8)
    writers = {
        "png": lambda path, image: path.write_bytes(imagecodecs.png_encode(image, level=1)),
        "jpg": lambda path, image: path.write_bytes(imagecodecs.jpeg8_encode(image, level=90)),
        "lzw.tif": lambda path, image: tifffile.imwrite(path, image, compression="lzw"),
        "raw.tif": tifffile.imwrite,
    }
    met = []
    for suffix, write in writers.items():
        with tempfile.TemporaryDirectory(dir=root) as name:
            folder, cache = Path(name), root / f"cache-{suffix}"
            for index, image in enumerate(images):
                large = cv2.subtract(cv2.resize(image, grain.shape[:2]), grain)
                write(folder / f"{index}.{suffix}", large)
            first, _ = measure(f"{suffix}, first time", load, folder, cache)
            second, _ = measure(f"{suffix}, second time", load, folder, cache)
        met.append(target(f"{suffix}, times faster", first / second, least=10))
    return met


def count(root, options):
    """Order a usual series and one ten times as long."""
    usual = 20 if options.quick else 200
    print(f"{usual} and {10 * usual:,} sections")
    figures = []
    for n in (usual, 10 * usual):
        folder = write_pngs(root / f"count-{n}", shuffled_sample(n)[0])
        measure(f"open and read {n:,}", load, folder)
        figures.append(measure(f"open and order {n:,}", order, folder))
    (short, _), (long, peak) = figures
    return [target("time ratio", long / short, most=15), target("peak GB", peak, most=2)]


def main():
    """Run the chosen parts."""
    parts = {part.__name__: part for part in (slides, flat, count)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; all by default")
    parser.add_argument("--quick", action="store_true", help="few files, to try the script")
    parser.add_argument("--no-window", action="store_true", help="leave out browsing in napari")
    options = parser.parse_args()
    if not set(options.parts) <= set(parts):
        parser.error(f"the parts are {', '.join(parts)}")
    with tempfile.TemporaryDirectory() as root:
        met = [all(parts[name](Path(root), options)) for name in options.parts or parts]
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
