"""A pipeline of word vectors, built from the user's file."""

import hashlib
import mmap
from pathlib import Path

import numpy
import spacy
from spacy.training.initialize import convert_vectors
from spacy.vectors import Vectors

from ..errors import InputError
from ..util.files import replacing


def vectors_pipeline(given: str | Path | None, lang: str, cache: Path) -> str:
    """`given` is a pipeline, or a file of vectors."""
    if not given:
        raise InputError(
            "This config needs word vectors: name a file of vectors, or a pipeline that has them, "
            "with the option `vectors`."
        )
    if not (file := Path(given)).is_file():
        return str(given)
    state = f"{file.resolve()} {file.stat().st_size} {file.stat().st_mtime_ns} {lang}"
    folder = cache / hashlib.sha256(state.encode()).hexdigest()[:16]
    if not folder.exists():
        with replacing(folder) as partial:
            _build(file, lang, partial)
    return folder.as_posix()


def _build(file: Path, lang: str, output: Path) -> None:
    if file.suffix == ".zip":  # spaCy would take its first file, which in GloVe's is the narrowest
        raise InputError(f"{file}: unzip it, and name the file of vectors that you want.")
    nlp = spacy.blank(lang)
    try:
        if file.suffix == ".bin":
            words, data = _read_word2vec(file)
            keys = [nlp.vocab.strings.add(word) for word in words]
            nlp.vocab.vectors = Vectors(data=data, keys=keys, name=f"{lang}.vectors")
        else:
            convert_vectors(nlp, file, truncate=0, prune=-1)
    except (ValueError, IndexError, StopIteration) as error:
        raise InputError(f"{file}: cannot be read as GloVe or word2vec vectors. {error}") from None
    nlp.to_disk(output)


def _read_word2vec(file: Path) -> tuple[list[str], numpy.ndarray]:
    """The binary form: a line of sizes, and then each word, a space and its floats."""
    with file.open("rb") as opened, mmap.mmap(opened.fileno(), 0, access=mmap.ACCESS_READ) as raw:
        count, width = map(int, raw.readline().split())
        words, data = [], numpy.empty((count, width), dtype=numpy.float32)
        for row in data:
            words.append(raw.read(raw.find(b" ") + 1 - raw.tell()).strip().decode())
            row[:] = numpy.frombuffer(raw.read(4 * width), dtype="<f4")
    return words, data
