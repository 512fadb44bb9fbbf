"""Terms that a user adds to a trained pipeline."""

from collections.abc import Collection, Iterable
from pathlib import Path

from ...errors import InputError
from ...lexicon.matching import Term
from ...lexicon.term_lists.reading import list_paths, read_terms
from ...model.shim import NetworkShim


def add_terms(
    shim: NetworkShim,
    labels: Collection[str],
    given: str | Path | Iterable[str | Term],
    label: str | None,
) -> None:
    """Add all the terms, or none if there is an error. `labels` are the component's."""
    read = shim.network.sizes.match_labels
    if shim.lexicon is None or not read:
        raise InputError(
            "This pipeline was trained with no term list, so its network reads none. Fine-tune it "
            "with `spacy pnrnet train --base PIPELINE --terms FILE --keep-terms`."
        )
    terms = _read_file(given, label) if isinstance(given, str | Path) else _as_terms(given, label)
    usable = [each for each in read if each in labels]
    if unknown := {term.label for term in terms}.difference(usable):
        raise InputError(
            f"The network has learned to read terms of {', '.join(usable) or 'no label'}, and not "
            f"of {min(unknown)!r}. Fine-tune it with gold and a list for that label."
        )
    shim.lexicon.add_terms(terms)


def _read_file(path: str | Path, label: str | None) -> list[Term]:
    if not list_paths([path])[0].exists():
        raise InputError(f"{path}: there is no such file. For one term, pass [{str(path)!r}].")
    return read_terms([f"{label}={path}" if label else path])


def _as_terms(given: Iterable[str | Term], label: str | None) -> list[Term]:
    terms = []
    for each in given:
        if isinstance(each, str) and label is None:
            raise InputError(f'{each!r} has no label. Name one, as in add_terms([...], "DRUG").')
        term = Term(label or "", each) if isinstance(each, str) else each
        if not isinstance(term, Term) or not str(term.pattern or "").strip():
            raise InputError(f"A term must be a Term, or a string that is not blank: {each!r}.")
        terms.append(term)
    return terms
