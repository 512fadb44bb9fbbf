"""The factories. Every spaCy pipeline in the environment imports this module."""

from collections.abc import Callable

from spacy.language import Language
from thinc.api import Config, Model

from ..data.tokenizer import make_linear
from .abbreviations import FACTORY, AbbreviationFollower
from .extensions import ExtensionSetter
from .linker import DEFAULT_THRESHOLD, LINKER_FACTORY, Linker
from .recognizer.component import NestedEntityRecognizer
from .term_tagger import TermAdder

_DEFAULT_MODEL = """
[model]
@architectures = "spacy_pnrnet.PnRNet.v1"

[model.tok2vec]
@architectures = "spacy_pnrnet.PiecewiseEncoder.v1"

[model.tok2vec.encoder]
@architectures = "spacy.HashEmbedCNN.v2"
width = 96
depth = 4
embed_size = 2000
window_size = 1
maxout_pieces = 3
subword_features = true
pretrained_vectors = null
"""


def make_pnrnet(
    nlp: Language,
    name: str,
    model: Model,
    spans_key: str,
    threshold: float,
    label_thresholds: dict | list,
    keep_shape: bool,
    set_ents: bool,
    scorer: Callable | None,
) -> NestedEntityRecognizer:
    # Loading fills this tokenizer with the saved rules afterwards.
    make_linear(nlp)
    return NestedEntityRecognizer(
        nlp.vocab,
        model,
        name,
        spans_key=spans_key,
        threshold=threshold,
        label_thresholds=label_thresholds,
        keep_shape=keep_shape,
        set_ents=set_ents,
        scorer=scorer,
        tokenizer=nlp.tokenizer,
    )


@Language.factory("pnrnet_terms", assigns=["doc.spans"], default_config={"spans_key": "sc"})
def make_term_adder(nlp: Language, name: str, spans_key: str) -> TermAdder:
    return TermAdder(spans_key)


@Language.factory(FACTORY, assigns=["doc.spans"], default_config={"spans_key": "sc"})
def make_abbreviation_follower(nlp: Language, name: str, spans_key: str) -> AbbreviationFollower:
    return AbbreviationFollower(spans_key)


@Language.factory("pnrnet_extensions", default_config={"extensions": {}, "spans_key": "sc"})
def make_extension_setter(
    nlp: Language, name: str, extensions: dict[str, str], spans_key: str
) -> ExtensionSetter:
    pipes = (pipe for _, pipe in nlp.components if isinstance(pipe, NestedEntityRecognizer))
    return ExtensionSetter(extensions, spans_key, [p for p in pipes if p.spans_key == spans_key])


@Language.factory(
    LINKER_FACTORY,
    requires=["doc.spans"],
    assigns=["doc.spans", "token.ent_kb_id"],
    default_config={"spans_key": "sc", "threshold": DEFAULT_THRESHOLD, "overwrite": False},
)
def make_linker(
    nlp: Language, name: str, spans_key: str, threshold: float, overwrite: bool
) -> Linker:
    taggers = [
        pipe
        for other, pipe in nlp.components
        if nlp.get_pipe_config(other).get("spans_key") == spans_key and hasattr(pipe, "labels")
    ]
    return Linker(spans_key, threshold, overwrite, taggers)


def _register(name: str) -> None:
    Language.factory(
        name,
        assigns=["doc.spans"],
        default_config={
            "model": Config().from_str(_DEFAULT_MODEL)["model"],
            "spans_key": "sc",
            "threshold": 0.4,
            "label_thresholds": {},
            "keep_shape": True,
            "set_ents": False,
            "scorer": {"@scorers": "spacy_pnrnet.scorer.v1"},
        },
        default_score_weights={
            "spans_sc_f": 1.0,
            "spans_sc_p": 0.0,
            "spans_sc_r": 0.0,
            "spans_sc_per_type": None,
        },
        func=make_pnrnet,
    )


def _is_taken(name: str) -> bool:
    """The public `Language.has_factory` would count our own entry point as taking it."""
    return name in Language._factory_meta


_register("pnrnet")
# EDS-NLP has a factory of this name too.
if not _is_taken("nested_ner"):
    _register("nested_ner")
