import spacy
import srsly

from spacy_pnrnet import Mention, read
from spacy_pnrnet.evaluation.doubts import find_doubts
from spacy_pnrnet.util.digests import doc_digest

from ..helpers import MARKED, fit, gold_doc, make_example, note_rows, write_export


def test_swapped_and_removed_gold_come_first_with_their_records(spacy_cli, trained_path, tmp_path):
    rows = note_rows(range(20))
    rows[5]["label"] = [
        (a, b, "ORG" if label == "GPE" else label) for a, b, label in rows[5]["label"]
    ]
    rows[11]["label"] = [span for span in rows[11]["label"] if span[2] != "GPE"]
    rows[11]["text"] += " <b>\x1b"
    srsly.write_jsonl(data := tmp_path / "a.jsonl", rows)
    first = {(d.place, d.context[1], d.kind) for d in find_doubts(trained_path, data, count=2)}
    assert first == {
        (f"{data}, line 6 (id 5)", "England", "label"),
        (f"{data}, line 12 (id 11)", "Lima", "missing"),
    }
    printed = spacy_cli("pnrnet", "doubt", trained_path, data, "--html", tmp_path / "a.html")
    assert "ORG may be GPE (elsewhere: GPE 3)" in printed and "\x1b" not in printed
    page = (tmp_path / "a.html").read_text("utf-8")
    assert "<mark>Lima</mark> today. 11 &lt;b&gt;" in page and "line 12 (id 11)" in page


def test_a_string_labelled_in_two_ways_is_doubted_although_the_pipeline_agrees(tmp_path):
    nlp = spacy.blank("en")
    pipe = nlp.add_pipe("span_ruler", config={"spans_key": "sc"})
    pipe.add_patterns([{"label": label, "pattern": "Chad"} for label in ("GPE", "PER")])
    data = write_export(tmp_path / "a.jsonl", range(4), ["In [GPE Chad]"] * 3 + ["In [PER Chad]"])
    labels = [d for d in find_doubts(nlp, data) if d.kind == "label"]
    assert labels[0].advice == "PER may be GPE (elsewhere: GPE 3)" and "line 4" in labels[0].place


def test_on_its_own_training_data_the_gold_outweighs_the_pipeline(trained_path, tmp_path):
    marked = [MARKED[1], *["[PER Ana] met the mayor of [GPE Lima] today."] * 6]
    marked += [*["Nothing much [ORG happened]."] * 8, "Nothing much [PER happened]."]
    data = write_export(tmp_path / "a.jsonl", range(len(marked)), marked)
    # Each exported text ends in a number, and the toy pipeline must learn that those are nothing.
    nlp = spacy.load(trained_path)
    fit(nlp, [make_example(nlp, f"{MARKED[n % 5]} {n + 20}") for n in range(20)], steps=30)

    def first():
        (doubt,) = find_doubts(nlp, data, count=1)
        return doubt.context[1], doubt.kind

    assert first() == ("the mayor of Lima", "missing")
    nlp.get_pipe("pnrnet").trained_on.update(map(doc_digest, read(data)))
    assert first() == ("happened", "label")


def test_a_string_with_two_ids_is_listed_once():
    nlp = spacy.blank("xx")
    nlp.add_pipe("span_ruler", config={"spans_key": "sc"}).add_patterns(
        [{"label": "GPE", "pattern": "Lima"}]
    )
    ids = ["Q1", "Q2", "Q1", "Q2", "Q1", None]
    docs = [gold_doc(nlp, "Lima", [Mention.at(0, 4, "GPE", kb_id=kb_id)]) for kb_id in ids]
    (doubt,) = find_doubts(nlp, docs)
    assert doubt.advice == "Q2 may be Q1 (elsewhere: Q1 3, Q2 1)" and "Doc 2" in doubt.place
