"""What is carried in a drag between the strip and the tray."""

from qtpy.QtCore import QMimeData, QPoint, QRect, Qt
from qtpy.QtGui import QDrag
from qtpy.QtWidgets import QListView

#: A drag carries no data: what moves is the selection of the view where it began.
MIME_TYPE = "application/x-slide-sequencer-selection"
#: The height of the picture under the pointer, which must not hide the drop marker.
CARRIED_HEIGHT = 48


def start_drag(view: QListView, item: QRect) -> None:
    """Drag the selection of a view, with a small copy of one item beside the pointer."""
    viewport = view.viewport()
    assert viewport is not None
    picture = viewport.grab(item)
    picture = picture.scaledToHeight(
        round(CARRIED_HEIGHT * picture.devicePixelRatio()),
        Qt.TransformationMode.SmoothTransformation,
    )
    data = QMimeData()
    data.setData(MIME_TYPE, b"")
    drag = QDrag(view)
    drag.setMimeData(data)
    drag.setPixmap(picture)
    drag.setHotSpot(QPoint(-12, -12))
    drag.exec(Qt.DropAction.MoveAction)
