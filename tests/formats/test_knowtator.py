import pytest

from spacy_pnrnet import InputError
from spacy_pnrnet.data.corpus.loading import load_data
from spacy_pnrnet.data.records.options import Options

from ..helpers import write_files

TEXT = "Rod and cone cells need zinc."


def xml(*mentions, slots=""):
    body = ""
    for n, (kind, *fragments) in enumerate(mentions):
        spans = "".join(f'<span start="{a}" end="{b}"/>' for a, b in fragments)
        covered = " ... ".join(TEXT[a:b] for a, b in fragments)
        body += (
            f'<annotation><mention id="m{n}"/>{spans}<spannedText>{covered}</spannedText>'
            f'</annotation><classMention id="m{n}"><mentionClass id="{kind}">x</mentionClass>'
            '<hasSlotMention id="s"/></classMention>'
        )
    return f'<annotations textSource="a.txt">{body}{slots}</annotations>'


def test_layers_of_one_text_are_one_record_with_gaps_and_ids(tmp_path):
    files = {
        "a.txt": TEXT,
        "cells/a.txt.knowtator.xml": xml(("CL:604", (0, 3), (13, 18)), ("CL:573", (8, 18))),
        "chemicals/a.txt.knowtator.xml": xml(("CHEBI:27", (24, 28))),
        "organs/a.txt.knowtator.xml": xml(),
    }
    (record,) = load_data(write_files(tmp_path, files), Options())
    assert [(a.text_in(TEXT), a.label, a.kb_id) for a in record.annotations] == [
        ("Rod cells", "CL", "CL:604"),
        ("cone cells", "CL", "CL:573"),
        ("zinc", "CHEBI", "CHEBI:27"),
    ]


def test_folders_that_share_a_label_are_annotators_and_slots_are_attributes(tmp_path):
    slot = (
        '<stringSlotMention id="s"><mentionSlot id="Status"/>'
        '<stringSlotMentionValue value="needed"/></stringSlotMention>'
    )
    files = {
        "one/corpus/a.txt": TEXT,
        "two/corpus/a.txt": TEXT,
        "one/saved/a.txt.knowtator.xml": xml(("Drug", (24, 28)), slots=slot),
        "two/saved/a.txt.knowtator.xml": xml(("Drug", (0, 3))),
    }
    with pytest.raises(InputError, match="--annotators with union, majority, one, two"):
        load_data(write_files(tmp_path, files), Options())
    ((span,),) = (r.annotations for r in load_data(tmp_path, Options(annotators="one")))
    assert (span.label, span.kb_id, span.attributes) == ("Drug", None, {"Status": "needed"})


@pytest.mark.parametrize(
    ("part", "counts"),
    [("train", (6, 1248, 37)), ("dev", (7, 2414, 72)), ("test", (12, 3667, 110))],
)
def test_craft_reads_as_shipped(corpora, part, counts):
    records = load_data(corpora / "craft" / part, Options())
    spans = [span for record in records for span in record.annotations]
    assert (len(records), len(spans), sum(bool(span.gaps) for span in spans)) == counts
    assert all(span.kb_id.startswith(f"{span.label}:") for span in spans)
    assert {span.label for span in spans} == {"CHEBI", "CL", "UBERON"}
