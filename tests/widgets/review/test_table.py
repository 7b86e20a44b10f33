from pathlib import Path

from app_model.backends.qt import qkeysequence2modelkeybinding
from napari.layers import Image
from qtpy.QtGui import QKeySequence
from qtpy.QtWidgets import QToolButton

from slide_sequencer.widgets.actions.table import ACTIONS, MENUS


def test_the_manual_lists_every_action_with_its_keys():
    manual = (Path(__file__).parents[3] / "docs" / "review.md").read_text(encoding="utf-8")
    expected = [
        f"| {menu} | {row.text} | {', '.join(f'`{key}`' for key in row.keys)}"
        f"{' •' if row.reach else ''} | {row.tip} |"
        for menu, groups in MENUS.items()
        for group in groups
        for row in group
    ]
    listed = [line for line in manual.splitlines() if line[2:].split(" |")[0] in MENUS]
    assert listed == expected


def test_no_key_has_two_meanings():
    keys = [key for row in ACTIONS.values() for key in row.keys]
    assert len(keys) == len(set(keys))


def test_keys_are_clear_of_those_of_napari(strip, viewer):
    bar = strip.window().menuBar()
    theirs = [action for title in bar.actions() for action in title.menu().actions()]
    everywhere = {key.toString() for action in theirs for key in action.shortcuts()}
    assert "Ctrl+S" in everywhere
    for row in ACTIONS.values():
        for key in map(QKeySequence, row.keys):
            assert key.toString() not in {"", *everywhere}
            if row.reach:
                binding = qkeysequence2modelkeybinding(key)
                assert binding in viewer.keymap
                assert binding not in Image.class_keymap

    menus = [button.menu() for button in strip.findChildren(QToolButton) if button.menu()]
    assert {action.data() for menu in menus for action in menu.actions()} >= set(ACTIONS)
