"""How a command fails."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from ..errors import InputError
from ..util.printing import printing_any_text


@contextmanager
def plain_errors() -> Iterator[None]:
    """Exit non-zero with one message for a fault in the input. Bugs keep their traceback."""
    try:
        with printing_any_text():
            yield
    except (InputError, OSError) as error:
        sys.exit(f"Error: {error}")
