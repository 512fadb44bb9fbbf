"""The variables of project.yml, and the file itself: python -m scripts.workflow.variables"""

import textwrap
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from spacy_pnrnet.data.records.options import FILES, Options
from spacy_pnrnet.training.options import TrainOptions
from spacy_pnrnet.util.options import list_options

AUTO = "auto"
# The workflow always has a split on disk, and Weasel gives each variable one value.
_LEFT_OUT = ("dev", "folds", "part")
_TRAINING = [
    each for each in list_options(TrainOptions) if each.group and each.name not in _LEFT_OUT
]
_READING = [each for each in list_options(Options) if each.group and each.name not in _LEFT_OUT]
TRAINING, READING = ([each.name for each in options] for options in (_TRAINING, _READING))
# How term lists and unlabelled text are read.
READING_TEXTS = [
    "labels",
    *(each.name for each in _READING if each.group == FILES and each.name != "format"),
]
PATHS = {"data", "unlabelled", "terms", "kb"}
DEFAULTS: dict[str, Any] = {
    "corpus": "sample",
    **dict.fromkeys(("data", *TRAINING, *READING, "name"), AUTO),
    "tables": "2,5,6",
    "seeds": "0",
}

_CONVERT = ["data", *READING, "base", "group", "hold_out", "terms", "unlabelled", "teacher"]
_TRAIN = [*TRAINING, *READING_TEXTS]
STEPS = {
    "fetch": ("Download the corpus and check it", ["data"]),
    "convert": ("Write corpus/<corpus>/{train,dev,test}.spacy", _CONVERT),
    "check": (
        "Show what is in the data, and what would go wrong in training",
        ["config", "gpu_id"],
    ),
    "train": ("Train training/<corpus>-<config>/model-best, and score it", _TRAIN),
    "evaluate": ("Print its test scores, and copy them to metrics/", _TRAIN),
    "package": (
        "Build its wheel and ours, into packages/",
        ["config", "gpu_id", "name", "license", "version"],
    ),
    "paper-tables": ("Run the paper's ablations, into metrics/", [*_TRAIN, "tables", "seeds"]),
}
_HEAD = """\
# Written by `python -m scripts.workflow.variables`, from the options that the package declares.
title: "spacy-pnrnet"
description: >
  Train, evaluate and package a nested entity recognizer. Overrides need the folder, as in
  `spacy project run all . --vars.corpus genia`. docs/reference/workflow.md describes the variables.

workflows:
  all: [fetch, convert, check, train, evaluate, package]

# "auto" is the option's default in `spacy pnrnet train`.
vars:
"""
_COMMANDS = """
# No step declares outputs. Weasel remembers one run of a command, so it would retrain after
# every change of corpus. `train` decides for itself whether its inputs have changed.
commands:"""


def render_project() -> str:
    lines = [f'  {name}: "{value}"' for name, value in DEFAULTS.items()] + [_COMMANDS]
    for step, (description, _) in STEPS.items():
        lines += [f"  - name: {step}", f'    help: "{description}"', "    script:"]
        for each in ("convert", step) if step == "paper-tables" else (step,):
            lines += ["      - >-", *_wrap_command(each, ["corpus", *STEPS[each][1]])]
    return _HEAD + "\n".join(lines) + "\n"


def _wrap_command(step: str, names: Iterable[str]) -> list[str]:
    flags = " ".join(f'--{name}\0"${{vars.{name}}}"' for name in names)
    command = f"python -m scripts.workflow.steps {step} {flags}"
    lines = textwrap.wrap(command, 92, break_on_hyphens=False)
    return [" " * 8 + line.replace("\0", " ") for line in lines]


if __name__ == "__main__":
    Path("project.yml").write_text(render_project(), encoding="utf-8")
