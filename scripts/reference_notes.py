"""Links and details that scripts/reference.py adds to the docstrings and the `--help` texts."""

# By the name in `TrainOptions` or `Options`.
OPTION_NOTES = {
    "config": "See [the configs](workflow.md#configs).",
    "encoder": "It replaces the config's. End the name with `:6` to keep only the lowest 6 layers.",
    "base": (
        "Name its folder or package. See "
        "[fine-tuning](../guides/export.md#fine-tune-a-trained-pipeline)."
    ),
    "tagger": "For English the default is `en_core_web_sm`.",
    "dev": "In Python it may also be Docs or a Dataset.",
    "group": "An example is `patient`. See [the split](../guides/export.md#how-the-data-is-split).",
    "hold_out": "Otherwise all the data is used for training if it has under 1,000 mentions.",
    "folds": "See [cross-validation](../how/training.md#cross-validation).",
    "terms": "See [term lists](term-lists.md).",
    "term_columns": "By default the header decides. See [columns](term-lists.md#columns).",
    "keep_terms": "You can then [add terms](settings.md#adding-terms) without training again.",
    "unlabelled": "See [unlabelled text](../guides/few-documents.md#add-unlabelled-text).",
    "teacher": "See [distillation](../guides/few-documents.md#distil-another-pipeline).",
    "link": "Each mention then gets [an id](../guides/ontology.md).",
    "kb": "It also adds the linker.",
    "min_recall": "An example is 0.95. See [Redact text](../guides/redaction.md).",
    "seed": "By default 0.",
    "recipe": "[The recipe](../how/training.md#the-recipe) lists the choices.",
    "license": "It goes in [the model card](../guides/sharing.md#fill-in-the-model-card).",
    "overrides": 'An example is `{"components.pnrnet.model.width": 256}`.',
    "format": "See [the list of formats](formats.md).",
    "fields": "It works for a table's columns too. See [other layouts](formats.md#other-layouts).",
    "offsets": "See [offsets](formats.md#offsets).",
    "annotators": "See [several annotators](formats.md#several-annotators-and-empty-texts).",
    "layer": (
        "Use it if a file has several kinds of spans. It names a JSON key, a column, a key in "
        "`doc.spans`, a Label Studio control or an INCEpTION layer."
    ),
    "token_column": "It is for [files with one token on each line](formats.md#columns).",
    "labels": (
        "Renaming two labels to one name merges them. If you only rename, all other labels are "
        "kept. The data need not contain every label that you name."
    ),
    "attributes": (
        "By default, those that [look like categories](../guides/gaps-and-attributes.md#attributes)"
        " are learned."
    ),
    "id_field": "By default [the usual keys](formats.md#ids-and-other-keys) are read.",
    "coverage": (
        "`own` means only the labels that the source uses. See "
        "[combining corpora](../guides/few-documents.md#combine-corpora-with-different-labels)."
    ),
    "predictions": "Pass `gold` if a person has [corrected them](formats.md#predictions).",
    "empty": (
        "Pass `gold` if someone read it and found no entities. See "
        "[empty texts](formats.md#several-annotators-and-empty-texts)."
    ),
    "tokenizer": "See [tokens](formats.md#tokens).",
    "misaligned": "See [tokens](formats.md#tokens).",
    "partial": (
        "See [partial annotation](../guides/few-documents.md#if-some-mentions-were-not-marked)."
    ),
}

