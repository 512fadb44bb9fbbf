"""From an export to a pipeline in one call: convert, split, check, train and report."""

from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, cast

from spacy.language import Language
from spacy.tokens import Doc
from wasabi import msg

from ..data.corpus.convert import Corpus, part_files
from ..data.corpus.loading import Data, name_of
from ..data.corpus.split.parts import explain_no_score, split_data
from ..data.corpus.split.random_split import draw_folds
from ..data.records.conversion_report import recorded_options
from ..data.records.options import Options
from ..errors import InputError
from ..evaluation.scoring import input_paths
from ..lexicon.term_lists.reading import list_paths
from ..pipeline.device import choose_device
from ..util.files import locked, require_apart
from .configs import find_config
from .data_check import check_corpus
from .folds import cross_validate
from .options import Choices, Lists, as_list
from .output import require_replaceable
from .run import Run
from .stages.fine_tuning import options_of_base
from .summary import summarize
from .weak.unlabelled import Texts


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
    terms: Lists | None = None,
    term_columns: str | None = None,
    keep_terms: bool = False,
    link: bool = False,
    kb: Lists | None = None,
    unlabelled: Texts | None = None,
    teacher: Language | str | Path | None = None,
    minutes: float | None = None,
    hold_out: bool = False,
    folds: int | None = None,
    min_recall: float | None = None,
    overrides: Mapping[str, Any] | None = None,
    **reading: Any,
) -> Language:
    """Train a pipeline, choosing its checkpoint and threshold on dev.

    data: Gold: Docs, or a file, folder or archive in any format that `read` takes. Unless it is a
        folder with parts named train, dev and test, about a tenth is held out for each of the last,
        if that is enough to tell by. With `terms` or `teacher`, it may be plain text.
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
    terms: A term list or ontology, or several. "LABEL=FILE" names a list's label.
    term_columns: Which of a list's columns is which, where no header says.
    keep_terms: Save the list in the pipeline, whose network then reads its matches.
    link: The same, with the gold's strings too, and give each mention an identifier.
    kb: Files of names and identifiers for linking alone. It implies `link`.
    unlabelled: Plain text to learn from as well: a file or folder, or strings or Docs.
    teacher: Any pipeline that writes spans or entities, to learn from its output.
    minutes: After this time, no round of self-training starts. By default 10.
    hold_out: Draw dev and test even from little gold.
    folds: Hold nothing out, and score by cross-validation in this many parts.
    min_recall: Choose each label's threshold on dev so that this share of its text is covered.
    overrides: Any other setting, by its dotted name in the config, or as "recipe.NAME".
    reading: The options of `read`, such as `lang`, `labels` and `partial`.
    RETURNS: The trained pipeline, as it loads from `output`.
    """
    given = {name: value for name, value in locals().items() if name in Choices.__annotations__}
    choices = Choices(**given, device=choose_device(gpu_id))
    data = data if isinstance(data, str | Path) else cast(list[Doc], list(data))
    with ExitStack() as stack:
        model = Path(output or Path(stack.enter_context(TemporaryDirectory()), "model"))
        require_replaceable(model, choices)
        require_outside(model, [*input_paths(data, dev, unlabelled), *list_paths(as_list(terms))])
        stack.enter_context(locked(model))
        options, is_taught = reading_options(data, choices, reading), choices.learns_from_text
        split = split_data(
            data, options, group, dev, hold_out=hold_out, has_labeller=is_taught, draws=not folds
        )
        parts = [] if folds is None else draw_folds(split["train"], folds, group, name_of(data))
        run = prepare_run(Corpus.of(split, options, name_of(data), is_taught), choices, model)
        nlp = run.train()
        scores = cross_validate(run, parts) if parts else run.evaluate(nlp)
        print(summarize(run, nlp, scores, explain_no_score(split["train"])))
        if output and scores:
            print(f"The other scores and the errors are in {run.work / 'report.html'}")
        return nlp


def prepare_run(corpus: Corpus, choices: Choices, model: Path) -> Run:
    """Save the corpus beside the pipeline, and say what is in it and what may go wrong."""
    work, is_own = work_folder(model), choices.base and not choices.config
    config = None if is_own else find_config(choices.config, choices.device)
    print(*corpus.write(part_files(work / "corpus")), sep="\n")
    for problem in check_corpus(corpus, config, in_training=True)[1]:
        msg.warn(problem)
    return Run(corpus=corpus, choices=choices, config=config, output=model, work=work)


def work_folder(model: Path) -> Path:
    """Not inside the pipeline, since it quotes the text, and `spacy package` would ship it."""
    model = model if model.name not in ("", "..") else model.resolve()
    return model.with_name(f"{model.name}-training")


def require_outside(model: Path, inputs: list[Path]) -> None:
    require_apart([model, work_folder(model)], inputs)
    for path in inputs:
        if model.resolve().is_relative_to(path.resolve()):
            raise InputError(f"{model}: it would be read with {path} the next time. Name another.")


def reading_options(data: Data, choices: Choices, given: Mapping[str, Any]) -> Options:
    """The user's, and for what those leave open, the base's or those that the data came with."""
    if not isinstance(data, str | Path):
        first = next(iter(data), None)
        known = {"lang": first.lang_} if isinstance(first, Doc) and first.lang_ else {}
    else:
        known = recorded_options(Path(data))
    given = {name: value for name, value in given.items() if value is not None}
    of_base = options_of_base(choices.base, given) if choices.base else {}
    return Options.of(**known | given | of_base)
