"""One run, from a corpus in memory: recipe, label, fit, self-train, finish and save."""

import time
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from spacy.language import Language
from spacy.util import load_model_from_config
from thinc.api import Config, ConfigValidationError
from wasabi import msg

from scripts.corpora.named import CUSTOM, get_corpus

from ..data.corpus.convert import Corpus, pack_docs
from ..errors import InputError
from ..evaluation.scoring import evaluate, open_model
from ..lexicon.lexicon import Lexicon
from ..pipeline.device import using_device
from ..pipeline.loading import find_span_pipe, load_pipeline
from ..util.digests import text_digest
from ..util.files import locked
from . import output as model_folder
from .configs import configure, import_code, read_config
from .options import Choices
from .published import PUBLISHED
from .recipe import Recipe
from .stages import fine_tuning, labelling
from .stages.checkpoints import Checkpoints
from .stages.linking import add_linker, read_names
from .stages.sequence import run_stages
from .weak.labellers import Labeller, TeacherLabeller, TermLabeller


@dataclass(frozen=True, kw_only=True)
class Run:
    corpus: Corpus
    choices: Choices
    config: Path | None  # None to train a base as its own config says
    output: Path
    work: Path  # for checkpoints, and whatever else quotes the text
    corpus_name: str = CUSTOM

    @cached_property
    def terms(self) -> TermLabeller | None:
        return labelling.read_term_list(self.choices, self.corpus)

    def look_up(self) -> Lexicon:
        """The baseline: the training gold's strings, and the list if there is one."""
        lexicon = Lexicon(self.terms.matcher if self.terms else None, self.corpus.options.lang)
        lexicon.add_gold(self.corpus.parts["train"])
        return lexicon

    def train(self) -> Language:
        """Does nothing if the output came from these inputs. Carries on a run that was cut off."""
        choices, device = self.choices, self.choices.device
        model_folder.require_replaceable(self.output, choices)
        msg.info(f"Device: {device.description}. Config: {self.config or 'that of the base'}")
        if device.advice:
            msg.warn(device.advice)
        with locked(self.output), using_device(device.gpu_id):
            try:
                self._train()
            except ConfigValidationError as error:
                raise InputError(f"{self.config or choices.base}: {str(error).strip()}") from None
        return load_pipeline(self.output, device.gpu_id)

    def evaluate(self, nlp: Language, output: Path | None = None) -> dict[str, Any]:
        """On test, or else on dev. With neither, there are no scores."""
        html = output.with_suffix(".html") if output else self.work / "report.html"
        output = output or self.work / "scores.json"
        if not (docs := self.corpus.parts.get("test") or self.corpus.parts.get("dev")):
            output.unlink(missing_ok=True)
            html.unlink(missing_ok=True)
            return {}
        # A published test set stays whole, and the scores say what in it was trained on.
        whole, look_up = self.corpus_name != CUSTOM, self.look_up().look_up
        return evaluate(nlp, docs, output=output, html=html, include_trained=whole, look_up=look_up)

    def _train(self) -> None:
        began, choices, named = time.monotonic(), self.choices, get_corpus(self.corpus_name)
        device = choices.device
        code = import_code(read_config(self.config, choices.settings())) if self.config else []
        base = fine_tuning.load_base(choices, self.config) if choices.base else None
        config = base.config if base else self._configure()
        config["paths"].update(train=None, dev=None)
        plain = labelling.collect_plain_text(self.corpus, choices)
        data = [*map(pack_docs, self.corpus.parts.values()), *map(text_digest, plain)]
        reading = self.corpus.options.labels, self.corpus_name
        digest = model_folder.hash_inputs(config, choices, code, data, reading)
        if model_folder.is_current(self.output, digest, choices.version):
            msg.info(f"Skipping training: {self.output} came from the same data, config and code")
            return
        nlp = base or load_model_from_config(config, auto_fill=True)
        teacher = open_model(choices.teacher, device.gpu_id) if choices.teacher else None
        data = labelling.gather(nlp, config, self.corpus, plain, choices, teacher)
        if self.terms and choices.terms:
            labelling.require_usable_terms(nlp, self.terms, data, choices.terms)

        facts = data.facts(nlp, named.epochs)
        recipe = Recipe.of(facts, choices)
        print(f"Recipe, which --recipe NAME=VALUE changes:\n{recipe}")
        labellers: list[Labeller] = [self.terms] if self.terms else []
        labellers += [TeacherLabeller(teacher, data.renaming)] if teacher else []
        listed, encoding = self.terms and self.terms.matcher.terms, self.corpus.options.encoding
        names = read_names(choices, listed or [], data, encoding) if choices.links else None
        checkpoints = Checkpoints(self.work / "run", digest)
        run_stages(nlp, data, labellers, recipe, checkpoints)
        if names is not None:
            add_linker(nlp, names, data)

        minutes = round((time.monotonic() - began) / 60, 1)
        nlp.meta["training"].update(minutes=minutes, inputs=digest, device=device.description)
        sizes = {part: len(docs) for part, docs in self.corpus.parts.items()}
        nlp.meta["recipe"] = {"documents": sizes, **asdict(recipe)}
        model_folder.save(nlp, self.output, named, choices.version)
        checkpoints.remove()
        if self.terms:
            labelling.report_terms(self.terms, self.work / "terms.json")
        msg.good(f"Trained {self.output} in {minutes:.1f} minutes")
        if threshold := nlp.get_pipe_config(find_span_pipe(nlp).name).get("threshold"):
            print(f"Its threshold is {threshold}.")

    def _configure(self) -> Config:
        published, vectors = PUBLISHED.get(self.corpus_name), self.work / "vectors"
        return configure(
            Path(str(self.config)), self.choices, self.corpus.options, vectors, published
        )