COMMAND_NOTES = {
    "pnrnet": """\
Every command starts with `spacy pnrnet`, and `--help` lists its options.

If a command gets bad input, it prints one message that names the file, the record and the cause,
and exits with an error code. No command overwrites one of its own inputs, or an output that
another run is still writing.""",
    "train": """\
[Train on an export](../guides/export.md) goes through a run. Config settings that have no option
can be changed with [`SPACY_CONFIG_OVERRIDES`](../how/training.md#the-recipe).""",
    "predict": """\
[Deploy](../guides/deploy.md#tag-many-files) describes the output. It also explains shards, which
are the smaller files that a long job writes so that it can be resumed.""",
    "redact": "[Redact text](../guides/redaction.md) has examples, and says what is guaranteed.",
    "evaluate": "[Scores and the error report](scores.md) explains the output.",
    "convert": """\
What is written depends on `OUTPUT`:

- A name that ends in `.spacy` gives one DocBin, ready for training.
- A folder gets `train.spacy`, `dev.spacy` and `test.spacy`, from
  [a random split](../guides/export.md#how-the-data-is-split) or from the input's own.
- A name that ends in `.jsonl` or `.csv`, or `--output-format`, gives
  [another format](formats.md#writing), with no split. Such output is overwritten only with
  `--force`.

Each `.spacy` file gets a `.report.json` file beside it, which lists every repair.""",
    "check": """\
Pass one or more files, as in `spacy pnrnet check train.spacy dev.spacy`. The statistics are those
of the paper's Table 7, with counts by label and nesting depth. The warnings include mentions that
are longer than the config's `pyramid_depth`, and windows that have more mentions than the network
has queries. See [checking data](scores.md#checking-data-before-training).""",
    "select": """\
The most useful text comes first. Texts that the pipeline was trained on are left out. Use
`--exclude` for others that are annotated already or waiting in your tool. The pool is streamed, and
only 20 times `--count` texts are kept in memory. The formats are those of `predict`, but there are
no shards or workers. See [Annotate in rounds](../guides/annotating.md).""",
    "doubt": """\
Each entry names its file and record. See
[looking for annotation mistakes](../guides/annotating.md#4-look-for-annotation-mistakes).""",
    "curve": """\
The curve shows whether more annotation is likely to help. The test F1 of each run is written to
`curve.json`, and plotted in `curve.png`. This needs the `plot` extra.""",
    "explain": """\
The table is like the paper's Table 4. The HTML page adds the paper's Figure 3, which is the
decoder's cross-attention over the span pyramid. You choose the mention, the layer and the attention
head on the page. [Architecture](../how/architecture.md#the-network) explains these terms.""",
    "optimize": """\
The copy is compared with the original, and is not written if it fails a check. If `--data` is
annotated, their F1 scores are compared too. With `--min-proposal-score`, a candidate span that
scores less is not refined, which saves time but can lose mentions. This command needs the `onnx`
extra. See [Make it faster](../guides/deploy.md#make-it-faster).""",
}

PYTHON_NOTES = {
    "pnr": """\
This page lists the public functions and classes. Here is a typical use:

```python
import spacy_pnrnet as pnr

docs = pnr.read("all.jsonl", lang="en")
nlp = pnr.train(docs, output="model")
print(pnr.evaluate(nlp, docs)["overall"])
pnr.write(nlp.pipe(["Ana met the mayor of Lima."]), "tagged", format="brat")
```""",
    "pnr.train": "`minutes` is 10 by default, and `unlabelled` may also be strings or Docs.",
    "pnr.load": "An [optimized](commands.md#optimize) pipeline always runs on the CPU.",
    "pnr.mentions": "[Mentions on a Doc](spans.md) says how they are stored.",
    "pnr.redact": "[Redact text](../guides/redaction.md) explains the certified recall.",
    "pnr.evaluate": "[The scores as JSON](scores.md#the-scores-as-json) lists the keys.",
    "pnr.write": "[Writing](formats.md#writing) says what each format can hold.",
    "pnr.to_json": "spaCy's own `doc.to_json()` [loses gaps and attributes](spans.md#saving-docs).",
    "pnr.set_coverage": """\
A partly annotated Doc is still used for training, also by plain `spacy train`. The record is kept
in the span group's `attrs`, so [a DocBin saves it](spans.md#saving-docs) unless you replace the
group.""",
    "pnr.InputError": "The message names the file, the record and the cause.",
    "pipe": """\
It has the usual methods of a trainable spaCy component, and the members below.
[Settings](settings.md#the-component) describes its config.""",
    "pipe.attributes": "See [attributes](../guides/gaps-and-attributes.md#attributes).",
    "pipe.shape": "See [nesting constraints](settings.md#nesting-constraints).",
    "pipe.redaction": "See [redaction](../guides/redaction.md#keep-the-promise-in-your-own-code).",
    "pipe.add_terms": "[Adding terms](settings.md#adding-terms) has an example.",
    "pipe.propose": "[The network](../how/architecture.md#the-network) explains the two stages.",
    "linker": """\
It gives each mention an id from your terminology.
[The ontology guide](../guides/ontology.md#add-ids-to-an-existing-pipeline) lists its settings.""",
}
