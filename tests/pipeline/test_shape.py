import numpy
import pytest
import spacy
from hypothesis import given
from hypothesis import strategies as st

from spacy_pnrnet import Mention
from spacy_pnrnet.data.annotations.coverage import COMPLETE, Coverage
from spacy_pnrnet.data.annotations.span_groups import set_mentions
from spacy_pnrnet.network.decode import DecodedSpans
from spacy_pnrnet.pipeline.recognizer.decisions import Decisions
from spacy_pnrnet.pipeline.recognizer.nesting_rules import NestingEvidence, NestingRules

from ..helpers import GOLD, TEXTS, add_pnrnet, found, make_example

AT = Mention.at
# Two labels side by side, and B in A.
GOLD_TWICE = [AT(0, 3, "A"), AT(2, 3, "B"), AT(4, 5, "B"), AT(6, 7, "A")]
SELF_NESTED = [AT(0, 3, "A", score=0.9), AT(0, 1, "A", score=0.8)]


def as_arrays(found):
    """Each character is a word. The attribute is the mention's place in `found`."""
    rows = [("_ABC".index(m.label), m.start, m.end - 1, len(m.gaps)) for m in found]
    scores = numpy.array([mention.score for mention in found])
    columns = numpy.array(rows, dtype=int).reshape(-1, 4).T
    return DecodedSpans(*columns, scores, numpy.arange(len(found)))


def keep(shape, found, threshold=0.0):
    kept = Decisions(threshold, {}, None, shape).apply(as_arrays(found), "ABC")
    return [found[place] for place in sorted(kept.attributes)]


def shape_of(nlp, *sources):
    """Each source is a number of Docs, their mentions and their coverage."""
    evidence = NestingEvidence(NestingRules())
    for count, gold, coverage in sources:
        set_mentions(doc := nlp.make_doc("a b c d"), gold, coverage=coverage)
        for _ in range(count):
            evidence.add(doc, "sc")
    return evidence.conclude({"A", "B"})


def test_the_likelier_of_two_that_the_gold_never_has_together_stays(english):
    shape = shape_of(english, (15, GOLD_TWICE, COMPLETE))
    assert str(shape) == "nests only B in A; no shared extents; no crossing; applied to A, B"
    assert NestingRules.from_json(shape.to_json()) == shape
    best = AT(0, 5, "A", score=0.9)
    for other, stays in [
        (AT(2, 3, "B", score=0.5), True),
        (AT(5, 7, "A", score=0.5), True),
        (AT(2, 3, "C", score=0.5), True),
        (Mention(((0, 1), (4, 7)), "A", score=0.5), True),
        (AT(2, 3, "A", score=0.5), False),
        (AT(0, 7, "B", score=0.5), False),
        (AT(0, 5, "B", score=0.5), False),
        (AT(4, 7, "B", score=0.5), False),
    ]:
        assert keep(shape, [other, best]) == [other] * stays + [best]


def test_a_mention_that_is_likely_at_all_beats_its_own_parts(english):
    shape = shape_of(english, (15, GOLD_TWICE, COMPLETE))
    part = AT(2, 5, "A", score=0.9)
    whole, doubtful = AT(0, 5, "A", score=0.5), AT(0, 5, "A", score=0.49)
    assert keep(shape, [whole, part]) == [whole]
    assert keep(shape, [doubtful, part]) == [part]
    assert keep(shape, [AT(0, 4, "A", score=0.8), part]) == [part]


@pytest.mark.parametrize(
    "sources",
    [
        [(14, GOLD_TWICE, COMPLETE)],
        [(50, GOLD_TWICE, Coverage(partial=True))],
        [(50, GOLD_TWICE, Coverage(labels=frozenset(), taught=frozenset("AB")))],
        [(50, GOLD_TWICE, Coverage(labels=frozenset("B"), listed=frozenset("A")))],
        # One case in partial gold shows that it happens.
        [(50, GOLD_TWICE, COMPLETE), (1, SELF_NESTED, Coverage(partial=True))],
    ],
    ids=["few", "partial", "taught", "listed", "once"],
)
def test_absence_counts_only_in_enough_complete_gold_by_people(english, sources):
    assert keep(shape_of(english, *sources), SELF_NESTED) == SELF_NESTED


