"""From an export to a pipeline in one call: convert, split, check, train and report."""

from collections.abc import Mapping
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, cast

from spacy.language import Language
from spacy.tokens import Doc
from wasabi import msg

from ..data.corpus.convert import Corpus, part_files
from ..data.corpus.loading import Data, list_data, name_of
from ..data.corpus.split.parts import Split, explain_no_score, split_data
from ..data.corpus.split.random_split import draw_folds
from ..data.records.conversion_report import recorded_options
from ..data.records.options import Options
from ..data.tokenizer import blank
from ..evaluation.scoring import input_paths
from ..lexicon.term_lists.reading import list_paths
from ..util.files import locked, require_apart, require_outside
from ..util.options import with_keywords
from .base import options_of_base
from .configs import find_config
from .data_check import check_corpus
from .folds import cross_validate
from .options import TrainOptions
from .output import require_replaceable
from .run import Run
from .summary import summarize


@with_keywords(TrainOptions, Options)
def train(data: Data, output: str | Path | None = None, **given: Any) -> Language:
    """Train a pipeline, choosing its checkpoint and threshold on a dev set.

    data: Annotated Docs, or anything that `read` takes. If it has no split of its own and is large
        enough, about a tenth becomes the dev set and another tenth the test set. With `terms` or
        `teacher`, it may be unlabelled text.
    output: The folder to save the pipeline in. The split, the scores and the error report go in a
        second folder, whose name adds "-training". Without `output`, nothing is kept on disk.
    RETURNS: The trained pipeline, loaded again from its saved files.
    """
    options, rest = TrainOptions.split_from(given)
    data = data if isinstance(data, str | Path) else list_data(data, given.get("tag_names"))
    with ExitStack() as stack:
        model = Path(output or Path(stack.enter_context(TemporaryDirectory()), "model"))
        require_replaceable(model, options)
        require_clear_of_inputs(model, data, options)
        stack.enter_context(locked(model))
        split, reading = read_and_split(data, options, rest)
        source, count = name_of(data), options.folds
        folds = draw_folds(split["train"], count, options.group, source) if count else []
        corpus = Corpus.of(split, reading, source, options.learns_from_text)
        run = prepare_run(corpus, options, model)
        if not folds and len(split) == 1:
            msg.warn(explain_no_score(split["train"]))
        result = run.train(partial(cross_validate, run, folds) if folds else None)
        print(summarize(run, result, "No score: nothing was held out."))
        if output and result.scores:
            print(f"The other scores and the errors are in {run.work / 'report.html'}")
        return result.nlp


def read_and_split(
    data: Data, options: TrainOptions, given: Mapping[str, Any]
) -> tuple[Split, Options]:
    """The records, and the reading options: the base's, the user's, or else the corpus's own."""
    if not isinstance(data, str | Path):
        first = next(iter(data), None)
        known = {"lang": first.lang_} if isinstance(first, Doc) and first.lang_ else {}
    else:
        known = recorded_options(Path(data))
    of_base = options_of_base(options.base, given) if options.base else {}
    reading = Options.of(**{**known, **given, **of_base})
    split = split_data(
        data,
        reading,
        options.group,
        cast(Data | None, options.dev),
        hold_out=options.hold_out,
        has_labeller=options.learns_from_text,
        draws=not options.folds,
    )
    return split, reading


def prepare_run(corpus: Corpus, options: TrainOptions, model: Path) -> Run:
    """Save the corpus beside the pipeline, and say what is in it and what may go wrong."""
    blank(corpus.options.lang)("")  # Gold with its own tokens was read without the tokenizer.
    work, keeps_config = work_folder(model), options.base and not options.config
    config = None if keeps_config else find_config(options.config, options.device)
    print(*corpus.write(part_files(work / "corpus")), sep="\n")
    for problem in check_corpus(corpus, config, in_training=True)[1]:
        msg.warn(problem)
    return Run(corpus=corpus, options=options, config=config, output=model, work=work)


def work_folder(model: Path) -> Path:
    """Not inside the pipeline, since it quotes the text, and `spacy package` would ship it."""
    model = model if model.name not in ("", "..") else model.resolve()
    return model.with_name(f"{model.name}-training")


def require_clear_of_inputs(model: Path, data: Data, options: TrainOptions) -> None:
    inputs = [*input_paths(data, options.dev, options.unlabelled), *list_paths(options.terms)]
    require_apart([model, work_folder(model)], inputs)
    require_outside(model, inputs)
