"""The manual in a window, from the pages that come with the package."""

import re
from importlib.resources import files
from pathlib import Path

from qtpy.QtCore import Qt, QUrl
from qtpy.QtGui import QColor, QDesktopServices, QImage, QTextCursor, QTextDocument
from qtpy.QtWidgets import QDialog, QHBoxLayout, QListWidget, QTextBrowser, QWidget

FIRST, KEYS = "tutorial.md", "review.md#actions-and-keys"
SIZE = 1100, 720
#: Pictures are shown no wider than this.
PICTURE_WIDTH = 760
#: Reads on both of napari's themes.
LINK = "#3d8fe0"


def show_manual(parent: QWidget, page: str = FIRST) -> "Manual":
    """Bring a window's one `Manual` to the front, at a page of ``docs``."""
    window = parent.window() or parent
    manual = window.findChild(Manual) or Manual(window)
    manual.show()
    manual.go_to(QUrl.fromLocalFile(f"{manual.root}/docs/").resolved(QUrl(page)))
    manual.raise_()
    manual.activateWindow()
    return manual


class Manual(QDialog):
    """The pages that the README lists, beside the one that is open."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Slide Sequencer manual")
        self.resize(*SIZE)
        self.root = _root()
        readme = (self.root / "README.md").read_text("utf-8")
        listed = re.findall(r"^\| \[(.+?)\]\((docs/.+?)\)", readme, re.MULTILINE)
        self._pages = {self.root / page: title for title, page in [("About", "README.md"), *listed]}
        self._page = self.root / "README.md"
        self.contents, self.text = QListWidget(), _Browser()
        self.contents.addItems(list(self._pages.values()))
        self.contents.setFixedWidth(self.contents.sizeHintForColumn(0) + 30)
        self.text.setOpenLinks(False)
        self.text.document().setDocumentMargin(16)
        layout = QHBoxLayout(self)
        layout.addWidget(self.contents)
        layout.addWidget(self.text, 1)
        self.contents.currentRowChanged.connect(self._turn_to)
        self.text.anchorClicked.connect(self.go_to)

    def go_to(self, link: QUrl) -> None:
        """Follow a link of the open page. One that leaves the manual goes to the system."""
        url = QUrl.fromLocalFile(str(self._page)).resolved(link)
        page = Path(url.toLocalFile())
        if not url.isLocalFile() or page not in self._pages:
            QDesktopServices.openUrl(url)
            return
        self.contents.setCurrentRow(list(self._pages).index(page))
        block, scroll = self.text.document().begin(), self.text.verticalScrollBar()
        while block.isValid():
            anchor = re.sub(r"[^\w -]", "", block.text().lower()).replace(" ", "-")
            if block.blockFormat().headingLevel() and anchor == url.fragment():
                place = self.text.document().documentLayout().blockBoundingRect(block)
                scroll.setMaximum(max(scroll.maximum(), round(place.top())))
                scroll.setValue(round(place.top()))
                return
            block = block.next()
        scroll.setValue(0)

    def _turn_to(self, row: int) -> None:
        self._page = list(self._pages)[row]
        self.text.setSearchPaths([str(self._page.parent)])
        self.text.setMarkdown(self._page.read_text("utf-8"))
        if (document := self.text.document()) is not None:
            _colour_links(document)


class _Browser(QTextBrowser):
    def loadResource(self, kind: int, name: QUrl) -> object:
        picture = QImage(str(Path(self.searchPaths()[0], name.path())))
        if picture.width() <= PICTURE_WIDTH:
            return picture
        return picture.scaledToWidth(PICTURE_WIDTH, Qt.TransformationMode.SmoothTransformation)


def _colour_links(document: QTextDocument) -> None:
    """Replace Qt's dark blue, which cannot be read on a dark theme."""
    block, links = document.begin(), []
    while block.isValid():
        links += [(block.position(), run) for run in block.textFormats() if run.format.isAnchor()]
        block = block.next()
    for start, run in links:
        cursor, look = QTextCursor(document), run.format
        cursor.setPosition(start + run.start)
        cursor.setPosition(start + run.start + run.length, QTextCursor.MoveMode.KeepAnchor)
        look.setForeground(QColor(LINK))
        cursor.setCharFormat(look)


def _root() -> Path:
    """Return the folder of the README: the checkout that is running, or the installed copy."""
    checkout = Path(__file__).resolve().parents[3]
    if (checkout / "napari.yaml").is_file():
        return checkout
    return Path(str(files("slide_sequencer_manifest") / "README.md")).resolve().parent
