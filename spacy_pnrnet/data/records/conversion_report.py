"""The file beside a converted corpus: its language, its tokenizer, and what conversion changed."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ...errors import InputError
from .options import Options, TokenizerKind
from .record import Change

FORMAT_VERSION = 2
REPORT_SUFFIX = ".report.json"


def report_path(corpus: Path) -> Path:
    return corpus.with_suffix(REPORT_SUFFIX)


def dump_report(options: Options, changes: Iterable[Change]) -> bytes:
    report = {
        "format_version": FORMAT_VERSION,
        "lang": options.lang,
        "tokenizer": options.tokenizer,
        "changes": [change._asdict() for change in changes],
    }
    return json.dumps(report, indent=2).encode()


def recorded_options(corpus: Path) -> dict[str, Any]:
    """The language and tokenizer of a converted corpus, if its report is beside it."""
    corpus = corpus / "train.spacy" if corpus.is_dir() else corpus
    if corpus.suffix != ".spacy" or not report_path(corpus).is_file():
        return {}
    report = json.loads(report_path(corpus).read_bytes())
    if report.get("format_version", 1) > FORMAT_VERSION:
        raise InputError(f"{corpus}: a later release converted it. Upgrade spacy-pnrnet.")
    return {"lang": report["lang"], "tokenizer": TokenizerKind(report.get("tokenizer", "standard"))}
