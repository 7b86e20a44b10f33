"""Order or export every series of a study, one in memory at a time."""

import logging
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from slide_sequencer import api, saving
from slide_sequencer.exports.destination import Destination
from slide_sequencer.exports.formats import FORMATS, choose_format
from slide_sequencer.model import Cancelled, InputError, Progress, Result, Work
from slide_sequencer.readers import close_files, list_images
from slide_sequencer.readers.files import absolute
from slide_sequencer.solvers import DEFAULT_SOLVER, get_solver
from slide_sequencer.study.members import Member, in_folders, in_tables
from slide_sequencer.study.summary import Outcome, summary_path, write_summary

Report = Callable[[Outcome], object]


def order_each(
    parent: api.PathLike | Sequence[api.PathLike],
    out: api.PathLike,
    solver: str = DEFAULT_SOLVER,
    *,
    split: bool = False,
    consecutive: Literal["rows", "columns", "snake"] | None = None,
    group_channels: bool = True,
    pixel_size: float | None = None,
    thickness: float | None = None,
    interval: int | None = None,
    seed: int = 0,
    from_current: bool = False,
    channel: int | str | None = None,
    report: Report | None = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
    **parameters: Any,
) -> list[Outcome]:
    """Order each subfolder as a series, and write ``NAME.csv`` for each and ``summary.csv``.

    A series that is already ordered in `out` is left as it is. One that fails stops no other.

    Parameters
    ----------
    parent
        The folder of the study, or a list of its series' folders.
    out
        The folder for the tables.
    split, consecutive, group_channels
        As in `open`.
    pixel_size, thickness, interval
        Calibration for the new tables, in micrometres.
    solver, seed, from_current, channel, executor, progress, **parameters
        As in `order`.
    report
        Called with each outcome as soon as it is known.

    Returns
    -------
    list of Outcome
        With each series' `name`, `state`, `path`, `sections`, `doubtful`, `set_aside` and `notes`.

    Raises
    ------
    InputError
        If there is no subfolder, or the solver or `out` cannot be used.
    """
    parents = parent if isinstance(parent, list | tuple) else [parent]
    members = in_folders(list(map(absolute, parents)), home := _folder(out))  # type: ignore[arg-type]
    get_solver(solver)
    reading = {"split": split, "consecutive": consecutive, "group_channels": group_channels}
    calibration = {"pixel_size": pixel_size, "thickness": thickness, "interval": interval}
    options = {"seed": seed, "from_current": from_current, "channel": channel, **parameters}

    def order(member: Member, running: dict[str, Any]) -> Outcome:
        result = member.open(reading=reading, **running)
        try:
            if member.is_ordered(result):
                return Outcome.of(member.name, "kept", member.saved, result)
            saving.check_save(result, member.table)
            result = api.order(calibrated(result, calibration), solver, **options, **running)
            if member.saved:  # It has masks or drawings, which a table cannot hold.
                member.save(result)
            else:
                api.save(result, member.table)
            return Outcome.of(member.name, "ordered", member.table, result)
        finally:
            close_files(result.series)

    outcomes = _for_each(members, order, report, Work(executor, progress))
    write_summary(outcomes, summary_path(home, [member.name for member in members]))
    return outcomes


