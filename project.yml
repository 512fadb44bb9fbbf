# Written by `python -m scripts.workflow.variables`, from the options that the package declares.
title: "spacy-pnrnet"
description: >
  Train, evaluate and package a nested entity recognizer. Overrides need the folder, as in
  `spacy project run all . --vars.corpus genia`. docs/reference/workflow.md describes the variables.

workflows:
  all: [fetch, convert, check, train, evaluate, package]

# "auto" is the option's default in `spacy pnrnet train`.
vars:
  corpus: "sample"
  data: "auto"
  config: "auto"
  encoder: "auto"
  base: "auto"
  vectors: "auto"
  tagger: "auto"
  group: "auto"
  hold_out: "auto"
  terms: "auto"
  term_columns: "auto"
  related_synonyms: "auto"
  keep_terms: "auto"
  unlabelled: "auto"
  teacher: "auto"
  minutes: "auto"
  link: "auto"
  kb: "auto"
  min_recall: "auto"
  redact: "auto"
  epochs: "auto"
  seed: "auto"
  recipe: "auto"
  gpu_id: "auto"
  version: "auto"
  license: "auto"
  credit: "auto"
  format: "auto"
  encoding: "auto"
  text_field: "auto"
  skip_bad: "auto"
  fields: "auto"
  offsets: "auto"
  annotators: "auto"
  layer: "auto"
  token_column: "auto"
  tag_names: "auto"
  labels: "auto"
  attributes: "auto"
  id_field: "auto"
  coverage: "auto"
  predictions: "auto"
  empty: "auto"
  lang: "auto"
  tokenizer: "auto"
  misaligned: "auto"
  partial: "auto"
  name: "auto"
  tables: "2,5,6"
  seeds: "0"

