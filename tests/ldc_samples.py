"""Small documents in the LDC's formats, written from the formats' descriptions."""

import re
from xml.sax.saxutils import escape

from .helpers import parse

STORY = (
    "[PER The head of [ORG AT&amp;T]] met [PER the mayor of\n[GPE Lima]]. They watched "
    "[ORG the Help! It Is Raining band].\n\nA heading\n\nNothing followed."
)
GOLD = [
    ("The head of AT&amp;T", "PER"),
    ("AT&amp;T", "ORG"),
    ("the mayor of\nLima", "PER"),
    ("Lima", "GPE"),
    ("the Help! It Is Raining band", "ORG"),
]


def _stored(text):
    return escape(text.replace("&amp;", "&"))


def ace_files(name, marked=STORY):
    """The ORG's end counts its ampersand as one character, as some of ACE05's do."""
    header = f"<DOCID> {name.rpartition('/')[2]} </DOCID>"
    sgm = f"<DOC>\n{header}\n<BODY>\n<TEXT>\n{marked}\n</TEXT>\n</BODY>\n</DOC>\n"
    text, spans = parse(re.sub("<[^>]+>", "", sgm))
    entities = "".join(
        f'<entity TYPE="{label}"><entity_mention ID="E{a}" TYPE="NAM"><extent>'
        f'<charseq START="{a}" END="{b - 1 - 4 * (text[a:b] == "AT&amp;T")}">{_stored(text[a:b])}'
        f'</charseq></extent><head><charseq START="{a}" END="{a}">{text[a]}</charseq></head>'
        "</entity_mention></entity>"
        for a, b, label in sorted(spans)
    )
    apf = (
        '<?xml version="1.0"?>\n<!DOCTYPE source_file SYSTEM "apf.v5.1.1.dtd">\n'
        f"<source_file><document>{entities}</document></source_file>"
    )
    return {f"{name}.sgm": parse(sgm)[0], f"{name}.apf.xml": apf}


def ace_release(folder="data/English/nw"):
    """Each document in two passes, of which the first is wrong, and lists that split them."""
    files = {}
    for part in ("train", "dev", "test"):
        files |= ace_files(f"{folder}/fp1/{part}_1.0", "[PER Unfinished]")
        files |= ace_files(f"{folder}/timex2norm/{part}_1.0")
        files[f"splits/{part}.txt"] = f"nw/adj/{part}_1.0\n"
    return files


def ere_files(name, folder=""):
    body = f"<quote>Oslo is far.</quote>\n{STORY}"
    post = f'<doc id="{name}">\n<post author="[PER ana]">\n{body}\n</post></doc>'
    text, spans = parse(post)
    entities = "".join(
        f'<entity type="{label}"><entity_mention id="m{a}" offset="{a}" length="{b - a}">'
        f"<mention_text>{_stored(text[a:b])}</mention_text></entity_mention></entity>"
        for a, b, label in sorted(spans)
    )
    ere = f'<deft_ere doc_id="{name}"><entities>{entities}</entities></deft_ere>'
    return {f"{folder}source/{name}.xml": text, f"{folder}ere/{name}.rich_ere.xml": ere}