def test_what_a_machine_nests_does_not_overrule_people(english):
    machine = Coverage(labels=frozenset("B"), listed=frozenset("A"))
    shape = shape_of(english, (15, GOLD_TWICE, COMPLETE), (5, SELF_NESTED, machine))
    assert keep(shape, SELF_NESTED) == SELF_NESTED[:1]


def test_labels_that_were_never_annotated_together_may_overlap(english):
    sources = [(30, [AT(0, 1, label)], Coverage(labels=frozenset(label))) for label in "AB"]
    assert shape_of(english, *sources).known == {("A", "A"), ("B", "B")}


MENTIONS = st.lists(
    st.tuples(st.integers(0, 6), st.integers(1, 4), st.sampled_from("AB"), st.integers(1, 4)),
    unique_by=lambda row: row[:3],
).map(lambda rows: [AT(a, a + size, label, score=score / 4) for a, size, label, score in rows])
FLAT = NestingRules(known=frozenset([("A", "A"), ("A", "B"), ("B", "B")]))


@given(MENTIONS, MENTIONS, st.sampled_from([0.25, 0.5, 0.75, 1]))
def test_a_mention_over_the_threshold_is_removed_only_by_one_that_is_kept(
    gold, predicted, threshold
):
    shape = FLAT.widened(gold[:3])
    assert keep(shape, gold[:3]) == gold[:3]
    kept = keep(shape, predicted, threshold)
    assert shape.widened(kept) == shape and all(m.score >= threshold for m in kept)
    for lost in (m for m in predicted if m.score >= threshold and m not in kept):
        assert any(shape.widened([lost, other]) != shape for other in kept)
    assert keep(shape, predicted[::-1], threshold) == kept[::-1]


def test_a_longer_span_under_the_threshold_does_not_take_its_part_with_it():
    whole, part = AT(0, 3, "A", score=0.55), AT(0, 1, "A", score=0.99)
    assert keep(FLAT, [whole, part], 0.7) == [part] and keep(FLAT, [whole, part], 0.5) == [whole]


def test_a_part_survives_a_longer_span_that_loses_to_another():
    whole, part, rival = (
        AT(0, 3, "A", score=0.55),
        AT(0, 1, "A", score=0.99),
        AT(2, 5, "B", score=0.9),
    )
    assert keep(FLAT, [whole, part, rival], 0.4) == [part, rival]


def test_a_pipeline_keeps_to_its_saved_shape_unless_told_not_to(trained_path, tmp_path):
    nlp = spacy.load(trained_path)
    nlp.get_pipe("pnrnet").shape = NestingRules(known=frozenset([("GPE", "ORG")]))
    nlp.to_disk(tmp_path)
    kept = found(spacy.load(tmp_path)(TEXTS[0]))
    assert len(kept) == 2 and kept < GOLD[0]
    free = spacy.load(tmp_path, config={"components.pnrnet.keep_shape": False})
    assert found(free(TEXTS[0])) == GOLD[0]


def test_more_gold_only_widens_the_shape_of_known_labels():
    nlp = spacy.blank("en")
    pipe = add_pnrnet(nlp, {"tok2vec": None})
    nlp.initialize(lambda: [make_example(nlp, "[A a] " * 30 + "[B b]")])
    assert pipe.shape == NestingRules(known=frozenset([("A", "A")]))
    pipe.add_labels_from(lambda: [make_example(nlp, "[B b] [C c [B b]] " * 30)])
    known = frozenset([("A", "A"), ("B", "C"), ("C", "C")])
    assert pipe.shape == NestingRules(known, nests=frozenset([("C", "B")]))
    nlp.update([make_example(nlp, "[A a [A a]]")])
    assert pipe.shape == NestingRules(known, nests=frozenset([("C", "B"), ("A", "A")]))
