"""Another library's error, as a sentence in one of ours."""

from textwrap import shorten


def summarize(error: Exception) -> str:
    text = shorten(str(error), 400, placeholder=" ...").rstrip(".")
    return f"{type(error).__name__}: {text}." if text else f"{type(error).__name__}."
