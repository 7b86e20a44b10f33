"""Time and memory of exporting a large stack, beside tifffile alone.

    python benchmarks/export.py WORK_FOLDER [--sections 60] [--side 5000]

The sections are generated, as tiled TIFF files. Each contender runs in a process of its own, and
both read the same files and write the same tiles with the same compression, on every core. Only
the product adds a pyramid, the order table and the record. The default stack has 4.5 GB of pixels,
and needs about 8 GB in WORK_FOLDER. Runs on Linux and macOS.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import tifffile

TILE = 512
TIFF_OPTIONS = {
    "photometric": "rgb",
    "tile": (TILE, TILE),
    "compression": "zlib",
    "compressionargs": {"level": 1},
    "predictor": True,
    "maxworkers": os.cpu_count(),
}
MOST_TIME, MOST_MEMORY = 1.5, 1e9


def make_sections(folder: Path, count: int, side: int) -> None:
    """Write enlarged sample sections with a camera's noise, which compress as scans do."""
    import cv2

    from slide_sequencer.sample import sample_sections

    noise = np.random.default_rng(0).integers(0, 4, (TILE, TILE, 3), np.uint8)

    def tiles(section: np.ndarray):
        scale = side / len(section)
        for top in range(0, side, TILE):
            for left in range(0, side, TILE):
                matrix = np.array([[scale, 0, -left], [0, scale, -top]])
                tile = cv2.warpAffine(
                    section, matrix, (TILE, TILE), borderMode=cv2.BORDER_REPLICATE
                )
                yield cv2.subtract(tile, noise)

    for index, section in enumerate(sample_sections(count)):
        path = folder / f"{index:04}.tif"
        tifffile.imwrite(path, tiles(section), shape=(side, side, 3), dtype="u1", **TIFF_OPTIONS)


def copy_with_tifffile(folder: Path, out: Path) -> None:
    """Read each plane and append it to one file."""
    with tifffile.TiffWriter(out, bigtiff=True) as tiff:
        for path in sorted(folder.iterdir()):
            tiff.write(tifffile.imread(path, maxworkers=os.cpu_count()), **TIFF_OPTIONS)


def measure(*arguments: object) -> tuple[float, float, float]:
    """Run Python, and return its seconds, CPU seconds and peak bytes."""
    start = time.perf_counter()
    command = [sys.executable, *map(str, arguments)]
    with subprocess.Popen(command) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"Failed: {' '.join(command)}")
    unit = 1 if sys.platform == "darwin" else 1024
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * unit


def main() -> None:
    """Print the figures, and exit with 1 if a target is missed."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", metavar="WORK_FOLDER", type=Path)
    parser.add_argument("--sections", type=int, default=60)
    parser.add_argument("--side", type=int, default=5000)
    parser.add_argument("--copy-to", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.copy_to:
        return copy_with_tifffile(options.folder, options.copy_to)

    options.folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=options.folder) as work:
        sections, out = Path(work, "sections"), Path(work, "stack.ome.tif")
        sections.mkdir()
        make_sections(sections, options.sections, options.side)
        os.environ["XDG_CACHE_HOME"] = str(Path(work, "cache"))
        export = "import sys, slide_sequencer; slide_sequencer.export(*sys.argv[1:])"
        contenders = {
            "tifffile": (__file__, sections, "--copy-to", out),
            "slide-sequencer": ("-c", export, sections, out),
        }
        size = options.sections * options.side**2 * 3
        print(f"{options.sections} RGB sections of {options.side} px a side: {size / 1e9:.2f} GB")
        print(f"{'':16}{'seconds':>9}{'CPU s':>9}{'peak MB':>9}{'file MB':>9}")
        figures = {}
        for name, arguments in contenders.items():
            seconds, cpu, peak = figures[name] = measure(*arguments)
            written = out.stat().st_size
            print(f"{name:16}{seconds:9.1f}{cpu:9.1f}{peak / 1e6:9.0f}{written / 1e6:9.0f}")
            out.unlink()
    seconds, _, peak = figures["slide-sequencer"]
    ratio = seconds / figures["tifffile"][0]
    print(f"Time: {ratio:.2f} times tifffile's (target: at most {MOST_TIME})")
    print(f"Memory: {peak / 1e9:.2f} GB (target: under {MOST_MEMORY / 1e9:g})")
    sys.exit(ratio > MOST_TIME or peak >= MOST_MEMORY)


if __name__ == "__main__":
    main()
