"""The Export dock."""

import re
from collections.abc import Callable
from pathlib import Path
from textwrap import shorten
from typing import Any

from napari import Viewer
from qtpy.QtCore import QLocale
from qtpy.QtWidgets import QFileDialog, QLineEdit, QVBoxLayout
from superqt.utils import signals_blocked

from slide_sequencer.exports import FORMATS, Export
from slide_sequencer.model import InputError, Result, Series, Work
from slide_sequencer.ordering import up_to_date
from slide_sequencer.widgets import dialogs
from slide_sequencer.widgets.actions import gestures
from slide_sequencer.widgets.base import ProjectWidget
from slide_sequencer.widgets.buttons import button, main_button
from slide_sequencer.widgets.export.choices import Choices
from slide_sequencer.widgets.export.ends import Ends
from slide_sequencer.widgets.export.others import OtherImages, with_others
from slide_sequencer.widgets.export.quick import beside
from slide_sequencer.widgets.forms import choice, fold, form, row
from slide_sequencer.widgets.lengths import LengthBox, interval_box
from slide_sequencer.widgets.worker import Latest

FORMAT_TITLES = {entry.title: name for name, entry in FORMATS.items()}
REDUCTIONS = {"Full": 1} | {f"Reduced {factor} times": factor for factor in (2, 4, 8, 16, 32)}
COMPRESSIONS = {"Lossless": "lossless", "JPEG, lossy": "jpeg"}
KINDS = {"Automatic": None, "Intensities": False, "Labels": True}
MORE = "More options"
#: A longer note, such as a list of many sections, is cut short; the record has all of it.
NOTE_LENGTH = 300


