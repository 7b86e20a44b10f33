"""Opening and saving, each as one whole gesture with its dialogs. Menus and buttons call these."""

import functools
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import ParamSpec

from napari import Viewer
from napari.layers import Image, Layer

from slide_sequencer.model import Cancelled, InputError, Result, Work
from slide_sequencer.ordering import assess
from slide_sequencer.plugin import io
from slide_sequencer.plugin.layers import make_layers
from slide_sequencer.project import Project, sections
from slide_sequencer.project.autosave import KeptWork
from slide_sequencer.project.recent import remember
from slide_sequencer.readers import SUFFIXES, listing
from slide_sequencer.readers.subfolders import SeveralSeries
from slide_sequencer.saving import PROJECT_SUFFIX, ImagesNotFound, read_project, write_project
from slide_sequencer.widgets import dialogs
from slide_sequencer.widgets.controller import controller_of
from slide_sequencer.widgets.worker import let_draw, wait_for

P = ParamSpec("P")

IMAGES = f"Images ({' '.join(f'*{suffix}' for suffix in SUFFIXES)});;All files (*)"
PROJECTS = f"Slide Sequencer projects (*{PROJECT_SUFFIX})"
WORK = f"Projects and order tables (*{PROJECT_SUFFIX} *.csv);;All files (*)"


def gesture(function: Callable[P, object]) -> Callable[P, None]:
    """End a command quietly when it is cancelled, and with a message when its input is bad."""

    @functools.wraps(function)
    def command(*arguments: P.args, **options: P.kwargs) -> None:
        try:
            function(*arguments, **options)
        except Cancelled:
            pass
        except (InputError, OSError) as error:
            dialogs.report(error)

    return command


def open_folder(viewer: Viewer) -> None:
    """Ask for a folder of sections and open it."""
    title = "Open a folder of sections"
    if folder := dialogs.choose_folder(dialogs.window(), title, near(viewer)):
        open_paths(viewer, [folder])


def open_images(viewer: Viewer) -> None:
    """Ask for image files and open them as one series."""
    title = "Open sections, or a stack"
    if files := dialogs.choose_files(dialogs.window(), title, near(viewer), IMAGES):
        open_paths(viewer, files)


def open_project(viewer: Viewer) -> None:
    """Ask for a project file or an order table and open it."""
    title = "Open a project or an order table"
    for file in dialogs.choose_files(dialogs.window(), title, near(viewer), WORK):
        open_paths(viewer, [file])


@gesture
def open_paths(viewer: Viewer, paths: Sequence[Path]) -> None:
    """Open images, folders, an order table or a project file."""
    try:
        open_with(viewer, lambda work: io.open_project(paths, work=work))
    except ImagesNotFound as error:
        project = _open_elsewhere(viewer, paths[0], error)
        project.mark_saved(project.result, paths[0])
    except SeveralSeries as several:
        if is_one_series(viewer, several):
            open_with(viewer, lambda work: io.open_project(paths, work=work, together=True))


def is_one_series(viewer: Viewer, several: SeveralSeries) -> bool:
    """Ask whether subfolders hold one series. If they are a study, open that."""
    question = (
        f"“{several.parent.name}” has {len(several.folders)} subfolders that could each be a "
        f"series: {listing(several.folders)}.\n\nIs each a specimen of its own?"
    )
    each, together = "Each is a series", "All are one series"
    answer = dialogs.choose(dialogs.window(), question, each, together)
    if answer == each:
        from slide_sequencer.widgets.study import open_study

        open_study(viewer, several.parent)
    return answer == together


def open_study_folder(viewer: Viewer) -> None:
    """Ask for a folder with a subfolder for each series, and list those."""
    from slide_sequencer.widgets.study import open_study

    title = "Open a study: a folder with a subfolder for each series"
    if folder := dialogs.choose_folder(dialogs.window(), title, near(viewer)):
        open_study(viewer, folder)


