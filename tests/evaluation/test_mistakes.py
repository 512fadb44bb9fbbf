from collections import Counter

import spacy
from hypothesis import given
from hypothesis import strategies as st

from spacy_pnrnet.data.annotations.mentions import Mention
from spacy_pnrnet.evaluation.mistakes import Mistakes, judge

TEXT = "One two three four. Five six seven eight.  Nine ten eleven twelve."
DOC = spacy.blank("xx")(TEXT)
mentions = st.lists(
    st.builds(
        lambda start, size, label: Mention.at(start, min(start + size, len(TEXT)), label),
        st.integers(0, len(TEXT) - 1),
        st.integers(1, 12),
        st.sampled_from("AB"),
    ),
    max_size=10,
    unique=True,
)


def test_each_kind():
    expected = {
        ("correct", (0, 9, "A"), (0, 9, "A")),
        ("missed", (2, 8, "A"), None),
        ("wrong label", (10, 14, "A"), (10, 14, "B")),
        ("spurious", None, (10, 13, "A")),
        ("wrong boundary", (20, 30, "B"), (21, 30, "B")),
        ("spurious", None, (20, 22, "B")),
        ("missed", (40, 45, "A"), None),
        ("spurious", None, (41, 45, "B")),
    }
    gold, predicted = ([Mention.at(*row[i]) for row in expected if row[i]] for i in (1, 2))
    assert set(judge(gold, predicted)) == {
        (kind, *(span and Mention.at(*span) for span in pair)) for kind, *pair in expected
    }


@given(mentions, mentions)
def test_every_mention_is_judged_once_and_lies_in_its_passage(gold, predicted):
    mistakes = Mistakes()
    mistakes.add(1, DOC, gold, predicted)
    outcomes = [outcome for passage in mistakes.passages for outcome in passage.outcomes]
    assert Counter(o.gold for o in outcomes if o.gold) == Counter(gold)
    assert Counter(o.predicted for o in outcomes if o.predicted) == Counter(predicted)
    assert mistakes.verdicts["correct"] == len(set(gold) & set(predicted))
    assert sum(n for (row, _), n in mistakes.confusions.items() if row) == len(gold)
    assert sum(n for (_, column), n in mistakes.confusions.items() if column) == len(predicted)
    assert "".join(passage.text for passage in mistakes.passages) == TEXT
    for _, start, text, inside in mistakes.passages:
        assert all(
            start <= m.start < m.end <= start + len(text) for o in inside for m in o.mentions
        )
