"""Choose and read the layers that hold mentions, for both INCEpTION and WebAnno TSV files."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from ...annotations.attributes import read_attributes, read_value
from ...records.options import Options
from ...records.record import Annotation, Record, RecordError, read_kb_id
from ...records.sources import Source
from .joined_parts import Relation, join_parts

NAMED_ENTITY = "de.tudarmstadt.ukp.dkpro.core.api.ner.type.NamedEntity"
OWN_LAYERS = ("custom.", "webanno.custom.")
LABEL_FEATURES = ("label", "value", "type")
ID_FEATURE, SCORE_FEATURE = "identifier", "pnrnet_score"


@dataclass
class LayerSpan:
    place: Annotation  # its offsets, with no label yet
    values: dict[str, list[str]] = field(default_factory=dict)  # by feature, omitting empty ones
    unread: list[str] = field(default_factory=list)  # descriptions of what is not read


@dataclass
class Layer:
    features: Sequence[str]
    spans: dict[Hashable, LayerSpan] = field(default_factory=dict)  # relations use these keys

    def named_as_label(self) -> list[str]:
        return [name for name in self.features if name.lower() in LABEL_FEATURES]

    def lacks_labels(self) -> bool:
        """Whether it has a feature for the label, which no span fills."""
        named = set(self.named_as_label())
        return bool(named) and all(named.isdisjoint(span.values) for span in self.spans.values())

    def worded(self) -> list[str]:
        """The features that could hold the label: those with string values, except id and score."""
        pairs = (pair for span in self.spans.values() for pair in span.values.items())
        names = {name for name, values in pairs if isinstance(read_value(values), str)}
        return [name for name in self.features if name in names - {ID_FEATURE, SCORE_FEATURE}]


Layers = Mapping[str, Layer]  # by name


def layered_record(
    source: Source, layers: Layers, relations: Iterable[Relation], options: Options, **values: Any
) -> Record:
    """Build a record from the only layer in use, or from the layers that --layer names."""
    if "INITIAL_CAS" in (source.path.stem, source.path.parent.stem):
        return Record(path=source.path, skipped="the text before annotation")
    try:
        spans, left_out = _read_mentions(source, layers, relations, options)
    except RecordError as fault:  # Its text can still be tagged.
        spans, left_out, values["faults"] = [], [], [fault]
    document = _document_folder(source.path.absolute())
    return Record(
        path=source.path,
        annotations=spans,
        fields={"file": document.name if document else source.relative_name},
        annotator=source.path.stem if document else source.path.absolute().parent.name,
        empty_is_untouched=True,
        **values,
    ).leaving_out(left_out)


def _read_mentions(
    source: Source, layers: Layers, relations: Iterable[Relation], options: Options
) -> tuple[list[Annotation], list[str]]:
    chosen = _choose(source, layers, options.layer)
    regions: dict[Hashable, list[Annotation]] = {}
    left_out = []
    for name, layer in layers.items():
        for key, span in layer.spans.items():
            if name in chosen:
                regions[key] = _read_span(span, name, chosen[name], options)
            left_out += span.unread if name in chosen else [f"a span in another layer, {name}"]
    spans, unjoined = join_parts(regions, relations, source.error)
    return spans, [*left_out, *unjoined]


def _choose(source: Source, layers: Layers, wanted: str | None) -> dict[str, str | None]:
    """Map each layer to read to its label feature, or to None if the layer's name is the label."""
    if wanted:
        return _choose_named(source, layers, wanted)
    used = [name for name, layer in layers.items() if layer.spans]
    # Ignore a layer whose spans are all unlabelled, if another layer has labels.
    labelled = [name for name in used if not layers[name].lacks_labels()]
    used = labelled or used[:1]
    if not any(layers[name].named_as_label() or layers[name].worded() for name in used):
        return dict.fromkeys(used)
    if len(used) == 1 and len(named := layers[used[0]].named_as_label()) == 1:
        return {used[0]: named[0]}
    raise source.error(_describe_choices({name: layers[name] for name in used}))


def _choose_named(source: Source, layers: Layers, wanted: str) -> dict[str, str | None]:
    chosen: dict[str, str | None] = {}
    for name, feature in parse_layers(wanted):
        if name in layers:  # WebAnno TSV lists only the layers and features that a file uses.
            named = [feature] if feature else layers[name].named_as_label()
            if len(named) > 1:
                raise source.error(_describe_choices({name: layers[name]}))
            chosen[name] = next(iter(named), None)
            if feature and feature not in layers[name].features and layers[name].worded():
                raise source.error(_describe_choices({name: layers[name]}))
    return chosen


def parse_layers(wanted: str | None) -> list[tuple[str, str]]:
    """Each layer that --layer names, and its feature if it names one."""
    parts = (each.strip().partition(".") for each in wanted.split(",")) if wanted else ()
    return [(name, feature) for name, _, feature in parts]


def _describe_choices(layers: Layers) -> str:
    features = [
        f"{name}.{feature}"
        for name, layer in layers.items()
        for feature in layer.named_as_label() or layer.worded()
    ]
    names = [name for name, layer in layers.items() if not layer.named_as_label()]
    ways = [f"a feature's values ({', '.join(features)})"] if features else []
    ways += [f"a layer's own name ({', '.join(names)})"] if names else []
    several = " Separate several layers with commas." if len(layers) > 1 else ""
    return f"pass --layer to say what the labels are: {', or '.join(ways)}.{several}"


def _read_span(
    span: LayerSpan, layer: str, feature: str | None, options: Options
) -> list[Annotation]:
    """One annotation per label, since the label feature may have several values."""
    values = dict(span.values)
    labels = [layer] if feature is None else values.pop(feature, [])
    kb_id = read_kb_id(values.pop(options.id_field or ID_FEATURE, None))
    score = values.pop(SCORE_FEATURE, [""])[0]
    whole = replace(
        span.place,
        attributes=read_attributes(values),
        # A span that a person added has UIMA's default score of 0, which means no score.
        score=float(score) or None if score.replace(".", "", 1).isdecimal() else None,
        kb_id=kb_id,
        dropped=None if labels else "never given a label",
    )
    return [replace(whole, label=label) for label in labels] or [whole]


def _document_folder(path: Path) -> Path | None:
    """The NAME.txt folder in a project's annotation/NAME.txt/USER.xmi. The XMI may be zipped."""
    folder = path.parent.parent if path.parent.suffix == ".zip" else path.parent
    is_document = folder.suffix not in ("", ".zip")
    return folder if is_document and folder.parent.name in ("annotation", "curation") else None
