"""The projects, tables and folders that were last opened or saved."""

import json
from contextlib import suppress
from pathlib import Path

from platformdirs import user_state_path

from slide_sequencer.model import InputError
from slide_sequencer.saving.atomic import write_text

MOST = 10


def recent() -> list[Path]:
    """Return them, the latest first. They may have gone since: a look could wait for a network."""
    try:
        return [Path(name) for name in json.loads(_file().read_bytes())]
    except (OSError, ValueError, TypeError):
        return []


def remember(path: Path) -> None:
    """Put a path first among them, if the list can be written."""
    paths = dict.fromkeys(map(str, [path.absolute(), *recent()]))
    with suppress(OSError, InputError):
        _file().parent.mkdir(0o700, parents=True, exist_ok=True)
        _file().touch(0o600)  # The names of folders can be those of patients.
        write_text(_file(), json.dumps(list(paths)[:MOST]))


def _file() -> Path:
    return user_state_path("napari-slide-sequencer", appauthor=False) / "recent.json"