# No step declares outputs. Weasel remembers one run of a command, so it would retrain after
# every change of corpus. `train` decides for itself whether its inputs have changed.
commands:
  - name: fetch
    help: "Download the corpus and check it"
    script:
      - >-
        python -m scripts.workflow.steps fetch --corpus "${vars.corpus}" --data "${vars.data}"
  - name: convert
    help: "Write corpus/<corpus>/{train,dev,test}.spacy"
    script:
      - >-
        python -m scripts.workflow.steps convert --corpus "${vars.corpus}" --data "${vars.data}"
        --format "${vars.format}" --encoding "${vars.encoding}" --text_field "${vars.text_field}"
        --skip_bad "${vars.skip_bad}" --fields "${vars.fields}" --offsets "${vars.offsets}"
        --annotators "${vars.annotators}" --layer "${vars.layer}"
        --token_column "${vars.token_column}" --tag_names "${vars.tag_names}"
        --labels "${vars.labels}" --attributes "${vars.attributes}" --id_field "${vars.id_field}"
        --coverage "${vars.coverage}" --predictions "${vars.predictions}" --empty "${vars.empty}"
        --lang "${vars.lang}" --tokenizer "${vars.tokenizer}" --misaligned "${vars.misaligned}"
        --partial "${vars.partial}" --base "${vars.base}" --group "${vars.group}"
        --hold_out "${vars.hold_out}" --terms "${vars.terms}" --unlabelled "${vars.unlabelled}"
        --teacher "${vars.teacher}"
  - name: check
    help: "Show what is in the data, and what would go wrong in training"
    script:
      - >-
        python -m scripts.workflow.steps check --corpus "${vars.corpus}" --config "${vars.config}"
        --gpu_id "${vars.gpu_id}"
  - name: train
    help: "Train training/<corpus>-<config>/model-best, and score it"
    script:
      - >-
        python -m scripts.workflow.steps train --corpus "${vars.corpus}" --config "${vars.config}"
        --encoder "${vars.encoder}" --base "${vars.base}" --vectors "${vars.vectors}"
        --tagger "${vars.tagger}" --group "${vars.group}" --hold_out "${vars.hold_out}"
        --terms "${vars.terms}" --term_columns "${vars.term_columns}"
        --related_synonyms "${vars.related_synonyms}" --keep_terms "${vars.keep_terms}"
        --unlabelled "${vars.unlabelled}" --teacher "${vars.teacher}" --minutes "${vars.minutes}"
        --link "${vars.link}" --kb "${vars.kb}" --min_recall "${vars.min_recall}"
        --redact "${vars.redact}" --epochs "${vars.epochs}" --seed "${vars.seed}"
        --recipe "${vars.recipe}" --gpu_id "${vars.gpu_id}" --version "${vars.version}"
        --license "${vars.license}" --credit "${vars.credit}" --labels "${vars.labels}"
        --encoding "${vars.encoding}" --text_field "${vars.text_field}"
        --skip_bad "${vars.skip_bad}"
  - name: evaluate
    help: "Print its test scores, and copy them to metrics/"
    script:
      - >-
        python -m scripts.workflow.steps evaluate --corpus "${vars.corpus}"
        --config "${vars.config}" --encoder "${vars.encoder}" --base "${vars.base}"
        --vectors "${vars.vectors}" --tagger "${vars.tagger}" --group "${vars.group}"
        --hold_out "${vars.hold_out}" --terms "${vars.terms}" --term_columns "${vars.term_columns}"
        --related_synonyms "${vars.related_synonyms}" --keep_terms "${vars.keep_terms}"
        --unlabelled "${vars.unlabelled}" --teacher "${vars.teacher}" --minutes "${vars.minutes}"
        --link "${vars.link}" --kb "${vars.kb}" --min_recall "${vars.min_recall}"
        --redact "${vars.redact}" --epochs "${vars.epochs}" --seed "${vars.seed}"
        --recipe "${vars.recipe}" --gpu_id "${vars.gpu_id}" --version "${vars.version}"
        --license "${vars.license}" --credit "${vars.credit}" --labels "${vars.labels}"
        --encoding "${vars.encoding}" --text_field "${vars.text_field}"
        --skip_bad "${vars.skip_bad}"
  - name: package
    help: "Build its wheel and ours, into packages/"
    script:
      - >-
        python -m scripts.workflow.steps package --corpus "${vars.corpus}" --config "${vars.config}"
        --gpu_id "${vars.gpu_id}" --name "${vars.name}" --license "${vars.license}"
        --version "${vars.version}"
  - name: paper-tables
    help: "Run the paper's ablations, into metrics/"
    script:
      - >-
        python -m scripts.workflow.steps convert --corpus "${vars.corpus}" --data "${vars.data}"
        --format "${vars.format}" --encoding "${vars.encoding}" --text_field "${vars.text_field}"
        --skip_bad "${vars.skip_bad}" --fields "${vars.fields}" --offsets "${vars.offsets}"
        --annotators "${vars.annotators}" --layer "${vars.layer}"
        --token_column "${vars.token_column}" --tag_names "${vars.tag_names}"
        --labels "${vars.labels}" --attributes "${vars.attributes}" --id_field "${vars.id_field}"
        --coverage "${vars.coverage}" --predictions "${vars.predictions}" --empty "${vars.empty}"
        --lang "${vars.lang}" --tokenizer "${vars.tokenizer}" --misaligned "${vars.misaligned}"
        --partial "${vars.partial}" --base "${vars.base}" --group "${vars.group}"
        --hold_out "${vars.hold_out}" --terms "${vars.terms}" --unlabelled "${vars.unlabelled}"
        --teacher "${vars.teacher}"
      - >-
        python -m scripts.workflow.steps paper-tables --corpus "${vars.corpus}"
        --config "${vars.config}" --encoder "${vars.encoder}" --base "${vars.base}"
        --vectors "${vars.vectors}" --tagger "${vars.tagger}" --group "${vars.group}"
        --hold_out "${vars.hold_out}" --terms "${vars.terms}" --term_columns "${vars.term_columns}"
        --related_synonyms "${vars.related_synonyms}" --keep_terms "${vars.keep_terms}"
        --unlabelled "${vars.unlabelled}" --teacher "${vars.teacher}" --minutes "${vars.minutes}"
        --link "${vars.link}" --kb "${vars.kb}" --min_recall "${vars.min_recall}"
        --redact "${vars.redact}" --epochs "${vars.epochs}" --seed "${vars.seed}"
        --recipe "${vars.recipe}" --gpu_id "${vars.gpu_id}" --version "${vars.version}"
        --license "${vars.license}" --credit "${vars.credit}" --labels "${vars.labels}"
        --encoding "${vars.encoding}" --text_field "${vars.text_field}"
        --skip_bad "${vars.skip_bad}" --tables "${vars.tables}" --seeds "${vars.seeds}"
