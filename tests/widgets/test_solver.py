from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QPushButton

import slide_sequencer
from slide_sequencer.model import Move, Run, edits
from slide_sequencer.solvers import SOLVERS, get_solver
from slide_sequencer.widgets import dialogs
from slide_sequencer.widgets.solver import SolverWidget
from slide_sequencer.widgets.solver.scoring import CORRECTED, NAMES, TABLE


@pytest.fixture
def solver(project, dock):
    return dock(SolverWidget)


@pytest.fixture
def truth(project, shuffled):
    """The sections in their true order."""
    return tuple(project.result.series.sections[i].id for i in np.argsort(shuffled[1]))


def choose(combo, text):
    combo.setCurrentText(text)
    combo.activated.emit(combo.currentIndex())


def test_run_works_at_once_and_is_one_undo_step(solver, project, truth, settle):
    opened = project.arrangement
    assert "Press Run" in solver.report.summary.text()
    solver.run_button.click()
    assert not solver.run_button.isEnabled()
    solver.run_button.click()
    settle()
    assert project.arrangement.placed in (truth, truth[::-1])
    assert "12 sections ordered by match" in solver.report.summary.text()
    solver.run_button.click()
    settle()
    project.undo()
    assert (project.arrangement, project.undo_label) == (opened, None)
    assert "Press Run" in solver.report.summary.text()


def test_forms_start_at_the_defaults_and_baselines_are_under_advanced(solver):
    for name in SOLVERS:
        method = get_solver(name)
        assert solver.forms[name].asdict() == method.parameters().model_dump()
        assert solver.choices[name].isVisibleTo(solver) != method.advanced
    solver.advanced.toggleButton().click()
    assert solver.choices["olo"].isVisibleTo(solver)


def test_a_baseline_is_never_chosen_unseen(solver):
    solver.choices["hc"].setChecked(True)
    assert solver.choices["hc"].isVisibleTo(solver)


def test_the_form_and_the_seed_reach_the_run(solver, project, settle):
    solver.parameters.toggleButton().click()
    solver.choices["som"].click()
    assert [name for name, form in solver.forms.items() if form.native.isVisibleTo(solver)] == [
        "som"
    ]
    solver.forms["som"].restarts.value = 2
    solver.forms["som"].scaling.value = "range"
    solver.seed.setValue(7)
    solver.run_button.click()
    settle()
    run = project.result.run
    assert (run.solver, run.seed, project.undo_label) == ("som", 7, "Run som")
    assert (run.parameters["restarts"], run.parameters["scaling"]) == (2, "range")
    assert run.notes[0] in solver.report.summary.text()


def test_bad_parameters_give_a_message_and_change_nothing(solver, project, settle, messages):
    solver.choices["som"].click()
    for name in ("area", "mean_distance", "diameter", "eccentricity"):
        solver.forms["som"][name].value = 0
    solver.run_button.click()
    settle()
    assert "at least one feature" in messages[-1]
    assert project.undo_label is None
    assert solver.run_button.isEnabled()


def test_cancel_leaves_the_order(solver, project, settle):
    solver.run_button.click()
    solver.job.cancel_button.click()
    settle()
    assert project.undo_label is None
    assert solver.run_button.isEnabled()


def test_an_edit_during_a_run_stands(solver, project, settle, messages):
    solver.run_button.click()
    edited = edits.with_order(project.arrangement, project.arrangement.order[::-1])
    project.commit("Reverse", edited)
    settle()
    assert project.arrangement == edited
    assert "not applied" in messages[-1]
    assert (solver.warning.isHidden(), solver.warning.text()) == (False, messages[-1])
    solver.run_button.click()
    settle()
    assert (solver.warning.isHidden(), project.undo_label) == (True, "Run match")


def test_check_my_order_keeps_a_right_order(solver, project, truth, settle):
    project.commit("Sort", edits.with_order(project.arrangement, truth))
    solver.choices["som"].click()
    solver.check_button.click()
    settle()
    assert project.arrangement.placed == truth
    assert "The check found nothing to change" in solver.report.summary.text()


