"""The paper's licensed corpora, from the user's own copy."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from spacy_pnrnet.data.corpus.loading import load_records
from spacy_pnrnet.data.corpus.split.parts import PARTS, Split, load_parts
from spacy_pnrnet.data.corpus.split.ready_parts import find_parts
from spacy_pnrnet.data.records.options import Options
from spacy_pnrnet.data.records.sources import list_files
from spacy_pnrnet.errors import InputError

from .downloads import Download, fetch, local_folders

_ACE_LISTS = (
    "https://raw.githubusercontent.com/yhcc/CNN_Nested_NER/"
    "d1c9fae196e2d7692f3d5afd86694dd933b08d71/preprocess/splits"
)
_ANNOTATION_ENDINGS = (".apf.xml", ".rich_ere.xml")
# ACE05 holds a document once for each pass of annotation. These are the final ones, best first.
_FINAL_PASSES = ("timex2norm", "adj")


@dataclass(frozen=True)
class LicensedCopy:
    name: str
    obtain: str  # what to get, and how to lay it out
    lists: str | None = None  # the folder of the public lists that split the raw files
    list_sizes: tuple[int, ...] = ()  # the documents in each

    def find(self, data: Path | None, cache: Path) -> Path:
        folders = [data] if data else [root / self.name for root in local_folders(cache)]
        for folder in folders:
            if folder.is_dir() and list_files(folder):
                return folder
        raise InputError(
            f"{self.name} is licensed, so it is not downloaded, and there is no copy in "
            f"{' or '.join(map(str, folders))}. Obtain {self.obtain}. Put it, unpacked, in that "
            "folder, or name another with --vars.data. Train, dev and test files of the token "
            "JSON that papers pass round will do too."
        )

    def load(self, folder: Path, cache: Path, options: Options) -> Split:
        parts = self._choose_parts(folder, cache)
        if missing := [part for part in PARTS if part not in parts]:
            raise InputError(f"{folder}: no file or folder is named after {' or '.join(missing)}.")
        if all(path.parent == folder for paths in parts.values() for path in paths):
            return load_parts(folder, parts, options)
        # Rich ERE's texts lie in folders of their own.
        texts = {file.stem: file for file in list_files(folder) if "source" in file.parts}
        return {
            part: load_records([*paths, *_texts_of(paths, texts)], options)
            for part, paths in parts.items()
        }

    def _choose_parts(self, folder: Path, cache: Path) -> dict[str, list[Path]]:
        """The user's own lists come first, then a whole ready-made split, then the public lists."""
        ready = _find_ready_parts(folder)
        has_own_lists = any((folder / "splits" / f"{part}.txt").is_file() for part in PARTS)
        needs_public_lists = self.lists is not None and len(ready) < len(PARTS)
        if not ready or ((has_own_lists or needs_public_lists) and _list_annotations(folder)):
            return self._list_parts(folder, cache)
        return ready

    def _list_parts(self, folder: Path, cache: Path) -> dict[str, list[Path]]:
        def rank(file: Path) -> int:
            return (*_FINAL_PASSES, file.parent.name).index(file.parent.name)

        files = _list_annotations(folder)
        by_name = {_document_name(file): file for file in sorted(files, key=rank, reverse=True)}
        if not by_name:
            raise InputError(f"{folder}: it holds no {self.name}. Obtain {self.obtain}.")
        parts = {}
        for part in PARTS:
            path, names = self._read_list(folder, cache, part)
            if absent := [name for name in names if name not in by_name]:
                raise InputError(
                    f"{folder}: it lacks {len(absent)} of the {len(names)} documents that {path} "
                    f"lists, such as {absent[0]}."
                )
            parts[part] = [by_name[name] for name in names]
        return parts

    def _read_list(self, folder: Path, cache: Path, part: str) -> tuple[Path, list[str]]:
        path = own = folder / "splits" / f"{part}.txt"
        if not own.is_file():
            if self.lists is None:
                raise InputError(f"{own} is missing. It should name that part's documents.")
            url = f"{_ACE_LISTS}/{self.lists}/{part}.txt"
            path = fetch(Download(f"{self.lists}-splits/{part}.txt", url, None), cache)
        names = [line.rpartition("/")[2] for line in path.read_text("utf-8-sig").split()]
        if path != own and len(names) != (size := self.list_sizes[PARTS.index(part)]):
            raise InputError(f"{path}: it lists {len(names)} documents, and should list {size}.")
        return path, names


def _find_ready_parts(folder: Path) -> dict[str, list[Path]]:
    """As `find_parts`, without the LDC's own folders, such as ace_tides_multling_train."""
    parts = find_parts(folder)

    def is_release(entry: Path, part: str) -> bool:
        # A part's name has one word that another part's lacks: kbp_train/ beside kbp_dev/.
        others = [_words(path) for other in parts.keys() - {part} for path in parts[other]]
        is_matched = any(len(_words(entry) - words) == 1 for words in [set(), *others])
        return not is_matched and entry.is_dir() and bool(_list_annotations(entry))

    kept = {part: [p for p in paths if not is_release(p, part)] for part, paths in parts.items()}
    return {part: paths for part, paths in kept.items() if paths}


def _words(path: Path) -> set[str]:
    return set(re.findall("[a-z]+", path.name.lower()))


def _list_annotations(folder: Path) -> list[Path]:
    return [file for file in list_files(folder) if file.name.endswith(_ANNOTATION_ENDINGS)]


def _document_name(file: Path) -> str:
    return file.name.removesuffix(".apf.xml").removesuffix(".rich_ere.xml")


def _texts_of(files: list[Path], texts: Mapping[str, Path]) -> list[Path]:
    names = (_document_name(file) for file in files if file.name.endswith(".rich_ere.xml"))
    stems = (name + kind for name in names for kind in ("", ".cmp", ".mp"))
    return [texts[stem] for stem in stems if stem in texts]


ACE04 = LicensedCopy("ace04", "LDC2005T09 from the LDC", "ace2004", (356, 41, 46))
ACE05 = LicensedCopy("ace05", "LDC2006T06 from the LDC", "ace2005", (370, 43, 51))
KBP17 = LicensedCopy(
    "kbp17",
    "the English Rich ERE releases and the TAC KBP 2017 data from the LDC. The split has no public "
    "list, so sort the files into train/, dev/ and test/, or name the documents in "
    "splits/{train,dev,test}.txt",
)
CONLL03 = LicensedCopy(
    "conll03",
    "Reuters Corpus Volume 1 from NIST, and build eng.train, eng.testa and eng.testb from it with "
    "the CoNLL-2003 shared task's scripts",
)
