"""What the paper says of its corpora: Table 7, and the inputs of section 3.1."""

from typing import NamedTuple

from ..data.corpus.statistics import Figures


class Published(NamedTuple):
    encoder: str
    encoder_width: int
    vectors_file: str
    vectors_title: str
    table: dict[str, Figures]


_BERT_LARGE = ("google-bert/bert-large-cased", 1024)
_GLOVE = ("glove.6B.100d.txt", "Stanford's 100-dimensional GloVe vectors")
_GENIA = Published(
    "dmis-lab/biobert-large-cased-v1.1",
    1024,
    "PubMed-shuffle-win-30.bin",
    "the BioWordVec vectors of Chiu et al. 2016",
    {
        "train+dev": (16692, 25.3, 17.9, 3.0, 25, 2.0, 18),
        "test": (1854, 26.0, 21.8, 3.0, 14, 2.1, 15),
    },
)
PUBLISHED = {
    "ace04": Published(
        *_BERT_LARGE,
        *_GLOVE,
        {
            "train": (6200, 22.5, 45.7, 3.6, 28, 2.6, 63),
            "dev": (745, 23.0, 43.4, 3.4, 22, 2.7, 40),
            "test": (812, 23.1, 46.7, 3.7, 20, 2.7, 44),
        },
    ),
    "ace05": Published(
        *_BERT_LARGE,
        *_GLOVE,
        {
            "train": (7194, 19.2, 38.4, 3.4, 27, 2.3, 49),
            "dev": (969, 18.9, 34.8, 3.3, 23, 2.1, 31),
            "test": (1047, 17.2, 37.4, 2.9, 17, 2.3, 27),
        },
    ),
    "genia": _GENIA,
    "genia-tokens": _GENIA,
    "kbp17": Published(
        "google-bert/bert-base-cased",
        768,
        *_GLOVE,
        {
            "train": (10546, 19.6, 28.1, 3.0, 58, 1.9, 45),
            "dev": (545, 20.6, 32.2, 3.4, 15, 2.1, 32),
            "test": (4267, 19.3, 29.4, 3.0, 21, 2.0, 49),
        },
    ),
    "conll03": Published(
        *_BERT_LARGE,
        *_GLOVE,
        {
            "train": (10773, 15.9, None, 2.1, 20, 1.4, 10),
            "dev": (3250, 15.8, None, 1.8, 20, 1.4, 10),
            "test": (3453, 13.4, None, 1.6, 31, 1.4, 6),
        },
    ),
}
