"""The corpus statistics in the paper's Table 7, which `check --corpus` prints."""

from ..data.corpus.statistics import Figures

PUBLISHED: dict[str, dict[str, Figures]] = {
    "genia": {
        "train+dev": (16692, 25.3, 17.9, 3.0, 25, 2.0, 18),
        "test": (1854, 26.0, 21.8, 3.0, 14, 2.1, 15),
    },
    "ace04": {
        "train": (6200, 22.5, 45.7, 3.6, 28, 2.6, 63),
        "dev": (745, 23.0, 43.4, 3.4, 22, 2.7, 40),
        "test": (812, 23.1, 46.7, 3.7, 20, 2.7, 44),
    },
    "ace05": {
        "train": (7194, 19.2, 38.4, 3.4, 27, 2.3, 49),
        "dev": (969, 18.9, 34.8, 3.3, 23, 2.1, 31),
        "test": (1047, 17.2, 37.4, 2.9, 17, 2.3, 27),
    },
    "kbp17": {
        "train": (10546, 19.6, 28.1, 3.0, 58, 1.9, 45),
        "dev": (545, 20.6, 32.2, 3.4, 15, 2.1, 32),
        "test": (4267, 19.3, 29.4, 3.0, 21, 2.0, 49),
    },
    "conll03": {
        "train": (10773, 15.9, None, 2.1, 20, 1.4, 10),
        "dev": (3250, 15.8, None, 1.8, 20, 1.4, 10),
        "test": (3453, 13.4, None, 1.6, 31, 1.4, 6),
    },
}
PUBLISHED["genia-tokens"] = PUBLISHED["genia"]
