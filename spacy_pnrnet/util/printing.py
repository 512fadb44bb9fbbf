"""Users' labels and text, printed to a stream whose encoding may lack their characters."""

import io
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import wasabi.util


@contextmanager
def printing_any_text() -> Iterator[None]:
    """Escape what stdout cannot encode, as stderr does. Also a decorator.

    On Windows, redirected output has the system's code page.
    """
    with ExitStack() as restore:
        if isinstance(stream := sys.stdout, io.TextIOWrapper):
            restore.callback(stream.reconfigure, errors=stream.errors)
            stream.reconfigure(errors="backslashreplace")
        # wasabi encodes a message as the stream would and decodes it as UTF-8, which fails on "é".
        restore.callback(setattr, wasabi.util, "ENCODING", wasabi.util.ENCODING)
        wasabi.util.ENCODING = "utf-8"
        yield
