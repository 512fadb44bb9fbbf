"""Check gold against a config's limits."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from spacy.training import Example

from ..data.corpus.check import find_problems, find_unusable_gold, format_tables
from ..data.corpus.convert import Corpus
from ..data.corpus.loading import load_data
from ..data.corpus.statistics import Limits, Statistics
from ..data.records.conversion_report import recorded_options
from ..data.records.options import Misaligned, Options, TokenizerKind
from ..data.tokenizer import blank, untagged_copy
from ..errors import InputError
from ..model.architectures import network_settings
from ..model.windows import cut_windows
from .configs import read_config
from .published import PUBLISHED


def check(
    paths: Sequence[Path],
    *,
    config: Path | None = None,
    corpus: str | None = None,
    **reading: Any,
) -> tuple[str, list[str]]:
    """The tables and the warnings. The training set is the file named train, or else the first."""
    if corpus is not None and corpus not in PUBLISHED:
        raise InputError(f"--corpus {corpus}: the paper describes {', '.join(PUBLISHED)}.")
    paths = sorted(paths, key=lambda path: "train" not in re.split(r"[\W_]", path.stem))
    given = {name: value for name, value in reading.items() if value is not None}
    options = Options.of(**recorded_options(paths[0]) | given)
    # Accept misaligned gold, so that users can see why conversion refused it.
    options = replace(options, misaligned=Misaligned.SPLIT)
    stems_differ = len({path.stem for path in paths}) == len(paths)
    split = {p.stem if stems_differ else str(p): load_data(p, options) for p in paths}
    gold = Corpus.of(split, options, paths[0])
    tables, problems = check_corpus(gold, config, corpus)
    return tables + "".join(summary.samples for summary in gold.summaries.values()), problems


def check_corpus(
    corpus: Corpus, config: Path | None, name: str | None = None, *, in_training: bool = False
) -> tuple[str, list[str]]:
    """`name` is a corpus in the paper. `in_training` omits warnings that training itself gives."""
    limits, options, parts = _read_limits(config), corpus.options, {}
    nlp = blank(options.lang, is_fine := options.tokenizer is TokenizerKind.FINE)
    problems = []
    for part, docs in corpus.parts.items():
        examples = (Example(untagged_copy(nlp, doc), doc) for doc in docs)
        parts[part] = Statistics.of(examples, options.spans_key, limits)
        unusable = () if in_training else find_unusable_gold(parts[part], limits, is_fine)
        problems += [f"{part}: {problem}" for problem in unusable]
    if not all(part.entities for part in parts.values()):  # Unlabelled text.
        return "", []
    published = PUBLISHED[name] if name else {}
    return format_tables(parts, limits, published), [*problems, *find_problems(parts, limits)]


def format_problems(problems: Sequence[str]) -> str:
    return "\n".join(f"Warning: {problem}" for problem in problems) or "No problems found."


def _read_limits(config: Path | None) -> Limits:
    """The limits of the config's first pnrnet component, or the defaults."""
    model: Mapping[str, Any] = {}
    if config is not None:
        components = read_config(config).interpolate().get("components", {}).values()
        ours = (c for c in components if c.get("factory") in ("pnrnet", "nested_ner"))
        model = next((component["model"] for component in ours if "model" in component), {})
    settings = network_settings(model)
    return Limits(
        settings.pyramid_depth,
        settings.longest_mention,
        partial(cut_windows, max_words=settings.max_window_length),
        settings.query_count,
        settings.learns_fragments,
    )
