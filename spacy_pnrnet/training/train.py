"""From an export to a pipeline in one call: convert, split, check, train and report."""

from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc
from wasabi import msg

from ..corpus.convert import convert_split
from ..corpus.records import Data, name_of
from ..corpus.splits import Split, explain_no_score, split_data
from ..errors import InputError, require_at_least
from ..evaluation.score_tables import format_scores
from ..evaluation.scoring import evaluate, input_paths
from ..files import locked, require_apart
from ..pipeline.loading import load_pipeline
from ..records.conversion_report import recorded_options
from ..records.options import Options
from .configs import Choices, find_config
from .data_check import check, format_problems
from .device import Device, choose_device
from .fine_tuning import options_of_base
from .runs import Run, fit, require_replaceable


def train(
    data: Data,
    output: str | Path | None = None,
    *,
    dev: Data | None = None,
    config: str | Path | None = None,
    encoder: str | Path | None = None,
    epochs: int | None = None,
    base: str | Path | None = None,
    seed: int = 0,
    gpu_id: int | None = None,
    group: str | None = None,
    version: str | None = None,
    vectors: str | Path | None = None,
    tagger: str | Path | None = None,
    terms: str | Path | None = None,
    keep_terms: bool = False,
    unlabelled: str | Path | Iterable[str | Doc] | None = None,
    teacher: Language | str | Path | None = None,
    minutes: float | None = None,
    hold_out: bool = False,
    overrides: Mapping[str, Any] | None = None,
    **reading: Any,
) -> Language:
    """Train a pipeline, choosing its checkpoint and threshold on dev.

    data: Gold: Docs, or a file, folder or archive in any format that `read` takes. Unless it is a
        folder with parts named train, dev and test, about a tenth is held out for each of the last,
        if it has 1,000 mentions or more. With `terms` or `teacher`, it may be plain text.
    output: The pipeline's folder. The split corpus, the scores and the error report go beside it,
        in a folder whose name ends in "-training". Without it, nothing is kept on disk.
    dev: Gold to choose by. All of `data` then trains, and there is no test part.
    config: "cpu", "cnn", "gpu", "paper", or a .cfg file. By default the base's, or the device's.
    encoder: A Hugging Face name or a folder, in place of the config's.
    epochs: By default 3 to 10 by the data's size, or more for little data.
    base: A trained pipeline to fine-tune, by folder or package name.
    seed: For the weights and the order of the batches. The split does not depend on it.
    gpu_id: The GPU to use, or -1 for the CPU. By default the first GPU, if one works.
    group: A field whose documents stay in one part of a drawn split.
    version: Of the pipeline. By default, the time in UTC.
    vectors: For the "paper" config: a file of word vectors, or a pipeline that has them.
    tagger: For the "paper" config: a pipeline with a tagger.
    terms: A term list: CSV, TSV or spaCy's pattern JSONL.
    keep_terms: Save the list in the pipeline, which then adds its matches to what it finds.
    unlabelled: Plain text to learn from as well: a file or folder, or strings or Docs.
    teacher: Any pipeline that writes spans or entities, to learn from its output.
    minutes: The time for learning from plain text and gaps in the gold. By default 10.
    hold_out: Draw dev and test even from little gold.
    overrides: Any other setting, by its dotted name in the config.
    reading: The options of `read`, such as `lang`, `labels` and `partial`.
    RETURNS: The trained pipeline, as it loads from `output`.
    """
    data = data if isinstance(data, str | Path) else list(data)
    require_at_least(1, epochs=1 if epochs is None else epochs)
    names = {"encoder": encoder, "base": base, "vectors": vectors, "tagger": tagger}
    paths: dict[str, Any] = {key: str(value) for key, value in names.items() if value}
    choices = Choices(
        config=config,
        epochs=epochs,
        seed=seed,
        version=version,
        settings=overrides or {},
        terms=terms,
        keep_terms=keep_terms,
        unlabelled=unlabelled,
        teacher=teacher,
        minutes=minutes,
        **paths,
    )
    device = choose_device(gpu_id)
    with ExitStack() as stack:
        model = Path(output or Path(stack.enter_context(TemporaryDirectory()), "model"))
        require_replaceable(model, choices)
        require_outside(model, data, dev, terms, unlabelled)
        stack.enter_context(locked(model))
        options = reading_options(data, choices, reading)
        split = split_data(
            data, options, group, dev, hold_out=hold_out, has_labeller=choices.uses_plain_text
        )
        scores = train_on(split, model, options, replace(choices, reading=options), device, data)
        print(format_scores(scores) if scores else explain_no_score(split["train"]))
        if output and scores:
            print(f"The errors are in {work_folder(model) / 'report.html'}")
        return load_pipeline(model, device.gpu_id)


def work_folder(model: Path) -> Path:
    """Not inside the pipeline, since it quotes the text, and `spacy package` would ship it."""
    model = model if model.name not in ("", "..") else model.resolve()
    return model.with_name(f"{model.name}-training")


def require_outside(model: Path, *inputs: object) -> None:
    require_apart([model, work_folder(model)], input_paths(*inputs))
    for path in input_paths(*inputs):
        if model.resolve().is_relative_to(path.resolve()):
            raise InputError(f"{model}: it would be read with {path} the next time. Name another.")


def reading_options(data: Data, choices: Choices, given: Mapping[str, Any]) -> Options:
    """The user's, and for what those leave open, the base's or those that the data came with."""
    if not isinstance(data, str | Path):
        first = next(iter(data), None)
        known = {"lang": first.lang_} if first is not None and first.lang_ else {}
    else:
        known = recorded_options(Path(data))
    given = {name: value for name, value in given.items() if value is not None}
    of_base = options_of_base(choices.base, given) if choices.base else {}
    return Options.of(**known | given | of_base)


def train_on(
    split: Split, model: Path, options: Options, choices: Choices, device: Device, data: Data
) -> dict[str, Any]:
    """Returns the scores on the test part, or else on dev. With neither, there are none."""
    work = work_folder(model)
    config = None if choices.base and not choices.config else find_config(choices.config, device)
    files = {part: work / "corpus" / f"{part}.spacy" for part in split}
    print(
        *convert_split(split, work / "corpus", options, name_of(data), (), choices.uses_plain_text),
        sep="\n",
    )
    _, problems = check([*files.values()], config=config, uses_plain_text=choices.uses_plain_text)
    print(format_problems(problems))
    device.announce(config)
    run = Run(
        train=files["train"],
        dev=files.get("dev"),
        test=files.get("test"),
        output=model,
        work=work / "run",
        config=config,
        device=device,
    )
    fit(run, choices)
    if len(files) == 1:
        for outdated in ("scores.json", "report.html"):
            (work / outdated).unlink(missing_ok=True)
        return {}
    if "test" not in files:
        msg.warn("These scores are on dev, which chose the pipeline, so they run high")
    return evaluate(
        model,
        files.get("test") or files["dev"],
        output=work / "scores.json",
        html=work / "report.html",
        gpu_id=device.gpu_id,
    )
