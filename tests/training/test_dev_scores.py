"""What a run is judged on when it has no dev set."""

from spacy_pnrnet.training.stages.dev_scores import DevSet

from ..helpers import make_example


def test_long_documents_are_sampled_until_they_have_enough_mentions(english):
    def articles(mentions):
        marked = "[A a] " * mentions + "wordy" * 4_000
        return [make_example(english, marked).reference for _ in range(6)]

    sizes = [len(DevSet([], articles(mentions), 0.3).docs) for mentions in (100, 50, 5)]
    assert sizes == [1, 2, 6]
