import pytest
import spacy

from ..helpers import fit, initialized, make_example


@pytest.mark.parametrize("share", [0, 0.4])
def test_boundary_smoothing_moves_its_share_to_spans_a_word_longer_or_shorter(share):
    nlp = initialized({"boundary_smoothing": share}, threshold=0.02, keep_shape=False)
    example = make_example(spacy.blank("en", vocab=nlp.vocab), "We met [PER the old mayor] there.")
    (found,) = fit(nlp, [example], steps=150).get_pipe("pnrnet").propose([example.predicted])
    scores = {span.to_mention(example.predicted).fragments[0]: span.score for span in found}
    near = dict.fromkeys([(3, 20), (11, 20), (7, 14), (7, 26)], share / 4) if share else {}
    assert scores == pytest.approx({(7, 20): 1 - share, **near}, abs=0.04)
