"""INCEpTION's UIMA CAS XMI, read by dkpro-cassis, which also converts its UTF-16 offsets."""

import io
import warnings
from collections.abc import Iterator
from typing import Any

from ..errors import InputError
from .options import Options
from .record import Annotation, Record
from .sources import Source

_NAMED_ENTITY = "de.tudarmstadt.ukp.dkpro.core.api.ner.type.NamedEntity"
_OWN_LAYERS = ("custom.", "webanno.custom.")


def read_inception(source: Source, options: Options) -> Iterator[Record]:
    """In a project's export, each file is named after its annotator."""
    if source.path.stem == "INITIAL_CAS" or source.path.parent.stem == "INITIAL_CAS":
        yield Record(path=source.path, name="the whole file", skipped="the text before annotation")
        return
    cas = _load(source)
    layers = _list_layers(cas)
    chosen = [name for name in layers if options.layer in (name, name.partition(".")[0])]
    if not options.layer:
        chosen = [name for name, spans in layers.items() if any(span.label for span in spans)]
    if len(chosen) > 1 or (options.layer and not chosen):
        names = ", ".join(chosen or layers)
        raise InputError(f"{source.path}: pass --layer to choose one of {names}.")
    in_project = {"annotation", "curation"} & set(source.path.parts)
    yield Record(
        path=source.path,
        name="the whole file",
        text=cas.sofa_string or "",
        annotations=layers[chosen[0]] if chosen else [],
        annotator=source.path.stem if in_project else source.path.absolute().parent.name,
        empty_is_untouched=True,
    )


def _load(source: Source) -> Any:
    try:
        import cassis
    except ImportError:
        raise InputError(
            f'{source.path}: CAS XMI needs an extra. Run: pip install "spacy-pnrnet[inception]"'
        ) from None
    types = source.anywhere("TypeSystem.xml") or source.anywhere("typesystem.xml")
    if types is None:
        raise InputError(f"{source.path}: the TypeSystem.xml exported with it is missing.")
    for file in (types, source):
        file.xml()  # refuses entities, which cassis would expand
    try:
        with warnings.catch_warnings(action="error", category=UserWarning):
            typesystem = cassis.load_typesystem(io.BytesIO(types.load()))
            return cassis.load_cas_from_xmi(io.BytesIO(source.load().lstrip()), typesystem)
    except Exception as error:  # cassis has no base class for its errors
        raise InputError(f"{source.path}: cannot be read as CAS XMI: {error}") from None


def _list_layers(cas: Any) -> dict[str, list[Annotation]]:
    """By "Layer.feature", for the built-in entities and each string feature of a span layer."""
    layers = {}
    for kind in cas.typesystem.get_types():
        names = [f.name for f in kind.features if _is_string(cas, f)]
        is_span = cas.typesystem.is_instance_of(kind, "uima.tcas.Annotation")
        if kind.name == _NAMED_ENTITY:
            names = ["value"]
        elif not (kind.name.startswith(_OWN_LAYERS) and is_span) or kind.get_feature("Governor"):
            continue
        for name in names:
            layers[f"{kind.short_name}.{name}"] = [
                Annotation(span.begin, span.end, span[name] or "", dropped=_fault(span[name]))
                for span in cas.select(kind)
            ]
    return layers


def _is_string(cas: Any, feature: Any) -> bool:
    return cas.typesystem.is_instance_of(feature.rangeType, "uima.cas.String")


def _fault(label: str | None) -> str | None:
    return None if label else "never given a label"
