import pytest
from hypothesis import given
from hypothesis import strategies as st

from spacy_pnrnet.model.windows import cut_windows, group_by_length, join_windows

WORD = st.sampled_from(["a", "word", "Name", ".", ",", ";", "end.", "Mr.", ")", "”", "?", "。"])
RUN = st.tuples(WORD, st.sampled_from([1, 1, 1, 2, 30, 90])).map(lambda pair: [pair[0]] * pair[1])
WORDS = st.lists(RUN, max_size=40).map(lambda runs: [word for run in runs for word in run])


@pytest.mark.parametrize(
    "marked",
    [
        "It rained all day . | then it stopped again .",
        "We saw the cells. | They grew very fast.",
        "We met with Mr. Smith of the U.S. Army at 3.5 km .",
        "He said “ go home now ! ” | She left at once .",
        "1 . The first item .",
        "今天 下 了 雨 。 | 明天 会 晴 。",
    ],
)
def test_cuts_fall_at_likely_sentence_ends(marked):
    words = marked.replace("| ", "").split()
    assert " | ".join(" ".join(words[w.start : w.stop]) for w in cut_windows(words)) == marked


def test_a_long_sentence_is_cut_at_its_strongest_mark():
    words = ["a"] * 30
    words[12], words[16] = ";", ","
    assert cut_windows(words, 20) == [range(13), range(13, 30)]


@given(WORDS, st.integers(1, 100))
def test_windows_cover_the_words_within_the_limit(words, limit):
    windows = cut_windows(words, limit)
    assert [i for window in windows for i in window] == list(range(len(words)))
    assert all(0 < len(window) <= limit for window in windows)


@given(WORDS, st.integers(1, 150))
def test_a_piece_alone_is_cut_as_it_was_in_its_text(words, limit):
    windows = []
    for piece in join_windows(cut_windows(words), limit):
        alone = words[piece.start : piece.stop]
        assert join_windows(cut_windows(alone), limit) == [range(len(alone))]
        windows += [range(piece.start + w.start, piece.start + w.stop) for w in cut_windows(alone)]
    assert windows == cut_windows(words)


@given(st.lists(st.integers(1, 200)), st.integers(1, 1000))
def test_groups_hold_each_item_once_within_the_budget(lengths, budget):
    groups = group_by_length(lengths, budget)
    assert sorted(i for group in groups for i in group) == list(range(len(lengths)))
    for group in groups:
        assert len(group) == 1 or len(group) * max(lengths[i] for i in group) <= budget


def test_items_of_like_length_share_a_group():
    assert group_by_length([10, 90, 11, 88, 10], 1000) == [[1, 3], [2, 0, 4]]
