"""ACE, KBP and CoNLL03, on small files of our own."""

import json

import pytest

from scripts.corpora import licensed
from scripts.corpora.named import CORPORA, PARTS
from spacy_pnrnet.errors import InputError

from ..helpers import gold, write_files
from ..ldc_samples import GOLD, ace_files, ace_release, ere_files
from .test_downloads import serve


def first_words(example):
    return [sentence.text.split()[0] for sentence in example.reference.sents]


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_ace_extents_and_sentences(convert, newline):
    files = {name: text.replace("\n", newline) for name, text in ace_files("a").items()}
    printed, (example,) = convert(files)
    assert [(text.replace("\r", ""), label) for text, label in gold(example)] == GOLD
    assert first_words(example) == ["The", "They", "A", "Nothing"]
    assert "1 repaired: its end counted &amp;" in printed


def test_ace_mentions_are_checked_against_their_text(convert):
    files = ace_files("a", "[GPE Lima] rose.")
    files["a.sgm"] = files["a.sgm"].replace("Lima", "Oslo")
    assert "should cover 'Lima', and covers 'Oslo'" in convert(files, fails=True)[0]
    del files["a.sgm"]
    assert "a.sgm, is not in the same folder" in convert(files, fails=True)[0]


def test_rich_ere_leaves_out_markup_and_quotations(convert):
    printed, (example,) = convert(ere_files("a"))
    assert gold(example) == GOLD and first_words(example) == ["The", "They", "A", "Nothing"]
    assert "1 dropped: inside markup" in printed and "skipped" not in printed


def entities(name, files, tmp_path):
    folder = write_files(tmp_path / "copy", files)
    summaries = CORPORA[name].convert(tmp_path / "assets", tmp_path / "out", data=folder)
    return [summary.entities for summary in summaries]


SENTENCE = {"tokens": ["Lima"], "entities": [{"start": 0, "end": 1, "type": "GPE"}]}
KBP = {name: text for part in PARTS for name, text in ere_files(part[1:], "data/").items()}


@pytest.mark.parametrize(
    ("name", "files", "count"),
    [
        ("ace05", ace_release(), 5),
        ("ace04", {f"ace04_{part}_context.json": json.dumps([SENTENCE]) for part in PARTS}, 1),
        ("kbp17", {n: t for part in PARTS for n, t in ere_files("a", f"{part}/").items()}, 5),
        ("kbp17", KBP | {f"splits/{part}.txt": part[1:] for part in PARTS}, 5),
        (
            "conll03",
            dict.fromkeys(
                ["eng.train", "eng.testa", "eng.testb"],
                "-DOCSTART- -X- O O\n\nLima NNP I-NP I-LOC\n",
            ),
            1,
        ),
    ],
)
def test_a_users_copy_converts(name, files, count, tmp_path):
    assert entities(name, files, tmp_path) == [count] * 3


RELEASE = "LDC2015E29_DEFT_Rich_ERE_English_Training_Annotation_V2/"
UNPACKED = {RELEASE + name: text for name, text in KBP.items()}
LISTS = {f"splits/{part}.txt": part[1:] for part in PARTS}


def sorted_into(pattern, parts=PARTS):
    return {n: t for part in parts for n, t in ere_files(part[1:], pattern.format(part)).items()}


@pytest.mark.parametrize(
    ("name", "files"),
    [
        ("ace04", ace_release("ace_tides_multling_train/data/English/nw")),
        ("kbp17", UNPACKED | LISTS),
        ("kbp17", UNPACKED | sorted_into("{}/")),
        ("kbp17", UNPACKED | sorted_into("kbp_{}/")),
        ("kbp17", KBP | LISTS | {f"{part}.json": json.dumps([SENTENCE]) for part in PARTS}),
    ],
)
def test_each_part_has_its_one_document_whatever_else_is_named_train(name, files, tmp_path):
    assert entities(name, files, tmp_path) == [len(GOLD)] * 3


@pytest.mark.parametrize(
    ("name", "files", "message"),
    [
        ("kbp17", UNPACKED, r"splits.train.txt is missing"),
        ("kbp17", UNPACKED | sorted_into("{}/", PARTS[1:]), "named after train"),
        ("kbp17", sorted_into("{}/", PARTS[:2]), "named after test"),
        ("ace04", {"train.json": json.dumps([SENTENCE])}, "named after dev or test"),
    ],
)
def test_an_unfinished_split_says_what_it_lacks(name, files, message, tmp_path):
    with pytest.raises(InputError, match=message):
        entities(name, files, tmp_path)


def test_aces_standard_lists_are_fetched_and_their_sizes_checked(tmp_path, monkeypatch):
    files, lists = {}, {}
    for part, size in zip(PARTS, (356, 41, 46), strict=True):
        names = [f"nwire/{part}{i}" for i in range(size)]
        lists[f"ace2004/{part}.txt"] = "\n".join(names)
        for name in names:
            files |= ace_files(f"ace_tides_multling_train/data/English/{name}", "[GPE Lima]")
    with serve(write_files(tmp_path / "remote", lists)) as url:
        monkeypatch.setattr(licensed, "_ACE_LISTS", url)
        assert entities("ace04", files, tmp_path) == [356, 41, 46]
    (tmp_path / "assets/downloads/ace2004-splits/dev.txt").write_text("nwire/dev0")
    with pytest.raises(InputError, match="lists 1 documents, and should list 41"):
        entities("ace04", files, tmp_path)


def test_a_listed_document_must_be_there(tmp_path):
    with pytest.raises(InputError, match=r"lacks 1 of the 1 documents.*such as gone"):
        entities("ace05", {**ace_release(), "splits/dev.txt": "nw/adj/gone"}, tmp_path)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("name", "product"),
    [("ace04", "LDC2005T09"), ("ace05", "LDC2006T06"), ("kbp17", "Rich ERE"), ("conll03", "NIST")],
)
def test_a_missing_copy_says_what_to_obtain_and_where_to_put_it(name, product, tmp_path):
    with pytest.raises(InputError, match=rf"downloads.{name}.*{product}.*--vars.data"):
        CORPORA[name].fetch(tmp_path)
