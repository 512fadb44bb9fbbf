"""The component that copies attributes to Span extensions, as medspaCy and negspacy have them."""

from collections.abc import Mapping, Sequence

from spacy.tokens import Doc, Span

from ..data.annotations.span_groups import mentions
from ..errors import InputError
from .recognizer.component import NestedEntityRecognizer


class ExtensionSetter:
    def __init__(
        self,
        extensions: Mapping[str, str],
        spans_key: str,
        taggers: Sequence[NestedEntityRecognizer],
    ):
        """Each extension's rule is "Name" for that attribute's value, or "Name=A|B" for a test."""
        if not extensions:
            raise InputError(
                'pnrnet_extensions needs `extensions`, such as {"is_negated": "Assertion=Negated"}.'
            )
        self.spans_key, self._taggers = spans_key, taggers
        pairs = {extension: rule.partition("=") for extension, rule in extensions.items()}
        self._rules = {
            extension: (name, values.split("|") if equals else None)
            for extension, (name, equals, values) in pairs.items()
        }
        self._register()

    def __call__(self, doc: Doc) -> Doc:
        # Done per call: the taggers load after `__init__`, and a spawned process has no extensions.
        self._check_rules()
        self._register()
        pairs = zip(doc.spans.get(self.spans_key, ()), mentions(doc, self.spans_key), strict=True)
        # Spans with equal offsets and label share extensions, so the highest score writes last.
        for span, mention in sorted(pairs, key=lambda pair: pair[1].score or 0):
            for extension, (name, values) in self._rules.items():
                value = mention.attributes.get(name, False)
                span._.set(extension, value if values is None else value in values)
        return doc

    def _register(self) -> None:
        for extension in self._rules:
            if not Span.has_extension(extension):
                Span.set_extension(extension, default=False)

    def _check_rules(self) -> None:
        """A misspelt rule would silently give False for every span, so reject it."""
        known = {name: values for pipe in self._taggers for name, values in pipe.attributes.items()}
        for extension, (name, values) in self._rules.items() if self._taggers else ():
            if name not in known or not set(values or ()) <= set(known[name]):
                raise InputError(
                    f"pnrnet_extensions: the rule for {extension!r} names what pnrnet never "
                    f"predicts. Its attributes and their values are {known}."
                )
