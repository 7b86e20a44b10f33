from dataclasses import replace

import pytest
from qtpy.QtCore import Qt

from slide_sequencer.solvers.published.shapes import section_shapes
from slide_sequencer.widgets.features import FeaturesWidget


@pytest.fixture
def features(project, viewer, dock, settle):
    widget = dock(FeaturesWidget)
    viewer.show()
    settle()
    return widget


def test_nothing_is_measured_until_the_dock_is_seen(project, viewer, dock, settle):
    widget = dock(FeaturesWidget)
    settle()
    assert (widget.model.rowCount(), widget.plot) == (0, None)
    viewer.show()
    settle()
    assert widget.model.rowCount() == 12


def test_table_and_plot_follow_the_order(features, project, settle):
    first, *rest = project.arrangement.order
    project.commit("Edit", replace(project.arrangement, order=(*rest, None, first)))
    settle()
    model, sections = features.model, project.result.sections
    shapes = section_shapes(project.result, sections)
    last = [model.index(11, column).data() for column in range(5)]
    assert last == [sections[11].name, *(f"{value:.3f}" for value in shapes[11])]
    assert model.headerData(11, Qt.Orientation.Vertical, Qt.ItemDataRole.DisplayRole) == "13"
    x, y = features.plot.figure.axes[0].lines[0].get_data()
    assert (x.tolist(), y.tolist()) == ([*range(1, 12), 13], shapes[:, 0].tolist())


def test_table_pictures_and_strip_share_the_current_section(features, project, qtbot, settle):
    pictures = [features.hog_picture.pixmap().toImage()]
    middle = features.table.visualRect(features.model.index(2, 1)).center()
    qtbot.mouseClick(features.table.viewport(), Qt.MouseButton.LeftButton, pos=middle)
    settle()
    assert (project.current, project.selection) == (2, (2,))
    pictures.append(features.hog_picture.pixmap().toImage())
    features.cell_size.setValue(20)
    settle()
    pictures.append(features.hog_picture.pixmap().toImage())
    assert pictures[0] != pictures[1] != pictures[2]
    project.selection, project.current = [6, 7], 7
    assert (features.table.currentIndex().row(), project.selection) == (7, (6, 7))


def test_a_gap_has_no_picture_and_closing_the_series_is_harmless(features, project, viewer, settle):
    project.commit("Gap", replace(project.arrangement, order=(*project.arrangement.order, None)))
    project.go_to(12)
    settle()
    assert features.hog_picture.pixmap().isNull()
    viewer.layers.clear()
    settle()
    assert not features.table.isVisible()
