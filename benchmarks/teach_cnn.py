"""The `cpu` pipeline teaches the `cnn` config, on the text of GENIA's training abstracts."""

import argparse
from pathlib import Path

import spacy

from .measure import MODEL, read_corpus, train_quietly

TAUGHT = Path("training/genia-taught")
_DEV_ABSTRACTS = 60


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=40)
    options = parser.parse_args()
    teacher = spacy.load(MODEL)
    train_quietly(
        [teacher.make_doc(doc.text) for doc in read_corpus("genia", "train")],
        TAUGHT,
        dev=read_corpus("genia", "dev")[:_DEV_ABSTRACTS],
        config="cnn",
        tokenizer="fine",
        teacher=teacher,
        minutes=options.minutes,
    )


if __name__ == "__main__":
    main()
