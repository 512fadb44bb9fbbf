import pytest
import spacy
from spacy.tokens import Doc, DocBin, Span

from scripts.corpora.named import CORPORA
from spacy_pnrnet import evaluate

from ..helpers import MARKED, ROOT, make_example, write_corpus

NLP = spacy.blank("en")


def write(path, *docs):
    docs = [make_example(NLP, doc).reference if isinstance(doc, str) else doc for doc in docs]
    DocBin(docs=docs).to_disk(path)
    return path


def row(printed, name):
    line = next(line for line in printed.splitlines() if line.startswith(name))
    return line.removeprefix(name).split()


def test_the_tables(spacy_cli, tmp_path):
    printed = spacy_cli("pnrnet", "check", write_corpus(tmp_path / "train.spacy"))
    expected = {
        "Sentences": "5",
        "Mean sentence length": "7.8",
        "Nested entities, %": "90.0",
        "Mean entities a sentence": "2.0",
        "Most entities in a sentence": "3",
        "Mean entity length": "3.1",
        "Longest entity": "13",
        "Longer than L = 8, %": "10.0",
        "GPE": "4",
        "1 ": "6",
        "2 ": "3",
        "3 ": "1",
    }
    assert {name: row(printed, name)[0] for name in expected} == expected


def test_each_problem_says_what_to_change(spacy_cli, tmp_path):
    inside = Doc(NLP.vocab, words=["Par", "is"], spaces=[False, False])
    inside.spans["sc"] = [Span(inside, 0, 1, "GPE")]
    train = write(tmp_path / "train.spacy", *MARKED[:3], inside, NLP("Unread"))
    dev = write(tmp_path / "dev.spacy", MARKED[0], "[VEH A bus] left.")
    config = tmp_path / "small.cfg"
    settings = "pyramid_depth = 2\nmax_mention_length = 6\nbase_queries = 2\nqueries_per_token = 0"
    config.write_text(
        f'[components]\n[components.a]\nfactory = "pnrnet"\n[components.a.model]\n{settings}'
    )
    printed = spacy_cli("pnrnet", "check", dev, train, "--config", config)
    warnings = [line for line in printed.splitlines() if line.startswith("Warning")]
    for problem, fix in [
        ("train: 1 documents are unannotated", "empty list"),
        ("train: 1 mentions are over 6 words", "max_mention_length"),
        ("train: 2 windows have more", "base_queries"),
        ("such as 'Par'", "--tokenizer fine"),
        ("longer than L = 2", "pyramid_depth"),
        ("dev: train lacks the labels VEH", "move examples"),
        ("dev: no mention of FAC", "Annotate more"),
        ("dev: 1 of its texts are in train", "split by document"),
    ]:
        assert any(problem in warning and fix in warning for warning in warnings), problem


def test_clean_data_gets_no_warning(spacy_cli, tmp_path):
    train = write(tmp_path / "train.spacy", *["[GPE Lima] rose."] * 20)
    dev = write(tmp_path / "dev.spacy", "[GPE Oslo] fell.")
    assert "No problems found" in spacy_cli("pnrnet", "check", train, dev)


def test_no_gold_is_an_error(spacy_cli, tmp_path):
    path = write(tmp_path / "a.spacy", NLP("Unread"))
    assert "a.spacy: found no usable spans" in spacy_cli("pnrnet", "check", path, fails=True)


def test_depth_is_counted_as_evaluate_counts_it(spacy_cli, trained, tmp_path):
    # The shorter of two crossing containers is the parent, although the longer lies deeper.
    doc = NLP("a b c d e f g h")
    doc.spans["sc"] = [Span(doc, *pair, "X") for pair in [(0, 6), (1, 6), (4, 8), (4, 5)]]
    printed = spacy_cli("pnrnet", "check", write(tmp_path / "a.spacy", doc))
    depths = {depth: row["gold"] for depth, row in evaluate(trained, [doc])["by_depth"].items()}
    assert (row(printed, "1 "), row(printed, "2 ")) == (["2"], ["2"])
    assert {depth: gold for depth, gold in depths.items() if gold} == {"1": 2, "2": 2}


def test_genia_matches_the_papers_table_7(spacy_cli, corpora, tmp_path):
    CORPORA["genia-tokens"].convert(ROOT / "assets", tmp_path)
    parts = [tmp_path / f"{part}.spacy" for part in ("train", "dev", "test")]
    printed = spacy_cli("pnrnet", "check", *parts, "--corpus", "genia-tokens")
    for name in (
        "Sentences",
        "Nested entities, %",
        "Most entities in a sentence",
        "Longest entity",
    ):
        figures = [float(cell.replace(",", "")) for cell in row(printed, name)[2:]]
        assert figures[::2] == pytest.approx(figures[1::2], abs=0.11), name


def test_near_copies_in_the_users_parts_are_named(spacy_cli, tmp_path):
    train = write(tmp_path / "train.spacy", *MARKED[:3])
    dev = write(tmp_path / "dev.spacy", "[GPE Oslo] fell.", f"{MARKED[2]} Seen again.")
    printed = spacy_cli("pnrnet", "check", train, dev)
    assert "dev: 1 of its texts have near-copies in train" in printed
    assert f"{dev}, Doc 2 is like {train}, Doc 3." in printed
