"""The page of the Segmentation dock in which the user reviews how slides are split."""

from functools import partial

from qtpy.QtCore import QSize, QTimer, Signal
from qtpy.QtWidgets import QComboBox, QGridLayout, QVBoxLayout, QWidget

from slide_sequencer.model import Array, Section, SectionId, Series
from slide_sequencer.plugin.outline_layers import OutlineLayers
from slide_sequencer.plugin.view import SeriesView
from slide_sequencer.readers import thumbnail, uncrop
from slide_sequencer.readers.split import find_regions, regions_of, slides_of, split_result
from slide_sequencer.tissue.outlines import Direction, in_reading_order
from slide_sequencer.widgets import dialogs
from slide_sequencer.widgets.buttons import button, tool_button
from slide_sequencer.widgets.joins import counted
from slide_sequencer.widgets.segmentation.gallery import Gallery
from slide_sequencer.widgets.worker import JobBar, Latest, Task

#: The longer side of the picture on which outlines are edited.
PICTURE_SIDE = 1536
DIRECTIONS: dict[str, Direction | None] = {
    "Order on each slide is not known": None,
    "Consecutive, row by row": "rows",
    "Consecutive, column by column": "columns",
    "Consecutive, snaking along the rows": "snake",
}
TOOLS = {
    "select": ("Select", "Move or resize an outline; Shift selects several"),
    "add_rectangle": ("Draw box", "Drag a box around a section"),
    "add_polygon_lasso": ("Draw freely", "Drag around a section"),
    "add_line": ("Cut in two", "Drag a line through an outline that holds two sections"),
}


