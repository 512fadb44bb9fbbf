"""The README.md in a pipeline's folder, which `spacy package` and the Hugging Face Hub show."""

import json
from pathlib import Path

from ..util.files import write_text
from .pages import fill_template


def write_model_card(folder: Path) -> None:
    """It is made from the meta alone, which quotes none of the training text."""
    meta = json.loads((folder / "meta.json").read_bytes())
    performance = meta.get("performance", {})
    totals = {name[-1]: value for name, value in performance.items() if name[-2] == "_"}
    by_label: dict = next((v for name, v in performance.items() if name.endswith("_per_type")), {})
    rows = [("All", totals), *by_label.items()] if totals.keys() >= set("prf") else []
    card = fill_template("model_card.md", meta=meta, rows=rows, leaks=performance.get("redaction"))
    write_text(folder / "README.md", card)