@gesture
def open_sample(viewer: Viewer) -> None:
    """Open the shuffled sample."""
    open_with(viewer, lambda work: io.sample_project())


def save(viewer: Viewer) -> None:
    """Save the project to its file, or ask for one."""
    project = controller_of(viewer).project
    if project and project.path:
        _save(viewer, project.path)
    else:
        save_as(viewer)


@gesture
def save_as(viewer: Viewer) -> None:
    """Ask for a file and save the project there."""
    project, parent = active(viewer), dialogs.window()
    name = Path(project.result.name + PROJECT_SUFFIX).name
    start = project.path or (near(viewer) or Path.home()) / name
    if chosen := dialogs.choose_new_file(parent, "Save the project", start, PROJECTS):
        stem = chosen.name.removesuffix(".json").removesuffix(".sequencer")
        path = chosen.with_name(stem + PROJECT_SUFFIX)
        unasked = path != chosen and path.exists()
        if not unasked or dialogs.ask(parent, f"{path.name} exists. Replace it?", "Replace"):
            _save(viewer, path)


@gesture
def add_slides(viewer: Viewer) -> None:
    """Ask for late-found slides, and put them at their best places."""
    project = active(viewer)
    files = dialogs.choose_files(dialogs.window(), "Add slides", near(viewer), IMAGES)
    if files:
        before = project.result.series.by_id
        _edit(project, "Add slides", lambda r, work: sections.add_slides(r, files, work=work))
        order = project.arrangement.order
        if new := [i for i, section in enumerate(order) if section and section not in before]:
            project.current, project.selection = new[0], new
            dialogs.notify(f"Added at position {', '.join(str(index + 1) for index in new)}.")


@gesture
def regroup_channels(viewer: Viewer) -> None:
    """Make a section of each channel's file, or group such files again."""
    project = active(viewer)
    label = "Ungroup channels" if project.result.series.is_grouped else "Group channels"
    _edit(project, label, lambda result, work: sections.regroup_channels(result, work=work))


@gesture
def restore_autosave(viewer: Viewer) -> None:
    """Offer the newest work that was kept on the active series, or else on any other."""
    controller = controller_of(viewer)
    found = controller.offers() or controller.unsaved()
    if not found:
        raise InputError("There is no unsaved work to restore.")
    question = f"Restore the work on “{found[0].name}” from {when(found[0])}?"
    if dialogs.ask(dialogs.window(), question, "Restore"):
        restore(viewer, found[0])


@gesture
def restore(viewer: Viewer, kept: KeptWork) -> None:
    """Take up kept work: as one undo step if its series is active, or else by opening it."""
    controller = controller_of(viewer)
    project, offers = controller.project, controller.offers()
    if project and kept in offers:
        _lay_on(viewer, project, kept.path)
    else:
        try:
            project = open_with(viewer, lambda work: Project(read_project(kept.path, work=work)))
        except ImagesNotFound as error:
            project = _open_elsewhere(viewer, kept.path, error)
    if kept.is_autosave:
        project.mark_unsaved()
        controller.autosaves[project].take_over(kept)
    else:
        project.mark_saved(project.result, kept.path)
    controller.withdraw_offers()


@gesture
def discard(viewer: Viewer, kept: KeptWork) -> None:
    """Delete unsaved work, after asking."""
    question = f"Delete the unsaved work on “{kept.name}” from {when(kept)}?"
    if dialogs.ask(dialogs.window(), question, "Delete"):
        kept.path.unlink(missing_ok=True)
        controller_of(viewer).notes_changed.emit()


def when(kept: KeptWork) -> str:
    """Return the time of kept work as it is shown."""
    return f"{kept.time:%d %b %Y, %H:%M}".lstrip("0")


def active(viewer: Viewer) -> Project:
    """Return the active project, or raise `InputError`."""
    project = controller_of(viewer).project
    if project is None:
        raise InputError("No series is open.")
    return project


