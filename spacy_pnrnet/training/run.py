"""One run on a corpus in memory: recipe, stages, save, load, score, and replace the output."""

import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from spacy.language import Language
from spacy.util import load_model_from_config
from thinc.api import Config, ConfigValidationError
from wasabi import msg

from ..data.corpus.convert import Corpus, pack_docs
from ..errors import InputError
from ..evaluation.scoring import Trial, evaluate_pooled, open_model
from ..lexicon.lexicon import Lexicon
from ..pipeline.device import using_device
from ..pipeline.loading import find_pnrnet, find_span_pipe, load_pipeline
from ..util.digests import text_digest
from ..util.files import locked
from . import output as saving
from .base import load_base
from .configs import configure, import_code, read_config
from .data import collect_unlabelled, gather, move_gold
from .options import TrainOptions
from .output import CorpusInfo, Scores
from .recipe import Recipe
from .stages import labelling
from .stages.checkpoints import Checkpoints
from .stages.linking import add_linker, read_names
from .stages.sequence import run_stages
from .weak.labellers import Labeller, TeacherLabeller, TermLabeller

# Takes the saved pipeline, and the folder for scores.json and report.html.
Scorer = Callable[[Language, Path], Scores]


class Result(NamedTuple):
    nlp: Language  # freshly loaded, so that its vocabulary holds no word of the corpus
    scores: Scores  # empty if there was nothing to score on


@dataclass(frozen=True, kw_only=True)
class Run:
    corpus: Corpus
    options: TrainOptions
    config: Path | None  # None to train a base as its own config says
    output: Path
    work: Path  # for checkpoints, and everything else that quotes the text
    info: CorpusInfo = field(default_factory=CorpusInfo)

    @cached_property
    def terms(self) -> TermLabeller | None:
        return labelling.read_term_list(self.options, self.corpus)

    def train(self, score: Scorer | None = None) -> Result:
        """Skips training if the output came from these inputs, and resumes an interrupted run."""
        device = self.options.device
        saving.require_replaceable(self.output, self.options)
        msg.info(f"Device: {device.description}. Config: {self.config or 'that of the base'}")
        if device.advice:
            msg.warn(device.advice)
        with locked(self.output), using_device(device.gpu_id):
            try:
                scores = self._train(score or self.score)
            except ConfigValidationError as error:
                source = self.config or self.options.base
                raise InputError(f"{source}: {str(error).strip()}") from None
            return Result(load_pipeline(self.output), scores)

    def dictionary(self, nlp: Language) -> Lexicon:
        """The baseline: the names that the pipeline holds, the list, and the training gold."""
        pipe, options = find_pnrnet(nlp), self.options
        lexicon = Lexicon(None, self.corpus.options.lang)
        if pipe and pipe.lexicon is not None:
            lexicon.from_bytes(pipe.lexicon.to_bytes())
        if self.terms:
            lexicon.add_list(self.terms.matcher)
        if not (options.link and lexicon.has_gold):
            lexicon.add_gold(self.corpus.parts["train"], self.corpus.options.spans_key)
        return lexicon

    def trial(self, nlp: Language, part: str) -> Trial:
        keys = self.corpus.options.spans_key, find_span_pipe(nlp).key
        docs = [move_gold(doc, *keys) for doc in self.corpus.parts[part]]
        return nlp, docs, self.dictionary(nlp).look_up

    def score(self, nlp: Language, folder: Path, parts: Sequence[str] = ("test", "dev")) -> Scores:
        if not (part := next((p for p in parts if self.corpus.parts.get(p)), None)):
            return {}
        return evaluate_pooled(
            [self.trial(nlp, part)],
            folder,
            title=f"Error report: {self.output} on the {part} set",
            scored_on=part,
            # A published test set stays whole, and the scores say what in it was trained on.
            include_trained=self.info.is_published,
        )

    def _train(self, score: Scorer) -> Scores:
        began, options = time.monotonic(), self.options
        code = import_code(read_config(self.config, options.settings())) if self.config else []
        base = load_base(options, self.config) if options.base else None
        config = base.config if base else self._configure()
        config["paths"].update(train=None, dev=None)
        texts = collect_unlabelled(self.corpus, options)
        contents = [*map(pack_docs, self.corpus.parts.values()), *map(text_digest, texts)]
        digest = saving.hash_inputs(
            config, options, code, contents, self.corpus.options.labels, self.info
        )
        if saving.is_current(self.output, digest, options, self.info):
            msg.info(f"Skipping training: {self.output} came from the same data, config and code")
            return saving.read_scores(self.work) or score(load_pipeline(self.output), self.work)

        nlp = base or load_model_from_config(config, auto_fill=True)
        teacher = open_model(options.teacher, options.device.gpu_id) if options.teacher else None
        data = gather(nlp, config, self.corpus, texts, options, teacher)
        if self.terms:
            labelling.require_usable_terms(nlp, self.terms, data, options.terms)
        if encoder := nlp.config.get("vars", {}).get("encoder"):
            print(f"Encoder: {encoder}")
        recipe = Recipe.of(data.facts(nlp, options, self.info.epochs), options)
        print(f"Recipe, which --recipe NAME=VALUE changes:\n{recipe}")
        labellers: list[Labeller] = [self.terms] if self.terms else []
        labellers += [TeacherLabeller(teacher, data.renaming)] if teacher else []
        listed, encoding = (
            self.terms.matcher.terms if self.terms else [],
            self.corpus.options.encoding,
        )
        names = read_names(options, listed, data, encoding) if options.links else None
        checkpoints = Checkpoints(self.work / "run", digest)
        record = run_stages(nlp, data, labellers, recipe, checkpoints)
        if names is not None:
            add_linker(nlp, names, data)

        minutes = round((time.monotonic() - began) / 60, 1)
        record |= {"minutes": minutes, "inputs": digest, "device": options.device.description}
        sizes = {part: len(docs) for part, docs in self.corpus.parts.items()}
        saving.describe(nlp, self.info, options, record, {"documents": sizes, **asdict(recipe)})
        scores = saving.publish(nlp, self.output, self.work, score)
        checkpoints.remove()
        if self.terms:
            labelling.report_terms(self.terms, self.work / "terms.json")
        msg.good(f"Trained {self.output} in {minutes:.1f} minutes")
        name, pipe, _ = find_span_pipe(nlp)
        if plan := getattr(pipe, "redaction", None):
            repeats = ", and every repeat of a mention" * plan.repeats
            print(f"It hides each word that scores {plan.word_threshold:g} or more{repeats}.")
        elif threshold := nlp.get_pipe_config(name).get("threshold"):
            print(f"Its threshold is {threshold}: mentions that score less are dropped.")
            for label, own in getattr(pipe, "label_thresholds", {}).items():
                print(f"{label} has its own threshold of {own}.")
        return scores

    def _configure(self) -> Config:
        path, cache = Path(str(self.config)), self.work / "vectors"
        return configure(path, self.options, self.corpus.options, cache)
