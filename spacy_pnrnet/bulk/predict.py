"""Tag a collection into one file, or into a folder of shards."""

from dataclasses import replace
from pathlib import Path

from spacy.util import is_package

from ..errors import InputError
from .format import Format
from .inputs import Collection, Slice, kind_of
from .on_ray import tag_on_ray
from .shards import ShardFolder
from .tagger import Task
from .workers import start_workers
from .writing import Tally, tag_to_file


def choose_format(collection: Collection, output: Path, wanted: Format | None) -> Format:
    """A file's suffix decides. Shards are Parquet if all the input is, and else JSONL."""
    all_parquet = all(kind_of(file) == "parquet" for file in collection.files())
    if is_folder(output):
        form = wanted or (Format.PARQUET if all_parquet else Format.JSONL)
    elif (suffix := output.suffix[1:].lower()) in list(Format) and wanted in (None, suffix):
        form = Format(suffix)
    else:
        suffixes = " or ".join(f".{form}" for form in ([wanted] if wanted else Format))
        raise InputError(f"{output}: name a file that ends in {suffixes}, or a folder for shards.")
    if form is Format.PARQUET and not all_parquet:
        raise InputError(
            f"{output}: Parquet is written only from Parquet, which has typed columns."
        )
    if form is Format.PARQUET and collection.path.is_dir() and not is_folder(output):
        raise InputError(f"{output}: a folder of Parquet files goes to a folder of shards.")
    return form


def is_folder(output: Path) -> bool:
    return output.is_dir() or not output.suffix


def predict(task: Task, output: Path, *, workers: int, shard_size: int, ray: str | None) -> Tally:
    if output.resolve().is_relative_to(task.collection.path.resolve()):
        raise InputError(f"{output}: the output would replace or join the input. Name another.")
    if ray and not is_folder(output):
        raise InputError(f"{output}: Ray writes shards. Name a folder, with no suffix.")
    if not (is_package(task.model) or Path(task.model, "config.cfg").exists()):
        raise InputError(f"{task.model}: there is no such pipeline folder or installed package.")
    tally = Tally()
    with tally.bar:
        if is_folder(output):
            _predict_shards(task, output, workers, shard_size, ray, tally)
        else:
            slices = map(Slice, task.collection.files(tally.add_other_file))
            with start_workers(task, workers) as tag_chunks:
                tag_to_file(task, slices, output, tag_chunks, tally.add)
    return tally


def _predict_shards(
    task: Task, output: Path, workers: int, size: int, ray: str | None, tally: Tally
) -> None:
    if ray:  # whose workers run in other folders
        model = task.model if is_package(task.model) else str(Path(task.model).absolute())
        collection = replace(task.collection, path=task.collection.path.absolute())
        task, output = replace(task, model=model, collection=collection), output.absolute()
    folder = ShardFolder(output, task, size)
    shards = folder.unfinished(tally.add_other_file)
    if ray:
        tag_on_ray(task, list(shards), ray, workers, tally.add)
    else:
        with start_workers(task, workers) as tag_chunks:
            for shard in shards:
                tag_to_file(task, shard.slices, shard.path, tag_chunks, tally.add)
    folder.tidy()
    tally.finished_shards = folder.finished_before
