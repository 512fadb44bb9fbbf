"""Train, dev and test: ready-made in a user's folder, or drawn by document."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from ....errors import InputError
from ...records.conversion_report import REPORT_SUFFIX
from ...records.options import Options
from ...records.record import Record
from ...records.sources import list_files
from ..loading import Data, load_data, load_gold_or_texts, load_records, name_of
from .random_split import (
    FEWEST_DOCUMENTS,
    Split,
    divide,
    draw_parts,
    find_blocks,
    force_parts,
    is_complete_gold,
)
from .ready_parts import choose_parts

PARTS = ("train", "dev", "test")
# A tenth of fewer would choose and score little better than chance, and be missed in training.
FEWEST_MENTIONS_TO_SPLIT = 1000


def split_data(
    data: Data,
    options: Options,
    group_by: str | None = None,
    dev: Data | None = None,
    *,
    hold_out: bool = False,
    has_labeller: bool = False,
    draws: bool = True,
) -> Split:
    """Use ready-made parts, and draw any that is missing from train's complete gold.

    None is drawn with `dev`, without `draws`, or from too little gold unless `hold_out` asks for
    it. With `has_labeller`, a term list or a teacher will label the data, so it needs no gold.
    """
    source = name_of(data)
    if parts := choose_parts(source, options):
        split = load_parts(source, parts, options, has_labeller)
    else:
        split = {"train": (load_gold_or_texts if has_labeller else load_data)(data, options)}
    if dev is not None:
        if "dev" in split:
            raise InputError(f"{source}: it has a dev part of its own, so --dev is one too many.")
        split["dev"] = load_data(dev, _options_of("dev", options))
    missing = [part for part in PARTS if part not in split and dev is None and draws]
    train, gold = split["train"], _count_complete(split["train"])
    is_enough = gold >= FEWEST_MENTIONS_TO_SPLIT
    is_weak = has_labeller or any(record.coverage.partial for record in train)
    is_forced = hold_out and (gold or not is_weak)
    if missing and (is_enough or is_forced):
        blocks = find_blocks(train, group_by, source)
        drawn = draw_parts(blocks, missing) if is_enough else None
        if drawn is None and is_forced:
            drawn = force_parts(blocks, missing, group_by, source)
        split.update(divide(train, drawn or {}))
    return {part: split[part] for part in PARTS if part in split}


def explain_no_score(train: Sequence[Record] | None = None) -> str:
    """Why `split_data` held nothing out of these records, and what to do about it."""
    advice = "`train --folds 5` gives a score by cross-validation, and --hold-out forces a split."
    if train is None:
        reason = "there is too little gold to hold any out"
    elif not (gold := _count_complete(train)):
        reason, advice = "there is no complete gold to hold out", "Name some with --dev."
    elif gold < FEWEST_MENTIONS_TO_SPLIT:
        reason = (
            f"a split needs {FEWEST_MENTIONS_TO_SPLIT:,} mentions in complete gold, and there are "
            f"{gold:,}"
        )
    else:
        documents = sum(is_complete_gold(record) and bool(record.annotations) for record in train)
        reason = (
            f"a split needs about {FEWEST_DOCUMENTS} documents, counting near-copies and groups "
            f"as one, and there are {documents:,}"
        )
    return f"No score: {reason}, so all of the data is used for training. {advice}"


def load_parts(
    folder: Path, parts: Mapping[str, Sequence[Path]], options: Options, has_labeller: bool = False
) -> Split:
    """Read each part. The folder's other files are reported with train."""
    split = {
        part: load_gold_or_texts(paths[0], options)
        if has_labeller and part == "train" and len(paths) == 1
        else load_records(paths, _options_of(part, options))
        for part, paths in parts.items()
    }
    used = {file for paths in parts.values() for path in paths for file in list_files(path)}
    split["train"] += [
        Record(path=file, skipped="a file outside train, dev and test")
        for file in list_files(folder)
        if file not in used and not file.name.endswith(REPORT_SUFFIX)
    ]
    return split


def _options_of(part: str, options: Options) -> Options:
    """What the user holds out is taken to be complete gold."""
    return options if part == "train" else replace(options, partial=False)


def _count_complete(records: Sequence[Record]) -> int:
    return sum(len(record.spans) for record in records if is_complete_gold(record))