class SplitPage(QWidget):
    """The outlines on every slide, which change the series only when they are accepted.

    Attributes
    ----------
    regions
        The outlines as found and edited, by slide.
    """

    accepted = Signal()

    def __init__(self, job: JobBar) -> None:
        super().__init__()
        self.overlay: OutlineLayers | None = None
        self.regions: dict[SectionId, list[Array]] = {}
        self._job, self._picture = job, Latest(self)
        self._series: Series | None = None
        self._slides: list[Section] = []
        self._current: int | None = None
        self.summary = dialogs.plain_label()
        self.gallery = Gallery(QSize(124, 64))
        self.gallery.currentRowChanged.connect(self._open_slide)
        self.tools = {
            mode: tool_button(*texts, partial(self._use, mode)) for mode, texts in TOOLS.items()
        }
        self.merge = button("Merge", "Make one section of the selected outlines", self._merge)
        self.delete = button("Delete", "Remove the selected outlines", self._delete)
        self.direction = QComboBox()
        self.direction.addItems(DIRECTIONS)
        self.direction.setToolTip(
            "Consecutive sections are joined in the order of their numbers, "
            "so that each slide moves as a block"
        )
        self.direction.currentIndexChanged.connect(self._redraw)
        self.again = button("Find again", "Discard your changes to the outlines", self._find)
        self.whole = button("Remove all", "Remove every outline", lambda: self._take({}))
        self.accept = button("Accept", "Make each outline a section", self._accept)
        job.busy_changed.connect(self._describe)

        grid = QGridLayout()
        for index, widget in enumerate([*self.tools.values(), self.merge, self.delete]):
            grid.addWidget(widget, *divmod(index, 3))
        grid.addWidget(self.direction, 2, 0, 1, 3)
        for column, widget in enumerate((self.again, self.whole, self.accept)):
            grid.addWidget(widget, 3, column)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(4, 6, 4, 4)
        layout.addWidget(self.summary)
        layout.addWidget(self.gallery, 1)
        layout.addLayout(grid)

    def follow(self, view: SeriesView | None) -> None:
        """Show the slides of a series in its place; None shows the series again."""
        series = view.project.result.series if view else None
        if self.overlay and (self.overlay.view is not view or series is not self._series):
            self._picture.cancel()
            self.overlay.remove()
            self.overlay = None
        if view is None or series is None:
            return
        if self.overlay is None:
            self.overlay, self._current = OutlineLayers(view), None
            self.overlay.edited.connect(self._edit)
            self.overlay.shapes.events.mode.connect(self._show_tool)
        if series is not self._series:
            self._series = series
            self._slides = [slide for slide in slides_of(series) if not slide.problem]
            self._take(regions_of(series))
            if not self.regions:
                self._find()
        if (current := view.project.current) != self._current:
            self._current = current
            section = series.by_id.get(view.project.arrangement.order[current] or "")
            self.gallery.mark(self._slides.index(uncrop(section)[0]) if section else 0)
            self._open_slide(self.gallery.currentRow())

    def _find(self) -> None:
        def take(regions: dict[SectionId, list[Array]]) -> None:
            if series is self._series:
                self._take(regions)

        if (series := self._series) is not None:
            self._job.cancel()  # It may still be searching the series before.
            task = Task(self, lambda work: find_regions(series, work=work), take)
            self._job.watch("Finding sections", task)

    def _take(self, regions: dict[SectionId, list[Array]]) -> None:
        self.regions = {slide: outlines for slide, outlines in regions.items() if outlines}
        shown = dict(self.regions)
        counts = [len(shown.get(slide.id, ())) for slide in self._slides]
        self.gallery.set_sections(
            self._slides,
            [counted(count, "section") if count else "whole" for count in counts],
            lambda slide: [outline / slide.shape[::-1] for outline in shown.get(slide.id, ())],
        )
        self._describe()
        self._redraw()

    def _describe(self) -> None:
        count = sum(map(len, self.regions.values()))
        if self._job.busy:
            text = "Looking for sections…"
        elif count:
            text = (
                f"{counted(count, 'section')} on {counted(len(self.regions), 'slide')}. "
                "Click a slide to correct its outlines, then press Accept."
            )
        else:
            text = "No outlines: each image is one section. If one holds several, draw around them."
        self.summary.setText(text)
        for widget in (self.again, self.whole, self.accept):
            widget.setEnabled(not self._job.busy)

    def _numbered(self, slide: Section) -> list[Array]:
        direction = DIRECTIONS[self.direction.currentText()]
        return in_reading_order(self.regions.get(slide.id, ()), direction or "rows")

    def _open_slide(self, row: int) -> None:
        def show(picture: Array) -> None:
            if self.overlay and self.overlay.view.layers:
                self.overlay.show(slide, picture, self._numbered(slide))

        if row >= 0:
            slide = self._slides[row]
            self._picture.start(lambda _: thumbnail(slide, PICTURE_SIDE), show)

    def _redraw(self) -> None:
        if self.overlay and self.overlay.slide:
            self.overlay.draw(self._numbered(self.overlay.slide))

    def _edit(self, outlines: list[Array]) -> None:
        if self.overlay and (slide := self.overlay.slide):
            # Not at once: napari is still inside the mouse event that made the change.
            QTimer.singleShot(0, lambda: self._take({**self.regions, slide.id: outlines}))

    def _use(self, mode: str) -> None:
        if self.overlay:
            self.overlay.use(mode)
        self._show_tool()

    def _show_tool(self) -> None:
        for mode, tool in self.tools.items():
            tool.setChecked(self.overlay is not None and self.overlay.shapes.mode == mode)

    def _merge(self) -> None:
        if self.overlay and not self.overlay.merge_selected():
            self._use("select")
            dialogs.notify("Select two or more outlines first: hold Shift and click each.")

    def _delete(self) -> None:
        if self.overlay and self.overlay.shapes.selected_data:
            self.overlay.shapes.remove_selected()
        else:
            self._use("select")
            dialogs.notify("Select an outline first.")

    def _accept(self) -> None:
        if self.overlay:
            view, direction = self.overlay.view, DIRECTIONS[self.direction.currentText()]
            project = view.project
            result = split_result(project.result, self.regions, consecutive=direction)
            self.follow(None)
            project.commit("Split slides" if self.regions else "Keep slides whole", result)
            view.viewer.fit_to_view(layers=view.layers)
            self.accepted.emit()
