"""Errors that are the user's to fix."""


class InputError(ValueError):
    """Bad input. Commands print its message alone, with no traceback."""


def require_at_least(minimum: float, **settings: float) -> None:
    """Refuse any of the named settings that is below `minimum`."""
    for name, value in settings.items():
        if not value >= minimum:
            raise InputError(f"The setting `{name}` must be at least {minimum}, not {value}.")
