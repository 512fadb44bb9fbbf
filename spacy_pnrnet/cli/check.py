"""Check DocBins against a config's limits."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from spacy.cli._util import show_validation_error
from spacy.util import load_config

from ..corpus.check import find_problems, format_tables
from ..corpus.convert import blank, recorded_language, recorded_tokenizer
from ..corpus.statistics import Limits, Statistics
from ..datasets.published import PUBLISHED
from ..errors import InputError
from ..mentions import describe_annotations
from ..pipeline.architectures import network_settings
from .evaluate import read_examples


def check(
    paths: Sequence[Path],
    *,
    config: Path | None = None,
    corpus: str | None = None,
    lang: str | None = None,
    spans_key: str = "sc",
) -> tuple[str, list[str]]:
    """The tables and the warnings. What trains is the file named train, or else the first."""
    if corpus is not None and corpus not in PUBLISHED:
        raise InputError(f"--corpus {corpus}: the paper describes {', '.join(PUBLISHED)}.")
    limits = _read_limits(config)
    stems_differ = len({path.stem for path in paths}) == len(paths)
    parts = {}
    for path in sorted(paths, key=lambda path: "train" not in path.stem):
        nlp = blank(lang or recorded_language(path) or "en", recorded_tokenizer(path))
        examples = read_examples(path, nlp)
        part = Statistics.of(examples, spans_key, limits)
        if not part.entities:
            found = describe_annotations(example.reference for example in examples)
            raise InputError(
                f"{path}: there is no gold in doc.spans[{spans_key!r}]. {found} Pass --spans-key, "
                "or move the gold there with `spacy pnrnet convert`."
            )
        parts[path.stem if stems_differ else str(path)] = part
    published = PUBLISHED[corpus].table if corpus else {}
    return format_tables(parts, limits, published), list(find_problems(parts, limits))


def _read_limits(config: Path | None) -> Limits:
    """Those of the config's first pnrnet, or the defaults."""
    model: dict[str, Any] = {}
    if config is not None:
        with show_validation_error(config):
            components = load_config(config, interpolate=True).get("components", {}).values()
        ours = (c for c in components if c.get("factory") in ("pnrnet", "nested_ner"))
        model = next((component["model"] for component in ours if "model" in component), {})
    settings = network_settings(model)
    return Limits(
        settings.pyramid_depth,
        settings.longest_mention,
        settings.max_window_length,
        settings.query_count,
    )
