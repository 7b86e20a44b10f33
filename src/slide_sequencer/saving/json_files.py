"""Read JSON, with errors for the user."""

import json
from pathlib import Path
from typing import Any

from slide_sequencer.model import InputError


def read_json(path: Path, kind: str) -> Any:
    """Return the values in a file, or raise an `InputError` that says it is not of this `kind`."""
    try:
        return json.loads(path.read_bytes())
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from error
    except (ValueError, RecursionError) as error:
        cause = "it is not text in UTF-8" if isinstance(error, UnicodeError) else error
        raise InputError(f"{path.name} is damaged or is not {kind}: {cause}.") from error