class ExportWidget(ProjectWidget):
    """Exports what the viewer shows, in any of the formats."""

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        self._estimating = Latest(self)
        self._folder = Path.home()
        self._stain_ending = ""
        self.ends = Ends()
        self.reverse_button = button(
            "Reverse the order", "The images cannot tell which end was cut first", self._reverse
        )
        self.format = choice(FORMAT_TITLES, "The kind of file or folder to make")
        self.purpose = dialogs.plain_label()
        self.output, self.others = QLineEdit(), OtherImages()
        self.output.setToolTip("What to make; the order table and a record come with it")
        self.browse_button = button("…", "Choose where to export", self._browse)
        self.aligned = choice(
            dict.fromkeys(("Off", "Rigid", "Elastic")),
            "Rigid lays each section on its neighbours, and Elastic warps it too",
        )
        self.reduction = choice(REDUCTIONS, "Make the images smaller")
        self.compression = choice(
            COMPRESSIONS, "JPEG suits 8-bit slides, as OME-TIFF; it changes their values"
        )
        self.labels = choice(
            KINDS, "Labels and masks get no new values when they are turned or reduced"
        )
        self.pixel_size, self.thickness, self.interval = LengthBox(), LengthBox(), interval_box()
        self.pixel_size.setToolTip("The width of one pixel at full size")
        self.thickness.setToolTip("How thick each section was cut")
        self._boxes: tuple[Any, ...] = self.pixel_size, self.thickness, self.interval
        self.choices = Choices(self)
        self.more = fold(MORE, "Size, compression, cleaning, a region, and other images")
        self.estimate = dialogs.plain_label()
        self.export_button = main_button(
            "Export", "Write the sections as the viewer shows them", self._export
        )
        self._lay_out()
        self._connect()
        self.follow()

    def _lay_out(self) -> None:
        choices = self.choices
        self._form = form(
            ("Format", self.format),
            (self.purpose,),
            ("Save as", row(self.output, self.browse_button)),
            ("Aligned", self.aligned),
            ("Stain", choices.stain),
            ("Pixel size", self.pixel_size),
            ("Thickness", self.thickness),
            ("One section in", self.interval),
        )
        rare = form(
            ("Size", self.reduction),
            (row(choices.tissue_only, choices.even),),
            ("Region", row(choices.region, choices.draw_button)),
            ("Images", self.others),
            ("Compression", self.compression),
            ("Values", self.labels),
        )
        self.more.content().layout().addLayout(rare)
        layout = QVBoxLayout(self.body)
        layout.addWidget(self.ends)
        layout.addWidget(self.reverse_button)
        layout.addLayout(self._form)
        layout.addWidget(self.export_button)
        layout.addWidget(self.estimate)
        layout.addWidget(self.more)
        layout.addStretch()

    def _connect(self) -> None:
        self.format.currentIndexChanged.connect(self._fit_name)
        self.format.currentIndexChanged.connect(self._align_for_mesh)
        self.output.editingFinished.connect(self._fit_format)
        self.others.changed.connect(self._update_estimate)
        self.reduction.currentIndexChanged.connect(self._update_estimate)
        self.compression.currentIndexChanged.connect(self._update_estimate)
        self.labels.currentIndexChanged.connect(lambda: self._set(labels=self.labels.currentData()))
        self.aligned.currentIndexChanged.connect(lambda n: self._set(aligned=n > 0, elastic=n > 1))
        self.pixel_size.valueChanged.connect(lambda size: self._set(pixel_size=size or None))
        self.thickness.valueChanged.connect(lambda size: self._set(thickness=size or None))
        self.interval.valueChanged.connect(lambda count: self._set(interval=count))
        for box in self._boxes:
            box.setKeyboardTracking(False)
        self.choices.changed.connect(self._update_estimate)
        self.choices.stain.currentIndexChanged.connect(self._fit_name)
        self.job.busy_changed.connect(self.export_button.setDisabled)

    def on_project(self) -> None:
        if self.project is not None:
            out = _usual_output(self.project.result.series)
            self._folder = self.others.near = out.parent
            self.others.text.clear()
            self.output.setText(str(out))
            self._stain_ending = ""
            self.choices.follow(self.controller.tracker.view)
            self._fit_name()
        self._show()

    def on_result(self, previous: Result) -> None:
        self._show()

    def on_front(self) -> None:
        self._update_estimate()

    def _show(self) -> None:
        view = self.controller.tracker.view
        self.ends.show_stack(view.planes.stack if view else None)
        self.choices.follow(view)
        if view is None:
            return
        result = view.project.result
        self._form.setRowVisible(self.choices.stain, self.choices.has_stains)
        with signals_blocked(self.aligned):
            self.aligned.setCurrentIndex(result.settings.aligned + result.settings.warped)
        with signals_blocked(self.labels):
            self.labels.setCurrentIndex(list(KINDS.values()).index(result.settings.labels))
        thickness = result.settings.thickness or result.series.spacing
        values = view.planes.stack.pixel_size or 0, thickness or 0, result.settings.interval
        for box, value in zip(self._boxes, values, strict=True):
            # Scores arrive at any time, and must not wipe out what is being typed.
            if abs(box.value() - value) > 1e-6 or not box.hasFocus():
                with signals_blocked(box):
                    box.setValue(value)
        self._update_estimate()

    def _set(self, **settings: object) -> None:
        if self.project is not None:
            self.project.update_settings(**settings)
            self._show()

    def _reverse(self) -> None:
        if self.project is not None:
            gestures.reverse_all(self.project)

    def _align_for_mesh(self) -> None:
        if self.format.currentData() == "mesh":
            self._set(aligned=True)

    def _fit_name(self) -> None:
        """Name the output for the format, and for the stain, so that the next replaces none."""
        entry = FORMATS[self.format.currentData()]
        self.purpose.setText(f"For {entry.purpose}")
        self.choices.offer(entry.takes)
        self.compression.setEnabled(entry.takes_jpeg)
        if not entry.takes_jpeg:
            self.compression.setCurrentIndex(0)
        if name := self.output.text().strip().rstrip("/\\"):
            name, stain = entry.named(name), self.choices.chosen_stain
            if (ending := f"_{_file_name(stain)}" if stain else "") != self._stain_ending:
                suffix = next((suffix for suffix in entry.suffixes if name.endswith(suffix)), "")
                name = name.removesuffix(suffix).removesuffix(self._stain_ending) + ending + suffix
                self._stain_ending = ending
            self.output.setText(str(self._folder / Path(name).expanduser()))
        self._update_estimate()

    def _fit_format(self) -> None:
        """Choose the format that a name has been given, unless it suits the chosen one."""
        name = self.output.text().strip()
        suited = [
            key for key, entry in FORMATS.items() if entry.suffixes and entry.named(name) == name
        ]
        if suited and self.format.currentData() not in suited:
            self.format.setCurrentIndex(self.format.findData(suited[0]))
        self._fit_name()

    def _browse(self) -> None:
        name, _ = QFileDialog.getSaveFileName(
            self,
            "Export as",
            self.output.text(),
            options=QFileDialog.Option.DontConfirmOverwrite,  # Export asks.
        )
        if name:
            self.output.setText(name)
            self._fit_format()

    def _request(self) -> Callable[[Work], Export]:
        """Return a function that checks the export as it is set up now, on any thread."""
        assert self.project is not None
        result, out, others = self.project.result, self.output.text(), self.others.folder
        options = {
            "format": self.format.currentData(),
            "downsample": self.reduction.currentData(),
            "compression": self.compression.currentData(),
        }

        problem = ""
        try:
            options |= self.choices.options()
        except InputError as error:
            problem = str(error)

        def check(work: Work) -> Export:
            if problem:
                raise InputError(problem)
            if not out.strip():
                raise InputError("Choose where to save the export.")
            return Export(result, out, **with_others(result, others, options))

        return check

    def _update_estimate(self) -> None:
        choices, boxes = self.choices, (self.reduction, self.compression, self.labels)
        texts = choices.region.text(), self.others.folder
        changed = [box.currentIndex() for box in boxes]
        changed += choices.tissue_only.isChecked(), choices.even.isChecked(), *map(bool, texts)
        count = sum(map(bool, changed))
        self.more.setText(f"{MORE} ({count} set)" if count else MORE)
        if self.project is not None and self.in_front:
            check = self._request()
            self._estimating.start(
                lambda work: _describe(check(work)),
                self.estimate.setText,
                lambda error: self.estimate.setText(f"⚠ {error}"),
            )

    def _export(self) -> None:
        for box in self._boxes:  # On macOS a button takes no focus, so typing has not ended.
            if box.hasFocus():
                box.interpretText()
        self._fit_format()
        self.job.start("Checking", self._request(), self._write)

    def _write(self, export: Export) -> None:
        taken = export.replaces
        if taken and not dialogs.ask(self, f"{taken[0]} exists. Replace it?", "Replace"):
            return

        def done(paths: list[Path]) -> None:
            dialogs.notify(f"Exported {export.out.name}.")
            self._estimating.cancel()
            self.estimate.setText(
                "\n".join(["✓ Written:", *(p.name for p in paths), *_notes(export)])
            )

        def write(_: object = None) -> None:
            self.job.start("Exporting", lambda w: export.write(overwrite=bool(taken), work=w), done)

        result = export.result
        if result.settings.warped and not result.is_fitted:
            # Or the export and the viewer would each measure every join, side by side.
            self.job.start("Aligning", lambda w: up_to_date(result, work=w), write, measures=True)
        else:
            write()


def _file_name(text: str) -> str:
    return re.sub(r'[\\/:*?"<>|]', "_", text)


def _notes(export: Export) -> list[str]:
    return [shorten(note, NOTE_LENGTH, placeholder=" … (see the record)") for note in export.notes]


def _usual_output(series: Series) -> Path:
    return beside(series) / f"{_file_name(series.name)}_ordered"


def _describe(export: Export) -> str:
    size = QLocale.c().formattedDataSize(export.size, 1, QLocale.DataSizeFormat.DataSizeSIFormat)
    lines = [f"About {size}, or less if it compresses."]
    if FORMATS[export.format].is_volume:
        planes, rows, columns, channels = export.stack.shape
        kind = "RGB" if export.stack.rgb else "grey" if channels == 1 else f"{channels} channels"
        lines.insert(0, f"{planes} planes of {columns} × {rows}, {kind}, {export.stack.dtype}.")
    if spacing := export.stack.spacing:
        lines.append(f"Sections lie {spacing:g} µm apart.")
    return "\n".join([*lines, *_notes(export)])
