"""INCEpTION's UIMA CAS, as XMI or JSON. dkpro-cassis also converts its UTF-16 offsets."""

import io
import re
import warnings
from collections.abc import Iterable, Iterator
from itertools import chain, islice, pairwise
from keyword import iskeyword
from typing import Any

from ....errors import import_extra
from ...records.options import Options
from ...records.output import Output
from ...records.record import Annotation, Record
from ...records.sources import Source
from .joined_parts import SAME_MENTION, Relation, split_parts
from .uima_layers import (
    ID_FEATURE,
    LABEL_FEATURES,
    NAMED_ENTITY,
    OWN_LAYERS,
    SCORE_FEATURE,
    Layer,
    LayerSpan,
    layered_record,
    parse_layers,
)

_TOKEN = "de.tudarmstadt.ukp.dkpro.core.api.segmentation.type.Token"
# XML 1.1 allows references to control characters, but our parsers only read XML 1.0. So during
# parsing, each is replaced by one of the 32 noncharacters that Unicode reserves for such use.
_REFERENCE = re.compile(rb"&#(x0*1?[0-9a-fA-F]|0*[1-3]?[0-9]);")
_STAND_INS = 0xFDD0
_RESTORED = {_STAND_INS + code: code for code in range(32)}
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")

# The layers of INCEpTION's basic project template. Its built-in named entities may not nest.
_SPAN_LAYER, _RELATION_LAYER = "custom.Span", "custom.Relation"
_PLACE = ("begin", "end", "sofa")
_RESERVED = (*LABEL_FEATURES, ID_FEATURE, SCORE_FEATURE, *_PLACE, "self", "get", "set")


def read_inception(source: Source, options: Options) -> Iterator[Record]:
    cas = _load(source)
    tokens = cas.select(_TOKEN) if cas.typesystem.contains_type(_TOKEN) else []
    layers, relations = {}, []
    for kind in cas.typesystem.get_types():
        is_own = kind.name.startswith(OWN_LAYERS)
        if is_own and kind.get_feature("Governor"):
            relations += [_read_relation(each) for each in _instances(cas, kind)]
        elif kind.name == NAMED_ENTITY or (is_own and kind.get_feature("begin")):
            layers[kind.short_name] = _read_layer(cas, kind)
    for name, feature in parse_layers(options.layer):
        if name not in layers or feature not in ("", *layers[name].features):
            known = (f"{name}.{feature}" for name in layers for feature in layers[name].features)
            raise source.error(f"pass --layer to choose among {', '.join([*layers, *known])}.")
    yield layered_record(
        source,
        layers,
        relations,
        options,
        text=(cas.sofa_string or "").translate(_RESTORED),
        token_edges=frozenset(edge for token in tokens for edge in (token.begin, token.end)),
    )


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
        # Parse both with defusedxml first, to refuse XML entities, which cassis would expand.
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


def _instances(cas: Any, kind: Any) -> list[Any]:
    """The annotations of this type, except those of a subtype that is a custom layer itself."""
    found = cas.select(kind)
    return [
        each for each in found if each.type is kind or not each.type.name.startswith(OWN_LAYERS)
    ]


def _read_relation(relation: Any) -> Relation:
    names = (name for name in LABEL_FEATURES if relation.type.get_feature(name))
    label = next((str(relation[name]) for name in names), None)
    return Relation(id(relation["Governor"]), id(relation["Dependent"]), label)


def _read_layer(cas: Any, kind: Any) -> Layer:
    features = [feature for feature in kind.all_features if feature.name not in _PLACE]
    layer = Layer([feature.name for feature in features])
    for each in _instances(cas, kind):
        span = layer.spans[id(each)] = LayerSpan(Annotation.at(each.begin, each.end, ""))
        for name in layer.features:
            given = each[name]
            values = (given.elements or []) if hasattr(given, "elements") else [given]
            for value in filter(None, values):
                if isinstance(value, str | int | float):
                    span.values.setdefault(name, []).append(str(value).translate(_RESTORED))
                else:
                    span.unread.append("a link from one span to another")
    return layer


def write_inception(records: Iterable[Record], output: Output) -> None:
    """Write an XMI file per text and a type system.

    `output.attributes` must be complete once the first record has been produced.
    """
    cassis = import_extra("cassis", "inception")
    named = output.name_files(records)
    first = list(islice(named, 1))
    features = _name_features(output.attributes)
    flags = {name for name, values in output.attributes.items() if values == {True}}
    types = cassis.TypeSystem()
    layer, relation = map(types.create_type, (_SPAN_LAYER, _RELATION_LAYER))
    ranges = {"label": "String", ID_FEATURE: "String", SCORE_FEATURE: "Float"}
    ranges |= {new: "Boolean" if name in flags else "String" for name, new in features.items()}
    for feature, kind in ranges.items():
        types.create_feature(layer, feature, f"uima.cas.{kind}")
    for feature, kind in (("Governor", layer), ("Dependent", layer), ("label", "uima.cas.String")):
        types.create_feature(relation, feature, kind)

    def spell(value: object, what: str) -> str:
        spelled, replaced = _NOT_IN_XML.subn("_", str(value))
        output.lost[f"{what} as they are spelled"] += bool(replaced)
        return spelled

    def describe(span: Annotation) -> Any:
        values: dict[str, Any] = {
            "label": spell(span.label, "labels"),
            ID_FEATURE: span.kb_id and spell(span.kb_id, "identifiers"),
            SCORE_FEATURE: span.score and max(round(span.score, 4), 0.0001),
        }
        for key, value in span.attributes.items():
            output.lost["attributes as they are spelled"] += features.get(key) != key
            if key in features:
                values[features[key]] = value if key in flags else spell(value, "attributes")
        return layer(begin=span.start, end=span.end, **values)

    for name, record in chain(first, named):
        cas = cassis.Cas(types)
        cas.sofa_string, replaced = _NOT_IN_XML.subn(" ", record.text)
        cas.sofa_mime = "text"
        output.lost["control characters"] += replaced
        for span in output.spans(record, scores=True, attributes=True, gaps=True):
            cas.add_all(parts := [describe(part) for part in split_parts(span)])
            cas.add_all(
                relation(begin=b.begin, end=b.end, Governor=a, Dependent=b, label=SAME_MENTION)
                for a, b in pairwise(parts)
            )
        cas.to_xmi(output.path / f"{name}.xmi")
    types.to_xml(output.path / "TypeSystem.xml")


def _name_features(attributes: Iterable[str]) -> dict[str, str]:
    """Map attribute names to UIMA feature names, which must be unique, unreserved identifiers."""
    features: dict[str, str] = {}
    for name in sorted(attributes):
        feature = re.sub(r"^(?=[^A-Za-z])", "a", re.sub(r"\W", "_", name, flags=re.ASCII))
        while feature.lower() in _RESERVED or iskeyword(feature) or feature in features.values():
            feature += "_"
        features[name] = feature
    return features
