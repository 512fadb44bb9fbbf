"""The README.md in a pipeline's folder, which `spacy package` and the Hugging Face Hub show."""

import json
import re
from pathlib import Path

from ..util.digests import text_digest
from ..util.files import write_text
from .pages import fill_template

CARD = "README.md"
_SEAL = "\n<!-- Written by spacy-pnrnet, which replaces it unless it has been edited. "


def has_edited_card(folder: Path) -> bool:
    """Whether a person has written or changed it."""
    if not (folder / CARD).is_file():
        return False
    card = (folder / CARD).read_text("utf-8", "replace")
    return card != _sealed(card.partition(_SEAL)[0])


def write_model_card(folder: Path) -> None:
    """It is made from the meta alone, which quotes none of the training text."""
    if has_edited_card(folder):
        return
    meta = json.loads((folder / "meta.json").read_bytes())
    performance = meta.get("performance", {})
    key = next((name[:-1] for name in performance if re.fullmatch("spans_.*_p", name)), "")
    totals = {measure: performance.get(key + measure) for measure in "prf"}
    by_label = performance.get(f"{key}per_type") or {}
    rows = [] if None in totals.values() else [("All", totals), *by_label.items()]
    card = fill_template("model_card.md", meta=meta, rows=rows, leaks=performance.get("redaction"))
    write_text(folder / CARD, _sealed(card))


def _sealed(card: str) -> str:
    return f"{card}{_SEAL}{text_digest(card).hex()} -->\n"
