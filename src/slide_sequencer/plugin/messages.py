"""Passing messages in napari's window, which stay text whatever names they hold."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from napari.utils.notifications import show_error, show_info, show_warning

from slide_sequencer.model import InputError


def notify(text: str) -> None:
    """Show a passing note."""
    show_info(_plain(text))


def warn(text: str) -> None:
    """Show a passing warning."""
    show_warning(_plain(text))


def show_failure(text: str) -> None:
    """Show why something could not be done."""
    show_error(_plain(text))


@contextmanager
def skipping_failure(name: str) -> Iterator[None]:
    """Go on without the picture of one section, whatever is wrong, so that the rest are shown."""
    try:
        yield
    except InputError:
        pass  # The viewer and the scoring name a file that cannot be read.
    except Exception:
        logging.getLogger(__name__).exception("No picture of %s", name)


def _plain(text: str) -> str:
    """Break up tags with an invisible character, as napari lets Qt guess what is HTML."""
    return text.replace("<", "<\N{WORD JOINER}").replace("&lt;", "&\N{WORD JOINER}lt;")
