"""The record that comes with an export: how it was made, and which files belong to it."""

import hashlib
import os
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path

from slide_sequencer import __version__
from slide_sequencer.exports.names import printable
from slide_sequencer.model import Result
from slide_sequencer.readers import OUTPUT_MARK
from slide_sequencer.stack import Stack

#: People and programs save these files again under the same name.
EDITABLE = (".csv", ".json")


def record_text(stack: Stack, format: str, notes: Iterable[str], files: dict[str, Path]) -> str:
    """Return the record of an export whose `files` are given by their final names."""
    result, run = stack.result, stack.result.run
    arrangement = result.arrangement
    locked = arrangement.reference and result.series.by_id.get(arrangement.reference.section)
    facts = {
        "Software": f"napari-slide-sequencer {__version__}",
        "Date": datetime.now().astimezone().isoformat(" ", "seconds"),
        "Series": result.name,
        "Format": format,
        "Solver": run.solver if run else "none",
        "Parameters": run and ", ".join(f"{k} = {v}" for k, v in run.parameters.items()),
        "Seed": run and run.seed,
        "Started from the given order": run and _yes(run.from_current),
        "Ordered by channel": result.channel_name,
        "Sections": len(arrangement.placed),
        "Channels": ", ".join(channel.name for channel in stack.channels),
        "Gaps": arrangement.order.count(None),
        "Set aside": len(arrangement.aside),
        "Joins confirmed": len(arrangement.confirmed),
        "Joins still doubtful": doubtful_joins(result),
        "Sections mirrored or turned by hand": len(arrangement.hand_poses),
        "Sections placed by hand": len(arrangement.placements) or None,
        "Pairs of landmarks": len(arrangement.landmarks) or None,
        "Locked as the reference": locked and locked.name,
        "Aligned": _yes(result.settings.aligned),
        "Elastic": f"yes, with a stiffness of {result.settings.stiffness:g}"
        if result.settings.warped
        else None,
        "Reduced by a factor of": f"{stack.downsample:g}",
        "Region (x, y, width, height)": stack.crop and ",".join(map(str, stack.crop)),
        "Stain": stack.stain,
        "Tissue only": _yes(stack.cleaning.tissue_only),
        "Even staining": _yes(stack.cleaning.even),
        "Pixel size of the stack": _micrometres(stack.pixel_size),
        "Spacing": _micrometres(stack.spacing),
    }
    lines = [
        _methods_sentence(stack),
        "",
        *(f"{name}: {value}" for name, value in facts.items() if value not in (None, "")),
        *(
            f"Note: {note}"
            for note in (*result.series.notices, *(run.notes if run else ()), *notes)
        ),
        "",
        *(_file_line(name, file) for name, file in files.items()),
    ]
    return "".join(f"{printable(line)}\n" for line in lines)


def doubtful_joins(result: Result) -> str:
    """Say how many joins are doubtful. Nothing is known of one without a score."""
    arrangement = result.arrangement
    doubtful = sum(map(result.is_doubtful, arrangement.joins))
    unscored = len(set(arrangement.joins) - result.scores.keys() - arrangement.confirmed)
    if not unscored:
        return str(doubtful)
    known = f"at least {doubtful}" if doubtful else "unknown"
    return f"{known} ({unscored} of {len(arrangement.joins)} not scored)"


def _methods_sentence(stack: Stack) -> str:
    """Describe the ordering as a methods section would."""
    result, run = stack.result, stack.result.run
    how = f"solver {run.solver}, seed {run.seed}" if run else "no solver"
    way = "elastically" if result.settings.warped else "rigidly"
    aligned = f" and {way} aligned" if result.settings.aligned else ""
    return (
        f"{len(result.sections)} serial sections were ordered{aligned} with "
        f"napari-slide-sequencer {__version__} ({how}). The order table gives the final order, "
        "including any corrections by hand."
    )


def is_record(path: Path) -> bool:
    """Return whether a file is the record of an export."""
    return path.is_file() and f"Software: {OUTPUT_MARK} ".encode() in path.read_bytes()


def not_as_recorded(files: Iterable[Path], record: Path) -> list[Path]:
    """Return those of the files that the record does not list, or that have been edited since."""
    text = record.read_text("utf-8", "replace") if record.is_file() else ""
    lines = set(os.path.normcase(text).split("\n"))
    return [f for f in files if os.path.normcase(printable(_file_line(f.name, f))) not in lines]


def _file_line(name: str, file: Path) -> str:
    if name.endswith(EDITABLE) and file.is_file():
        return f"File: {name} (SHA-256 {hashlib.sha256(file.read_bytes()).hexdigest()})"
    return f"File: {name}"


def _yes(value: bool) -> str:
    return "yes" if value else "no"


def _micrometres(size: float | None) -> str:
    return f"{size:g} µm" if size else "unknown"
