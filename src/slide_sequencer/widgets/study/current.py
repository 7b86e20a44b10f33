"""The one series of a study that is in the viewer."""

from collections.abc import Mapping

from napari import Viewer

from slide_sequencer.model import Work
from slide_sequencer.plugin.tracker import Tracker
from slide_sequencer.project import Project
from slide_sequencer.study import Member
from slide_sequencer.study.running import calibrated
from slide_sequencer.widgets import commands
from slide_sequencer.widgets.controller import controller_of


class OpenSeries:
    """Opens a series of a study, and keeps the work on it in the study's folder.

    Opening, `keep` and `close` wait behind a dialog, and raise what `wait_for` does.

    Attributes
    ----------
    was_ordered
        Whether it was in order when it was last opened or kept.
    """

    def __init__(
        self, viewer: Viewer, member: Member, calibration: Mapping[str, float | None]
    ) -> None:
        def make(work: Work) -> Project:
            result = calibrated(member.open(progress=work.progress), calibration)
            # Save must not replace a project file that an edited table has overtaken.
            overtaken = member.project.exists() and member.saved != member.project
            return Project(result, path=None if overtaken else member.project)

        self._viewer, self.member = viewer, member
        self.project = commands.open_with(viewer, make)
        self.was_ordered = member.is_ordered(self.project.result)
        self._saved_alone = False
        self.project.saved.connect(self._note_saving)

    @property
    def is_shown(self) -> bool:
        """Whether the user has left its layers in the viewer."""
        return any(view.project is self.project for view in self._tracker.views)

    @property
    def has_news(self) -> bool:
        """Whether it has work that is not in both its project file and its table."""
        return self.project.modified or self._saved_alone

    def keep(self) -> None:
        """Write its project file and its table, if there is anything new."""
        commands.keep_drawings(self._viewer, self.project)
        if self.has_news:
            saved = commands.save_with(self.project, self.member.project, self.member.save)
            self.was_ordered, self._saved_alone = self.member.is_ordered(saved), False

    def keep_at_once(self) -> None:
        """As `keep`, for a window that is closing: with no dialog, and no new scores."""
        if self.has_news:
            self.member.save(self.project.result)
            self.project.mark_saved(self.project.result, self.member.project)

    def close(self) -> None:
        """Keep its work, and take its layers from the viewer."""
        self.keep()
        for view in list(self._tracker.views):
            if view.project is self.project:
                for layer in (*view.followers.layers, *view.layers):
                    self._viewer.layers.remove(layer)

    @property
    def _tracker(self) -> Tracker:
        return controller_of(self._viewer).tracker

    def _note_saving(self) -> None:
        self._saved_alone = True
