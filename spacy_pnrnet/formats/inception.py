"""INCEpTION's UIMA CAS, as XMI or JSON. dkpro-cassis also converts its UTF-16 offsets."""

import io
import re
import warnings
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import chain, islice
from keyword import iskeyword
from pathlib import Path
from typing import Any

from ..annotations.attributes import read_value
from ..errors import import_extra
from ..records.options import Options
from ..records.output import Output
from ..records.record import Annotation, Record
from ..records.sources import Source

NAMED_ENTITY = "de.tudarmstadt.ukp.dkpro.core.api.ner.type.NamedEntity"
OWN_LAYERS = ("custom.", "webanno.custom.")
_TOKEN = "de.tudarmstadt.ukp.dkpro.core.api.segmentation.type.Token"
# XML 1.1 can refer to control characters, and no parser here reads it. So while it is parsed,
# each is one of the 32 noncharacters that Unicode sets aside for such use.
_REFERENCE = re.compile(rb"&#(x0*1?[0-9a-fA-F]|0*[1-3]?[0-9]);")
_STAND_INS = 0xFDD0
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")

# Built-in layers have fixed features, so mentions with attributes go on one of our own.
_OWN_LAYER = "webanno.custom.Mention"
_LABEL_FEATURES = ("label", "value", "type")
_RESERVED = (*_LABEL_FEATURES, "begin", "end", "sofa", "self", "get", "set")

# By "Layer.feature". The features of one layer list the same spans, each labelled with its value.
Layers = Mapping[str, list[Annotation]]


def read_inception(source: Source, options: Options) -> Iterator[Record]:
    cas = _load(source)
    text = cas.sofa_string or ""
    has_tokens = cas.typesystem.contains_type(_TOKEN)
    tokens = cas.select(_TOKEN) if has_tokens else []
    relations = [kind for kind in cas.typesystem.get_types() if _is_relation(kind)]
    yield layered_record(
        source,
        _list_layers(cas),
        options,
        text=text.translate({_STAND_INS + code: code for code in range(32)}),
        token_edges=frozenset(edge for token in tokens for edge in (token.begin, token.end)),
    ).leaving_out("a relation" for kind in relations for _ in cas.select(kind))


def layered_record(source: Source, layers: Layers, options: Options, **values: Any) -> Record:
    """With the spans of the one layer that has labels, or of the one that the user names."""
    if "INITIAL_CAS" in (source.path.stem, source.path.parent.stem):
        return Record(path=source.path, skipped="the text before annotation")
    chosen = [name for name in layers if options.layer in (name, name.partition(".")[0])]
    if not options.layer or len(chosen) > 1:
        chosen = [
            name for name in chosen or layers if any(_is_label(s.label) for s in layers[name])
        ]
    elif not chosen:
        raise source.error(f"pass --layer to choose one of {', '.join(layers)}.")
    chosen = _narrow_to_label(chosen)
    if len(chosen) > 1:  # Its text can still be tagged.
        values["faults"] = [source.error(f"pass --layer to choose one of {', '.join(chosen)}.")]
    own = [name for name in layers if chosen and layer_of(name) == layer_of(chosen[0])]
    spans = layers[chosen[0]] if chosen else []
    for name in own:
        if name != chosen[0]:
            spans = [_with_feature(*pair, name) for pair in zip(spans, layers[name], strict=True)]
    others = (s for name in layers.keys() - own for s in layers[name] if _is_label(s.label))
    document = _document_folder(source.path.absolute())
    return Record(
        path=source.path,
        annotations=spans,
        fields={"file": document.name if document else source.relative_name},
        annotator=source.path.stem if document else source.path.absolute().parent.name,
        empty_is_untouched=True,
        **values,
    ).leaving_out("a span in another layer" for _ in others)


def layer_of(name: str) -> str:
    return name.partition(".")[0]


def _is_label(value: str) -> bool:
    return isinstance(read_value(value), str)


def _narrow_to_label(names: list[str]) -> list[str]:
    """Of one layer's features, the label is the only one that is named so.

    Nothing about the values can decide, since each file must come to the same choice.
    """
    named = [name for name in names if name.partition(".")[2].lower() in _LABEL_FEATURES]
    return named if len(named) == len({*map(layer_of, names)}) == 1 else names


def _with_feature(span: Annotation, feature: Annotation, name: str) -> Annotation:
    value = read_value(feature.label)
    more = {name.partition(".")[2]: value} if value else {}
    return replace(span, attributes={**span.attributes, **more})


