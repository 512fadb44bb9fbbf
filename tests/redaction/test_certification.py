"""The bound, and the threshold that is chosen by it."""

import numpy
import pytest
from scipy.stats import binomtest
from spacy.tokens import Doc
from spacy.vocab import Vocab

from spacy_pnrnet import InputError, Mention
from spacy_pnrnet.data.annotations.span_groups import set_mentions
from spacy_pnrnet.evaluation.certification import choose_plan, require_enough_gold
from spacy_pnrnet.evaluation.recall_bound import GoldWords
from spacy_pnrnet.model.outputs.predictions import ScoredSpan
from spacy_pnrnet.pipeline.recognizer.hiding import ScoredDoc

VOCAB = Vocab()


def names(count, label="PER"):
    """A Doc in which each word is a different name, and its gold."""
    doc = Doc(VOCAB, [f"n{n}" for n in range(count)])
    gold = [Mention.at(token.idx, token.idx + len(token), label) for token in doc]
    set_mentions(doc, gold)
    return doc, gold


def test_with_a_word_in_each_document_it_is_clopper_pearsons():
    doc, gold = names(1)
    bound = GoldWords([doc] * 900, [gold] * 900).lower_bound(numpy.arange(900) < 18, 0.95)
    reference = binomtest(882, 900, alternative="greater").proportion_ci(0.95).low
    assert bound == pytest.approx(reference, abs=1e-4)


def test_misses_in_one_document_and_repeated_strings_count_for_less():
    doc, gold = names(50)
    words = GoldWords([doc] * 10, [gold] * 10)
    spread = words.lower_bound(numpy.ones(10), 0.95)
    assert words.lower_bound(numpy.array([10] + [0] * 9), 0.95) < spread - 0.03
    same = Doc(VOCAB, ["n0"] * 10)
    repeated = GoldWords([same] * 10, [gold[:10]] * 10)
    assert repeated.lower_bound(numpy.zeros(10), 0.95) < 0.75 < 0.95 < spread


def test_the_recall_holds_about_as_often_as_promised_where_documents_differ():
    random, (doc, gold) = numpy.random.default_rng(0), names(30)

    def draw(documents):
        return 0.4 * random.random((documents, 30)) ** random.lognormal(-0.5, 0.4, (documents, 1))

    population, held, naive = draw(5000), [], []
    for _ in range(60):
        dev = draw(15)
        scored = [ScoredDoc(doc, [], {"PER": row}) for row in dev]
        plan = choose_plan(scored, [gold] * 15, ["PER"], 0.9, 0.95, 0.5)
        held.append((population >= plan.word_threshold).mean())
        naive.append((population >= numpy.quantile(dev, 0.1)).mean())
    assert numpy.mean(numpy.array(held) >= 0.9) >= 0.9 and numpy.mean(held) < 0.96
    assert numpy.mean(numpy.array(naive) >= 0.9) < 0.7


def test_rare_and_weak_labels_are_named_and_share_the_threshold():
    kinds = [("PER", 100, 0.3, 20), ("DAY", 10, 0.001, 6), ("ID", 1, 0.4, 3)]
    scored, golds = [], []
    for label, count, score, documents in kinds:
        doc, gold = names(count, label)
        scored += [ScoredDoc(doc, [], {label: numpy.full(count, score)})] * documents
        golds += [gold] * documents
    plan = choose_plan(scored, golds, ["DAY", "ID", "PER", "URL"], 0.9, 0.95, 0.5)
    assert 0.25 < plan.word_threshold <= 0.3
    assert "of their own: ID (has 3), URL (has 0)." in plan.promise
    assert plan.promise.endswith("misses on dev for a promise of their own: DAY.")


@pytest.mark.parametrize("is_marked", [True, False])
def test_repeats_are_hidden_only_if_dev_gains(is_marked):
    doc = Doc(VOCAB, ["May", "not", "may"])
    gold = [Mention.at(0, 3, "PER"), Mention.at(8, 11, "PER")][: 1 + is_marked]
    scores = {"PER": numpy.array([0.9, 0.01, 0.01])}
    scored = ScoredDoc(doc, [ScoredSpan(0, 1, "PER", 0.9, ((0, 1),), {})], scores)
    plan = choose_plan([scored] * 40, [gold] * 40, ["PER"], 0.9, 0.95, 0.5)
    assert (plan.repeats, plan.word_threshold) == (is_marked, 0.5)


def test_the_number_that_is_asked_for_is_enough_and_no_fewer_are():
    doc, _ = names(2)
    with pytest.raises(
        InputError, match=r"8 mentions of PER in 4 documents.* least 64 mentions in 32 "
    ):
        require_enough_gold([doc] * 4, "sc", ["PER"], 0.95, 0.95)
    with pytest.raises(InputError, match="too small"):
        require_enough_gold([doc] * 31, "sc", ["PER"], 0.95, 0.95)
    require_enough_gold([doc] * 32, "sc", ["PER"], 0.95, 0.95)
