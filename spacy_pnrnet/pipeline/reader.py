"""A corpus reader that cuts long Docs into pieces, so that batches stay small and well mixed."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Corpus, Example
from spacy.util import registry

from ..data.annotations.mentions import Mention
from ..data.annotations.span_groups import get_coverage, mentions, set_mentions
from ..errors import InputError, require_at_least
from ..model.encoders.layers import list_encoders
from ..model.inputs.layout import cut_doc
from ..model.inputs.whole_doc import carry_to_pieces, find_matches
from ..model.thinc_model import get_shim
from ..model.windows import Words, cut_sentences, join_windows
from ..util.fingerprints import describe_whole
from .loading import list_pnrnets, trained_pipes
from .recognizer.component import NestedEntityRecognizer

# Gives the range of a Doc's words in each piece.
Cutter = Callable[[Doc, Words], Iterable[range]]


@registry.readers("spacy_pnrnet.PieceCorpus.v1")
def create_piece_corpus(
    path: Path | None, piece_words: int = 96, limit: int = 0
) -> Callable[[Language], Iterable[Example]]:
    """Read DocBins as `spacy.Corpus.v1` does, and cut each Doc where the encoder would.

    spaCy's own `max_length` erases `doc.spans`. `limit` counts Docs; 0 reads them all.
    """
    if path is None:
        raise InputError("The training corpus has no path. Pass `--paths.train FILE.spacy`.")
    require_at_least(0, piece_words=piece_words)
    corpus = Corpus(path, limit=limit)
    return lambda nlp: cut_for_training(nlp, corpus(nlp), piece_words)


def cut_for_training(
    nlp: Language, examples: Iterable[Example], piece_words: int
) -> Iterator[Example]:
    """Cut Examples into pieces, or into sentences if every network reads one at a time.

    Each piece stores its matches in the current lexicons, so later changes do not reach it.
    """
    cut, pipes = _choose_cutter(nlp, piece_words), list(list_pnrnets(nlp).values())
    for example in examples:
        yield from _cut_example(example, cut, pipes)


def _choose_cutter(nlp: Language, piece_words: int) -> Cutter:
    networks = [get_shim(pipe.model).settings for pipe in list_pnrnets(nlp).values()]
    # The batcher sorts Examples by length, so one sentence per Example minimises padding.
    if networks and not any(each.reads_across_sentences for each in networks):
        longest = max(each.max_window_length for each in networks)
        return lambda doc, words: cut_sentences(words.texts, (), longest)
    if piece_words:
        return lambda doc, words: join_windows(words.windows(), piece_words)
    if not (encoders := list_encoders(trained_pipes(nlp))):
        raise InputError("`piece_words = 0` needs a transformer, whose wordpieces fill the pieces.")
    encoders[0].initialize()
    return lambda doc, words: (piece.words for piece in encoders[0].cut([doc], [words], None)[0])


def _cut_example(
    example: Example, cut: Cutter, pipes: Sequence[NestedEntityRecognizer]
) -> list[Example]:
    """Cut where `cut` says, except inside a gold token, span or entity."""
    predicted, reference = example.predicted, example.reference
    words = Words.of_example(example)
    inside_gold = {
        i
        for spans in (*reference.spans.values(), reference.ents)
        for span in spans
        for i in range(span.start + 1, span.end)
    }
    reference_at = {token.idx: token.i for token in reference if token.i not in inside_gold}
    first_words = sorted(part.start for part in cut(predicted, words))
    starts = [predicted[int(words.indices[word])] for word in first_words[1:]]
    starts = [token for token in starts if token.idx in reference_at]
    if not starts or predicted.text != reference.text:
        return [example]
    pieces = _cut_with_gold(predicted, [token.i for token in starts])
    matches = {
        pipe.spans_key: find_matches(
            pipe.with_own_tokens(example).predicted, pipe.lexicon, pipe.spans_key, is_train=True
        )
        for pipe in pipes
        if pipe.lexicon is not None
    }
    carry_to_pieces(predicted, pieces, matches)
    gold = _cut_with_gold(reference, [reference_at[token.idx] for token in starts])
    return [Example(*pair) for pair in zip(pieces, gold, strict=True)]


def _cut_with_gold(doc: Doc, cuts: list[int]) -> list[Doc]:
    pieces = cut_doc(doc, cuts)
    origins = [doc[edge].idx for edge in (0, *cuts)]
    for key in doc.spans:
        shares: list[list[Mention]] = [[] for _ in pieces]
        for mention in mentions(doc, key):
            place = bisect_right(origins, mention.start) - 1
            shares[place].append(mention.shifted(-origins[place]))
        coverage = get_coverage(doc, key)
        for piece, share, origin in zip(pieces, shares, origins, strict=True):
            within = coverage.within(origin, origin + len(piece.text))
            set_mentions(piece, share, key, coverage=within)
    whole = describe_whole(doc)
    for piece in pieces:
        piece.user_data.update(whole)
        piece.has_unknown_spaces = doc.has_unknown_spaces
    return pieces
