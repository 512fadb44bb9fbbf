"""Tag a collection into one file, a tool's folder, or a folder of shards."""

from dataclasses import replace
from pathlib import Path

from spacy.util import is_package

from ..data.formats.general.bare_texts import BARE_FORMATS
from ..data.formats.writing import WRITERS, format_of, require_free, written_paths
from ..data.records.options import Format
from ..data.records.sources import Slice
from ..errors import InputError
from ..util.files import locked, require_apart, require_outside
from .inputs import Collection
from .on_ray import tag_on_ray
from .shards import ShardFolder
from .slices import Tally, count_records, tag_to_file
from .tagger import Task
from .workers import start_workers


def choose_format(collection: Collection, output: Path, wanted: Format | None) -> Format:
    """A file's suffix decides. Shards are Parquet if all the input is, and else JSONL."""
    all_parquet = all(collection.kind_of(file) == "parquet" for file in collection.files())
    form: Format
    if _is_folder(output) and wanted is not Format.LABEL_STUDIO:
        form = wanted or (Format.PARQUET if all_parquet else Format.JSONL)
    else:
        form = format_of(output, wanted)
    if form is Format.PARQUET and not all_parquet:
        raise InputError(
            f"{output}: Parquet is written only from Parquet, which has typed columns."
        )
    if form is Format.PARQUET and collection.path.is_dir() and not _is_folder(output):
        raise InputError(f"{output}: a folder of Parquet files goes to a folder of shards.")
    return form


def _is_folder(output: Path) -> bool:
    return output.is_dir() or not output.suffix


def check_output(task: Task, output: Path, *others: Path | None) -> None:
    """Check the paths before the model is loaded. `others` are further inputs to protect."""
    require_outside(output, [task.collection.path])
    if not (is_package(task.model) or Path(task.model, "config.cfg").exists()):
        raise InputError(f"{task.model}: it is not a pipeline's folder, or an installed package.")
    if not task.is_sharded:
        require_apart(written_paths(output, task.form), [task.collection.path, task.model, *others])


def predict(
    task: Task,
    output: Path,
    form: Format | None,
    workers: int,
    shard_size: int,
    ray: str | None,
    force: bool,
) -> Tally:
    wanted = form or (Format.JSONL if _is_folder(output) else output.suffix.lower()[1:])
    if task.redaction and wanted not in BARE_FORMATS:
        raise InputError(f"{output}: redacted text is written as {', '.join(BARE_FORMATS)}.")
    form = choose_format(task.collection, output, form)
    task = replace(task, form=form, is_sharded=_is_folder(output) and bool(WRITERS[form].suffix))
    check_output(task, output)
    if ray and not task.is_sharded:
        raise InputError(f"{output}: Ray writes shards. Name a folder, and a format for them.")
    tally = Tally(task.form)
    with locked(output):
        if task.is_sharded:
            _predict_shards(task, output, workers, shard_size, ray, force, tally)
        else:
            require_free(output, task.form, force)
            slices = map(Slice, task.collection.files(tally.add_other_file))
            total = count_records(task, map(Slice, task.collection.files()))
            with start_workers(task, workers) as tag_chunks, tally.counting("Tagging", total):
                tally.lost += tag_to_file(task, slices, output, tag_chunks, tally.add)
    return tally


def _predict_shards(
    task: Task, output: Path, workers: int, size: int, ray: str | None, force: bool, tally: Tally
) -> None:
    if ray:  # Ray's workers have other working directories, so paths must be absolute.
        model = task.model if is_package(task.model) else str(Path(task.model).absolute())
        collection = replace(task.collection, path=task.collection.path.absolute())
        task, output = replace(task, model=model, collection=collection), output.absolute()
    folder = ShardFolder(output, task, size, force)
    shards = list(folder.unfinished(tally.add_other_file))
    total = count_records(task, (part for shard in shards for part in shard.slices))
    if ray:
        with tally.counting("Tagging", total):
            tag_on_ray(task, shards, ray, workers, tally.add)
    else:
        with start_workers(task, workers) as tag_chunks, tally.counting("Tagging", total):
            for shard in shards:
                tag_to_file(task, shard.slices, shard.path, tag_chunks, tally.add)
    folder.tidy()
    tally.finished_shards = folder.finished_before
    tally.lost += folder.count_losses()