def _document_folder(path: Path) -> Path | None:
    """A project has annotation/NAME.txt/USER.xmi, perhaps with the last in a zip of its own."""
    folder = path.parent.parent if path.parent.suffix == ".zip" else path.parent
    is_document = folder.suffix not in ("", ".zip")
    return folder if is_document and folder.parent.name in ("annotation", "curation") else None


def labelled(start: int, end: int, label: str | None, **details: Any) -> Annotation:
    dropped = None if label else "never given a label"
    return Annotation.at(start, end, label or "", dropped=dropped, **details)


def _load(source: Source) -> Any:
    cassis = import_extra("cassis", "inception")
    if is_json := source.head().startswith("{"):
        data = source.text().encode()
    else:
        types = source.anywhere("TypeSystem.xml") or source.anywhere("typesystem.xml")
        if types is None:
            raise source.error("the TypeSystem.xml exported with it is missing.")
        data = _REFERENCE.sub(_stand_in, source.load().lstrip())
        data = data.replace(b'<?xml version="1.1"', b'<?xml version="1.0"', 1)
        # These refuse entities, which cassis would expand.
        types.xml(description := types.load())
        source.xml(data)
    try:
        with warnings.catch_warnings(action="error", category=UserWarning):
            if is_json:
                return cassis.load_cas_from_json(io.BytesIO(data))
            typesystem = cassis.load_typesystem(io.BytesIO(description))
            return cassis.load_cas_from_xmi(io.BytesIO(data), typesystem)
    except Exception as error:  # cassis has no base class for its errors
        raise source.error(f"cannot be read as a UIMA CAS: {error}") from None


def _stand_in(reference: re.Match[bytes]) -> bytes:
    code = int(reference[1][1:], 16) if reference[1][:1] == b"x" else int(reference[1])
    return b"&#%d;" % (_STAND_INS + code) if _NOT_IN_XML.match(chr(code)) else reference[0]


def _is_relation(kind: Any) -> bool:
    return kind.name.startswith(OWN_LAYERS) and bool(kind.get_feature("Governor"))


def _list_layers(cas: Any) -> Layers:
    """Each simple feature of the built-in entities, and of the project's own span layers."""
    layers = {}
    is_a = cas.typesystem.is_instance_of
    for kind in cas.typesystem.get_types():
        is_own = kind.name.startswith(OWN_LAYERS) and is_a(kind, "uima.tcas.Annotation")
        if kind.name == NAMED_ENTITY or (is_own and not _is_relation(kind)):
            spans = list(cas.select(kind))
            for feature in kind.features:
                if any(is_a(feature.rangeType, f"uima.cas.{t}") for t in ("String", "Boolean")):
                    layers[f"{kind.short_name}.{feature.name}"] = [
                        labelled(span.begin, span.end, str(span[feature.name] or ""))
                        for span in spans
                    ]
    return layers


def write_inception(records: Iterable[Record], output: Output) -> None:
    """XMI for each text, and their type system. `output.attributes` is whole by the first."""
    cassis = import_extra("cassis", "inception")
    named = output.name_files(records)
    first = list(islice(named, 1))
    types = cassis.TypeSystem()
    label = "label" if output.attributes else "value"
    entity = types.create_type(_OWN_LAYER if output.attributes else NAMED_ENTITY)
    types.create_feature(entity, label, "uima.cas.String")
    features = _name_features(output.attributes)
    flags = {name for name, values in output.attributes.items() if values == {True}}
    for name, feature in features.items():
        types.create_feature(
            entity, feature, f"uima.cas.{'Boolean' if name in flags else 'String'}"
        )
    for name, record in chain(first, named):
        cas = cassis.Cas(types)
        cas.sofa_string, replaced = _NOT_IN_XML.subn(" ", record.text)
        cas.sofa_mime = "text"
        output.lost["control characters"] += replaced
        for span in output.spans(record, attributes=True):
            values: dict[str, Any] = {label: span.label}
            for key, value in span.attributes.items():
                output.lost["attributes as they are spelled"] += features.get(key) != key
                if key in features:
                    values[features[key]] = value if key in flags else str(value)
            cas.add(entity(begin=span.start, end=span.end, **values))
        cas.to_xmi(output.path / f"{name}.xmi")
    types.to_xml(output.path / "TypeSystem.xml")


def _name_features(attributes: Iterable[str]) -> dict[str, str]:
    """UIMA's names are identifiers."""
    features: dict[str, str] = {}
    for name in sorted(attributes):
        feature = re.sub(r"^(?=[^A-Za-z])", "a", re.sub(r"\W", "_", name, flags=re.ASCII))
        while feature.lower() in _RESERVED or iskeyword(feature) or feature in features.values():
            feature += "_"
        features[name] = feature
    return features
