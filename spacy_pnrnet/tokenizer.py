"""The fine tokenizer: spaCy's own, with more cuts where technical terms begin and end."""

import re
from typing import Any

from spacy.language import Language
from spacy.tokenizer import Tokenizer

from .errors import InputError

# "hepatitis B.", which spaCy takes for an initial. "U.S." stays whole.
_STOP_AFTER_CAPITAL = r"(?<=[A-Z])(?<!\.[A-Z])\.$"
# "factor(s)" and "(IL-2)-dependent".
_INNER_BRACKET = r"[()\[\]]|(?<=[)\]])[-/]"
# spaCy's exceptions for list markers and for June would rejoin "subunit c." and the gene "c-Jun."
_MISLEADING_EXCEPTION = re.compile(r"\w\.|Jun\.")


def refine_tokenizer(nlp: Language) -> Language:
    """Change the rules in place. They are saved with the pipeline."""
    if not isinstance(nlp.tokenizer, Tokenizer):
        raise InputError(
            f"The fine tokenizer adds to spaCy's rules, but the language {nlp.lang!r} is cut by "
            f"{type(nlp.tokenizer).__name__}, which has none. Use the standard tokenizer."
        )
    tokenizer: Any = nlp.tokenizer
    tokenizer.suffix_search = _extend(tokenizer.suffix_search, _STOP_AFTER_CAPITAL).search
    tokenizer.infix_finditer = _extend(tokenizer.infix_finditer, _INNER_BRACKET).finditer
    tokenizer.rules = {
        text: tokens
        for text, tokens in tokenizer.rules.items()
        if not _MISLEADING_EXCEPTION.fullmatch(text)
    }
    return nlp


def _extend(method: Any, pattern: str) -> re.Pattern[str]:
    """spaCy keeps each kind of rule as a bound method of one compiled pattern, or None."""
    return re.compile(f"{method.__self__.pattern}|{pattern}" if method else pattern)
