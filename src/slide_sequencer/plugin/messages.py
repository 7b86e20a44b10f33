"""Passing messages in napari's window, which stay text whatever names they hold."""

from napari.utils.notifications import show_error, show_info, show_warning


def notify(text: str) -> None:
    """Show a passing note."""
    show_info(_plain(text))


def warn(text: str) -> None:
    """Show a passing warning."""
    show_warning(_plain(text))


def show_failure(text: str) -> None:
    """Show why something could not be done."""
    show_error(_plain(text))


def _plain(text: str) -> str:
    """Break up tags with an invisible character, as napari lets Qt guess what is HTML."""
    return text.replace("<", "<\N{WORD JOINER}").replace("&lt;", "&\N{WORD JOINER}lt;")