def test_a_click_on_a_move_selects_its_section(solver, project, qtbot):
    section = project.result.sections[5]
    moves = (Move(section.id, 2, 6, "<b>It fits</b> here"),)
    project.commit("Check", replace(project.result, run=Run("match", {}, 0, True, moves=moves)))
    rows = solver.report.sections
    assert rows.item(0).text() == f"{section.name}: from 2 to 6\n<b>It fits</b> here"
    middle = rows.visualItemRect(rows.item(0)).center()
    qtbot.mouseClick(rows.viewport(), Qt.MouseButton.LeftButton, pos=middle)
    assert (project.current, project.selection) == (5, (5,))


def test_sections_set_aside_are_counted_and_listed(solver, project):
    order = project.arrangement.order
    project.commit("Aside", replace(project.arrangement, order=order[1:], aside={order[0]: "Torn"}))
    assert "11 sections, and 1 set aside" in solver.report.summary.text()
    assert solver.report.sections.item(0).text().endswith("set aside\nTorn")


def test_scores_against_the_names_follow_edits(solver, project, settle):
    choose(solver.scoring.reference, NAMES)
    settle()
    assert "τ 1.0000" in solver.scoring.text.text()
    first, *rest = project.arrangement.order
    project.commit("Move", edits.with_order(project.arrangement, (*rest, first)))
    settle()
    assert "wrong joins 1, moves 1" in solver.scoring.text.text()


def test_a_run_is_scored_against_the_corrected_order(solver, project, settle):
    choose(solver.scoring.reference, CORRECTED)
    settle()
    assert "Run a solver" in solver.scoring.text.text()
    solver.run_button.click()
    settle()
    a, b, c, *rest = project.arrangement.order
    project.commit("Move", edits.with_order(project.arrangement, (a, c, b, *rest)))
    settle()
    assert "wrong joins 2, moves 1" in solver.scoring.text.text()


def test_scores_against_a_table(
    open_series, dock, shuffled, tmp_path, monkeypatch, settle, messages
):
    for index, image in enumerate(shuffled[0][:4]):
        Image.fromarray(image).save(tmp_path / f"{index}.png")
    project, table = open_series(tmp_path), tmp_path / "truth.csv"
    scoring = dock(SolverWidget).scoring
    monkeypatch.setattr(dialogs, "choose_files", lambda *_: [table])
    table.write_text("nothing of use")
    choose(scoring.reference, TABLE)
    settle()
    assert "truth.csv" in messages[-1]
    assert (scoring.reference.currentText(), scoring.score) == ("None", None)

    table.unlink()
    a, b, c, d = project.arrangement.order
    reference = edits.with_order(project.arrangement, (b, a, c, d))
    slide_sequencer.save(replace(project.result, arrangement=reference), table)
    choose(scoring.reference, TABLE)
    settle()
    assert (scoring.reference.currentText(), scoring.score.ranks) == (TABLE, (1, 0, 2, 3))


def test_the_report_leads_to_the_first_doubt(solver, project, truth, viewer, settle):
    assert solver.report.review_button.isHidden()
    solver.run_button.click()
    settle()
    project.commit("Move", edits.with_order(project.arrangement, [*truth[6:], *truth[:6]]))
    settle()
    solver.report.review_button.click()
    assert project.current == len(truth) - 7
    assert "Compare (Slide Sequencer)" in viewer.window.dock_widgets


def test_presets_fill_the_form_and_zero_reads_automatic(solver):
    form = solver.forms["som"]
    assert form["sigma"].native.text() == "Automatic"
    histology, _, defaults = solver.presets["som"].findChildren(QPushButton)
    histology.click()
    assert (form["sigma"].value, form["area"].value, form["squared"].value) == (20, 0.15, False)
    defaults.click()
    assert form.asdict() == get_solver("som").parameters().model_dump()


def test_the_solvers_are_compared_and_the_order_stays(solver, project, truth, settle):
    project.commit("True", edits.with_order(project.arrangement, truth))
    solver.forms["som"]["restarts"].value = 1
    for weight in ("area", "mean_distance", "diameter", "eccentricity"):
        solver.forms["som"][weight].value = 0
    solver.compare_button.click()
    settle()
    rows = {name: rest for name, *rest in solver.comparison.rows}
    assert (tuple(rows), rows["match"][:3]) == (SOLVERS, ["1.0000", "1.0000", "0"])
    assert rows["som"] == ["SOM needs at least one feature with a weight above 0."]
    assert (project.undo_label, solver.plots_button.isHidden()) == ("True", True)
