"""Options as pydantic dataclasses. Keywords, flags, variables and validation all come from them."""

from collections.abc import Callable, Iterable
from inspect import Parameter, cleandoc, signature
from typing import Annotated, Any, NamedTuple, TypeVar

from pydantic import ConfigDict, Field, ValidationError

from ..errors import InputError

Model = TypeVar("Model")
Function = TypeVar("Function", bound=Callable)
STRICT = ConfigDict(extra="forbid", arbitrary_types_allowed=True, allow_inf_nan=False)
Share = Annotated[float, Field(ge=0, le=1)]
_PLAIN_WORDS = {
    "Input should be": "must be",
    "greater than or equal to": "at least",
    "less than or equal to": "at most",
    "valid ": "",
    "a integer": "a whole number",
    "an instance of Sequence": "a list",
    "'str' instances are not allowed as a Sequence value": "must be a list",
}


class Option(NamedTuple):
    name: str
    annotation: Any
    default: Any
    description: str
    group: str | None  # its heading in --help, or None if only Python takes it
    is_repeatable: bool


def option(
    description: str, group: str | None, default: Any = None, *, repeat: bool = False, **limits: Any
) -> Any:
    """Declare a field. `limits` are pydantic's, such as `ge=1`."""
    extra: dict[str, Any] = {"group": group, "repeat": repeat}
    return Field(default, description=description, json_schema_extra=extra, **limits)


def split_names(given: str | Iterable[str] | None) -> tuple[str, ...]:
    """From "A,B" or a list."""
    names = map(str.strip, given.split(",")) if isinstance(given, str) else given or ()
    return tuple(dict.fromkeys(filter(None, names)))


def list_options(model: Any) -> list[Option]:
    return [
        Option(
            name,
            field.annotation,
            field.default,
            field.description,
            extra["group"],
            extra["repeat"],
        )
        for name, field in model.__pydantic_fields__.items()
        if (extra := field.json_schema_extra)
    ]


def validate(model: Callable[..., Model], given: dict[str, Any], what: str = "option") -> Model:
    """Build the model, with one InputError for the first value that is wrong."""
    try:
        return model(**given)
    except ValidationError as error:
        first = error.errors()[0]
    if isinstance(cause := first.get("ctx", {}).get("error"), InputError):
        raise cause from None
    rule = first["msg"].partition(", unable")[0].partition(", got")[0]
    for theirs, ours in _PLAIN_WORDS.items():
        rule = rule.replace(theirs, ours)
    raise InputError(f"The {what} `{first['loc'][0]}` {rule}, not {first['input']!r}.")


def with_keywords(*models: Any) -> Callable[[Function], Function]:
    """Show the models' options in the signature and docstring, in place of `**options`."""

    def add(function: Any) -> Any:
        options = [each for model in models for each in list_options(model)]
        own = [p for p in signature(function).parameters.values() if p.kind is not p.VAR_KEYWORD]
        own += [Parameter(o.name, Parameter.KEYWORD_ONLY, default=o.default) for o in options]
        function.__signature__ = signature(function).replace(parameters=own)
        lines = "".join(f"{each.name}: {each.description}\n" for each in options)
        function.__doc__ = cleandoc(function.__doc__ or "").replace("RETURNS:", f"{lines}RETURNS:")
        return function

    return add
