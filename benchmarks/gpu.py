"""Check and time the GPU path, from a local corpus and encoder. It downloads nothing.

It runs the GPU tests, trains the `gpu` config and spancat in mixed precision, checks that the saved
pipeline finds the same spans on a CPU, and times both beside the encoder alone.
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from spacy.scorer import PRFScore
from spacy.tokens import Doc, DocBin

import spacy_pnrnet as pnr
from spacy_pnrnet.errors import InputError
from spacy_pnrnet.model.windows import group_in_order
from spacy_pnrnet.pipeline.device import choose_device, share_gpu_with_spacy
from spacy_pnrnet.pipeline.loading import load_pipeline

from .measure import in_new_process, markdown_table, train_quietly
from .spancat_gpu import write_spancat_config
from .timing import COLUMNS, System, format_rows, measure

_HERE = Path(__file__).parent
_LEAST_AGREEMENT, _CHECKED_WORDS = 0.98, 4000


def run_tests() -> tuple[bool, str]:
    """Whether none failed, and pytest's summary, which counts any that were skipped."""
    command = [sys.executable, "-m", "pytest", "-q", "tests/pipeline/test_gpu.py"]
    done = subprocess.run(command, cwd=_HERE.parent, capture_output=True, text=True, check=False)
    if done.returncode:
        print(done.stdout, done.stderr)
    return not done.returncode, (done.stdout or done.stderr).strip().splitlines()[-1]


def write_parts(corpus: Path, words: int, lang: str, folder: Path) -> None:
    """Up to `words` to train on, and a quarter as many for each of dev and test."""
    docs = [doc for doc in pnr.read(corpus, lang=lang) if "sc" in doc.spans]
    if len(docs) < 6:
        raise InputError(f"{corpus}: it has {len(docs)} annotated documents, and 6 are needed.")
    shares = {"train": (docs[len(docs) // 3 :], words)}
    shares |= {
        part: (docs[i : len(docs) // 3 : 2], words // 4) for i, part in enumerate(("dev", "test"))
    }
    for part, (some, size) in shares.items():
        kept: list[Doc] = next(group_in_order(some, size))
        DocBin(store_user_data=True, docs=kept).to_disk(folder / f"{part}.spacy")


def train(name: str, config: str | Path, folder: Path, options: argparse.Namespace) -> None:
    settings = {name: getattr(options, name) for name in ("encoder", "epochs", "gpu_id", "lang")}
    share_gpu_with_spacy(options.gpu_id)
    dev = folder / "dev.spacy"
    train_quietly(folder / "train.spacy", folder / name, dev=dev, config=config, **settings)


def find_spans(folder: Path, gpu_id: int) -> set[tuple]:
    nlp = load_pipeline(folder / "pnrnet", gpu_id)
    gold = DocBin().from_disk(folder / "test.spacy").get_docs(nlp.vocab)
    docs = nlp.pipe(doc.text for doc in next(group_in_order(gold, _CHECKED_WORDS)))
    return {(i, mention.key) for i, doc in enumerate(docs) for mention in pnr.mentions(doc)}


def run(options: argparse.Namespace, folder: Path) -> tuple[bool, str]:
    """Whether all is well, and the report."""
    choose_device(options.gpu_id)
    write_parts(options.corpus, options.words, options.lang, folder)
    passed, summary = run_tests()
    for name, config in (("pnrnet", "gpu"), ("spancat", write_spancat_config(folder / "a.cfg"))):
        in_new_process(train, name, config, folder, options)
    same = PRFScore()
    same.score_set(*(in_new_process(find_spans, folder, device) for device in (options.gpu_id, -1)))
    systems = {
        "bare encoder": System(folder / "pnrnet", encoder_alone=True),
        "spancat": System(folder / "spancat", trains=True, is_baseline=True),
        "pnrnet": System(folder / "pnrnet", trains=True),
    }
    rows = format_rows(measure(systems, folder / "test.spacy", options.rounds, options.gpu_id))
    is_gpu = options.gpu_id >= 0
    device = torch.cuda.get_device_name(options.gpu_id) if is_gpu else "a CPU, in float32"
    report = (
        f"{markdown_table(['System', *COLUMNS], rows)}\n\n"
        f"On {device}, with PyTorch {torch.__version__}. Memory is the host's.\n"
        f"GPU tests: {summary}.\n"
        f"Loaded on a CPU, pnrnet's {same.tp + same.fn:,} spans agree at {same.fscore:.2%}.\n"
    )
    return passed and same.fscore >= _LEAST_AGREEMENT, report


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="gold, in any format that `convert` reads")
    parser.add_argument("encoder", type=Path, help="a folder with a Hugging Face model")
    parser.add_argument("--gpu-id", type=int, default=0, help="-1 tries the command on a CPU")
    parser.add_argument("--lang", default="en")
    parser.add_argument("--words", type=int, default=40_000, help="the most to train on")
    parser.add_argument("--epochs", type=int, default=3)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--output", type=Path, default="metrics/gpu.md")
    options = parser.parse_args()
    os.environ["HF_HUB_OFFLINE"] = "1"
    try:
        with TemporaryDirectory() as folder:
            is_well, report = run(options, Path(folder))
    except InputError as error:
        sys.exit(str(error))
    options.output.parent.mkdir(parents=True, exist_ok=True)
    options.output.write_text(report, encoding="utf-8")
    print(report)
    if not is_well:
        sys.exit(f"A test failed, or the spans agree at under {_LEAST_AGREEMENT:.0%}.")


if __name__ == "__main__":
    main()
