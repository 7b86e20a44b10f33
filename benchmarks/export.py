"""Time and memory of exporting a large stack, beside tifffile alone.

    python benchmarks/export.py WORK_FOLDER [--sections 60] [--side 5000]
    python benchmarks/export.py WORK_FOLDER --growth [--side 4000]

The sections are generated, as tiled TIFF files. Each contender runs in a process of its own, and
both read the same files and write the same tiles with the same compression, on every core. Only
the product adds a pyramid, the order table and the record. The default stack has 4.5 GB of pixels,
and needs about 8 GB in WORK_FOLDER. Runs on Linux and macOS.

With --growth, one section in compressed strips is exported at several angles and channel counts,
at its full side and at half of it. Four times the pixels should cost four times the CPU.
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
#: Channels and angles, and the most CPU for four times the pixels.
GROWTH_CASES, MOST_GROWTH = ((40, 0), (40, 5), (40, 45), (40, 90), (4, 45)), 5.5
EXPORT = "import sys, slide_sequencer; slide_sequencer.export(*sys.argv[1:])"


def make_sections(folder: Path, count: int, side: int, *, mounted: bool = False) -> None:
    """Write enlarged sample sections with a camera's noise, which compress as scans do.

    If `mounted`, they are neighbours, and each is turned by some degrees and squeezed.
    """
    import cv2

    from slide_sequencer.sample import sample_sections

    rng = np.random.default_rng(0)
    noise = rng.integers(0, 4, (TILE, TILE, 3), np.uint8)

    def tiles(section: np.ndarray):
        middle = (len(section) / 2,) * 2
        pose = cv2.getRotationMatrix2D(middle, mounted * rng.uniform(-10, 10), 1)
        pose[0] *= 1 + mounted * rng.normal(0, 0.02)
        for top in range(0, side, TILE):
            for left in range(0, side, TILE):
                matrix = pose * side / len(section) - [[0, 0, left], [0, 0, top]]
                tile = cv2.warpAffine(
                    section, matrix, (TILE, TILE), borderMode=cv2.BORDER_REPLICATE
                )
                yield cv2.subtract(tile, noise)

    spare = 20 * mounted
    for index, section in enumerate(sample_sections(count + 2 * spare)[spare:][:count]):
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


def turned_export(folder: Path, side: int, channels: int, angle: int) -> tuple[float, float]:
    """Return the CPU seconds and peak bytes of exporting one turned 16-bit section."""
    import cv2

    from slide_sequencer.sample import sample_sections

    plane = cv2.resize(255 - sample_sections(3)[1][..., 1], (side, side)).astype("u2") * 8
    with tempfile.TemporaryDirectory(dir=folder) as work:
        os.environ["XDG_CACHE_HOME"] = str(Path(work, "cache"))
        tifffile.imwrite(
            Path(work, "section.ome.tif"),
            (plane for _ in range(channels)),
            shape=(channels, side, side),
            dtype="u2",
            photometric="minisblack",
            rowsperstrip=16,
            compression="zlib",
            compressionargs={"level": 1},
            metadata={"axes": "CYX"},
        )
        table = Path(work, "order.csv")
        table.write_text(f"file,angle\nsection.ome.tif,{angle}\n")
        return measure("-c", EXPORT, table, Path(work, "stack.ome.tif"))[1:]


def growth(folder: Path, side: int) -> float:
    """Print how the CPU time grows with the pixels, and return the largest ratio."""
    print(f"channels  angle  CPU s at {side // 2} px  at {side} px  ratio  peak MB")
    ratios = []
    for channels, angle in GROWTH_CASES:
        small, _ = turned_export(folder, side // 2, channels, angle)
        large, peak = turned_export(folder, side, channels, angle)
        ratios.append(large / small)
        print(f"{channels:8}{angle:7}{small:18.1f}{large:12.1f}{ratios[-1]:7.1f}{peak / 1e6:9.0f}")
    print(f"Growth: at most {max(ratios):.1f} times (target: at most {MOST_GROWTH})")
    return max(ratios)


def main() -> None:
    """Print the figures, and exit with 1 if a target is missed."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", metavar="WORK_FOLDER", type=Path)
    parser.add_argument("--sections", type=int, default=60)
    parser.add_argument("--side", type=int, default=5000)
    parser.add_argument("--growth", action="store_true")
    parser.add_argument("--copy-to", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.copy_to:
        return copy_with_tifffile(options.folder, options.copy_to)

    options.folder.mkdir(parents=True, exist_ok=True)
    if options.growth:
        sys.exit(growth(options.folder, options.side) > MOST_GROWTH)
    with tempfile.TemporaryDirectory(dir=options.folder) as work:
        sections, out = Path(work, "sections"), Path(work, "stack.ome.tif")
        sections.mkdir()
        make_sections(sections, options.sections, options.side)
        os.environ["XDG_CACHE_HOME"] = str(Path(work, "cache"))
        contenders = {
            "tifffile": (__file__, sections, "--copy-to", out),
            "slide-sequencer": ("-c", EXPORT, sections, out),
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
