from hypothesis import given
from hypothesis import strategies as st

from spacy_pnrnet import find_parents
from spacy_pnrnet.mentions import Mention, find_depths

from .helpers import TEXTS

extents = st.tuples(st.integers(0, 9), st.integers(1, 6))


def test_spans_of_a_doc(trained):
    doc = trained(TEXTS[0])
    assert find_parents(doc.spans["sc"]) == [None, 0, 1]


@given(st.lists(extents.map(lambda e: Mention.at(e[0], sum(e), "X")), max_size=12))
def test_the_parent_is_the_smallest_longer_container(spans):
    parents, depths = find_parents(spans), find_depths(spans)
    for span, parent, depth in zip(spans, parents, depths, strict=True):
        containers = [s for s in spans if s.start <= span.start and span.end <= s.end and s != span]
        best = min(containers, key=lambda s: (s.end - s.start, s.start), default=None)
        assert best == (None if parent is None else spans[parent])
        assert depth == (1 if parent is None else depths[parent] + 1)