def export_each(
    tables: api.PathLike | Sequence[Member],
    out: api.PathLike,
    *,
    format: str | None = None,
    apply: api.PathLike | None = None,
    thickness: float | None = None,
    overwrite: bool = False,
    report: Report | None = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> list[Outcome]:
    """Export each order table or project file of a folder, under its name.

    Where a series has both, the newer counts. One that fails stops no other.

    Parameters
    ----------
    tables
        The folder that `order_each` has written.
    out
        The folder for the exports.
    format
        As in `export`; by default, ``ome-tiff``.
    apply
        A folder with other images, in a subfolder for each series.
    thickness
        Micrometres per section, in place of what each series has.
    overwrite
        Replace earlier exports. Otherwise one is ``kept``, or fails if it is older than its order.
    report
        Called with each outcome as soon as it is known.
    executor, progress, **options
        As in `export`.

    Raises
    ------
    InputError
        If there is no table, or `out` or the format cannot be used.
    """
    members = list(tables) if isinstance(tables, Sequence) and not isinstance(tables, str) else []
    if not (members := members or in_tables(absolute(tables))):  # type: ignore[arg-type]
        raise InputError(f"There is no order table or project file in {tables}.")
    folder, format = _folder(out), format or next(iter(FORMATS))
    choose_format(_export_path(members[0], folder, format), format)

    def export(member: Member, running: dict[str, Any]) -> Outcome:
        result, path = member.open(**running), _export_path(member, folder, format)
        try:
            if not ((saved := member.saved) and member.is_ordered(result)):
                return Outcome.of(member.name, "not ordered", saved, result)
            if path.resolve() == saved.resolve():
                raise InputError(f"{path} is its own table. Choose another folder.")
            record = Destination(path, format).paths[-1]
            made = path.exists() and record.exists() and record.stat().st_mtime_ns
            if made >= saved.stat().st_mtime_ns and not overwrite:
                note = f"{path.name} was exported before. To replace it, use --overwrite."
                return replace(Outcome.of(member.name, "kept", path, result), notes=(note,))
            done = api.export(
                calibrated(result, {"thickness": thickness}),
                path,
                format=format,
                apply=apply and absolute(apply) / member.name,
                overwrite=overwrite,
                **options,
                **running,
            )
            outcome = Outcome.of(member.name, "exported", path, done.result)
            return replace(outcome, notes=(*result.series.notices, *done.notes))
        finally:
            close_files(result.series)

    return _for_each(members, export, report, Work(executor, progress))


def earlier_exports(members: Sequence[Member], folder: Path, format: str) -> list[Path]:
    """Return what `export_each` would find in the place of its exports."""
    return list(filter(Path.exists, (_export_path(each, folder, format) for each in members)))


def _export_path(member: Member, folder: Path, format: str) -> Path:
    suffixes = FORMATS[format].suffixes if format in FORMATS else ()
    return folder / "".join([member.name, *suffixes[:1]])


def survey(members: Sequence[Member], *, work: Work) -> list[Outcome]:
    """Return the state of each series, and change nothing."""

    def look(member: Member, running: dict[str, Any]) -> Outcome:
        if not member.saved:
            return Outcome(member.name, "not ordered")
        result = member.open(**running)
        close_files(result.series)
        ordered = member.is_ordered(result)
        return Outcome.of(
            member.name, "ordered" if ordered else "not ordered", member.saved, result
        )

    return _for_each(members, look, None, work)


def calibrated(result: Result, calibration: Mapping[str, float | None]) -> Result:
    """Return a result with those settings that are given, of pixel size, thickness and interval."""
    saving.check_sizes(**calibration)
    return result.with_settings(**calibration)


def _for_each(
    members: Sequence[Member],
    function: Callable[[Member, dict[str, Any]], Outcome],
    report: Report | None,
    work: Work,
) -> list[Outcome]:
    outcomes = []
    for number, member in enumerate(members, 1):
        label = f"{member.name} ({number} of {len(members)})"

        def progress(step: str, done: int, total: int, label: str = label) -> None:
            work.report(f"{label}: {step}", done, total)

        progress("Opening", 0, 1)
        try:
            if member.images and not member.saved and _is_empty(member.images):
                outcome = Outcome(member.name, "no images")
            else:
                outcome = function(member, {"executor": work.executor, "progress": progress})
        except Cancelled:
            raise
        except Exception as error:
            if not isinstance(error, InputError | OSError | MemoryError):
                logging.getLogger(__name__).exception("%s has failed", member.name)
            outcome = Outcome(member.name, "failed", notes=(str(error) or type(error).__name__,))
        outcomes.append(outcome)
        if report:
            report(outcome)
    return outcomes


def _is_empty(folder: Path) -> bool:
    next(folder.iterdir(), None)  # One that may not be read has failed.
    return not list_images(folder)


def _folder(out: api.PathLike) -> Path:
    folder = absolute(out)
    endings = (*(s for entry in FORMATS.values() for s in entry.suffixes), saving.PROJECT_SUFFIX)
    if folder.is_file() or folder.name.lower().endswith(endings):
        raise InputError(f"A study makes a file for each series, so {folder} must be a folder.")
    return folder