def near(viewer: Viewer) -> Path | None:
    """Return the folder of the active series, where file dialogs start."""
    project = controller_of(viewer).project
    paths = (section.path for section in (project.result.series.sections if project else ()))
    return next((path.parent for path in paths if path), None)


def open_with(viewer: Viewer, make: Callable[[Work], Project]) -> Project:
    """Make a project behind a dialog, and show it."""

    def prepare(work: Work) -> tuple[Project, list[Layer]]:
        project = make(work)
        work.report("Preparing the view", 0, 0)
        return project, make_layers(project)

    project, layers = wait_for("Opening", prepare)
    controller = controller_of(viewer)
    for layer in layers:  # Before napari first draws them.
        if isinstance(layer, Image):
            controller.screen.serve(layer)
    controller.tracker.close_untouched()
    controller.tracker.open(project, layers, pause=let_draw)
    return project


def _open_elsewhere(viewer: Viewer, path: Path, error: ImagesNotFound) -> Project:
    """Open a project file whose images are not where it says: they are open, or have moved."""
    project, parent = controller_of(viewer).project, dialogs.window()
    if project and not near(viewer):
        with suppress(ImagesNotFound):
            _lay_on(viewer, project, path)
            return project
    if dialogs.ask(parent, str(error), "Choose their folder…") and (
        folder := dialogs.choose_folder(parent, "Where are the images now?", path.parent)
    ):
        return open_with(viewer, lambda work: Project(read_project(path, folder=folder, work=work)))
    raise Cancelled


def _lay_on(viewer: Viewer, project: Project, path: Path) -> None:
    """Take up the work in a project file as one undo step of an open project."""
    series = project.result.series
    result = wait_for("Restoring", lambda work: read_project(path, series=series, work=work))
    keep_drawings(viewer, project)
    own, kept = project.result.settings, result.settings
    settings = replace(kept, name=kept.name or own.name, looks={**own.looks, **kept.looks})
    project.commit("Restore work", replace(result, settings=settings))
    project.add_drawings(result.drawings)
    view = controller_of(viewer).tracker.view
    if view and (settings.name, settings.looks) != (own.name, own.looks):
        view.show_looks()


def _edit(project: Project, label: str, function: Callable[[Result, Work], Result]) -> None:
    start = project.result
    project.commit_from(start, label, wait_for(label, lambda work: function(start, work)))


def keep_drawings(viewer: Viewer, project: Project) -> None:
    """Give a project its layers' drawings as they are now, whatever changed them."""
    view = next((v for v in controller_of(viewer).tracker.views if v.project is project), None)
    while view:
        view.keep_drawings(lambda _, find, take: take(wait_for("Reading the drawings", find)))
        if not view.followers.pending:  # or an alignment has moved them meanwhile
            return


def save_with(project: Project, path: Path, write: Callable[[Result], object]) -> Result:
    """Have a project written to `path` behind a dialog, and return what was written."""
    start = project.result

    def score_and_write(work: Work) -> Result:
        result = start.without_stale()
        if start.is_stale:  # Only what the last edits changed is measured.
            with suppress(InputError):  # The edits are kept although an image has gone.
                result = assess(start, work=work)
        write(result)
        return result

    saved = wait_for(f"Saving {path.name}", score_and_write)
    project.mark_saved(start, path)
    if start.is_stale and saved.is_assessed:
        project.take_scores(start, saved)
    return saved


@gesture
def _save(viewer: Viewer, path: Path) -> None:
    project, tracker = active(viewer), controller_of(viewer).tracker
    keep_drawings(viewer, project)
    save_with(project, path, lambda result: write_project(result, path))
    remember(path)
    if names := ", ".join(f"“{layer.name}”" for layer in tracker.unsaved_layers):
        dialogs.warn(
            f"Saved {path.name}, without {names}: only what is drawn on the stack's own planes "
            "belongs to a project. Use napari's File > Save for the rest."
        )
    else:
        dialogs.notify(f"Saved {path.name}.")
