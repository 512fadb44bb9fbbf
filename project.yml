title: "spacy-pnrnet"
description: >
  Train, evaluate and package a nested entity recognizer. Overrides need the folder, as in
  `spacy project run all . --vars.corpus genia`. docs/workflow.md describes each variable.

vars:
  corpus: "sample"
  config: "auto"
  # "auto" leaves each of these to the corpus and the config.
  data: "auto"
  lang: "auto"
  encoder: "auto"
  vectors: "auto"
  tagger: "auto"
  base: "auto"
  epochs: "auto"
  name: "auto"
  license: "auto"
  version: "auto"
  group: "auto"
  # As for `spacy pnrnet train`.
  terms: "auto"
  term_columns: "auto"
  keep_terms: "auto"
  link: "auto"
  kb: "auto"
  min_recall: "auto"
  unlabelled: "auto"
  teacher: "auto"
  minutes: "auto"
  partial: "auto"
  hold_out: "auto"
  format: "auto"
  tokenizer: "auto"
  encoding: "auto"
  offsets: "auto"
  annotators: "auto"
  layer: "auto"
  text_field: "auto"
  token_column: "auto"
  tag_names: "auto"
  labels: "auto"
  attributes: "auto"
  id_field: "auto"
  coverage: "auto"
  predictions: "auto"
  empty: "auto"
  skip_bad: "auto"
  misaligned: "auto"
  seed: 0
  # For paper-tables.
  tables: "2,5,6"
  seeds: "0"

workflows:
  all: [fetch, convert, check, train, evaluate, package]

# No step declares outputs. Weasel remembers one run of a command, so it would retrain after
# every change of corpus; `train` decides for itself whether its inputs have changed.
commands:
  - name: fetch
    help: "Download the corpus and check it"
    script:
      - python -m scripts.workflow.steps fetch --corpus ${vars.corpus} --data "${vars.data}"

  - name: convert
    help: "Write corpus/<corpus>/{train,dev,test}.spacy"
    script:
      - &convert >-
        python -m scripts.workflow.steps convert --corpus ${vars.corpus} --data "${vars.data}"
        --lang "${vars.lang}" --group "${vars.group}" --format "${vars.format}"
        --encoding "${vars.encoding}" --offsets "${vars.offsets}" --layer "${vars.layer}"
        --annotators "${vars.annotators}" --text_field "${vars.text_field}"
        --empty "${vars.empty}" --misaligned "${vars.misaligned}" --tokenizer "${vars.tokenizer}"
        --token_column "${vars.token_column}" --tag_names "${vars.tag_names}"
        --labels "${vars.labels}" --skip_bad "${vars.skip_bad}" --base "${vars.base}"
        --attributes "${vars.attributes}" --id_field "${vars.id_field}"
        --coverage "${vars.coverage}" --predictions "${vars.predictions}"
        --partial "${vars.partial}" --hold_out "${vars.hold_out}"
        --terms "${vars.terms}" --unlabelled "${vars.unlabelled}" --teacher "${vars.teacher}"

  - name: check
    help: "Show what is in the data, and what would go wrong in training"
    script:
      - python -m scripts.workflow.steps check --corpus ${vars.corpus} --config "${vars.config}"

  - name: train
    help: "Train training/<corpus>-<config>/model-best, and choose its threshold on dev"
    script:
      - >-
        python -m scripts.workflow.steps train --corpus ${vars.corpus} --config "${vars.config}"
        --encoder "${vars.encoder}" --vectors "${vars.vectors}" --tagger "${vars.tagger}"
        --base "${vars.base}" --epochs ${vars.epochs} --seed ${vars.seed}
        --version "${vars.version}" --keep_terms "${vars.keep_terms}" --minutes "${vars.minutes}"
        --terms "${vars.terms}" --unlabelled "${vars.unlabelled}" --teacher "${vars.teacher}"
        --labels "${vars.labels}" --encoding "${vars.encoding}" --skip_bad "${vars.skip_bad}"
        --text_field "${vars.text_field}" --term_columns "${vars.term_columns}"
        --link "${vars.link}" --kb "${vars.kb}" --min_recall "${vars.min_recall}"

  - name: evaluate
    help: "Score it on test, into metrics/"
    script:
      - >-
        python -m scripts.workflow.steps evaluate --corpus ${vars.corpus} --config "${vars.config}"
        --terms "${vars.terms}" --term_columns "${vars.term_columns}" --labels "${vars.labels}"
        --encoding "${vars.encoding}" --unlabelled "${vars.unlabelled}"

  - name: package
    help: "Build its wheel and ours, into packages/"
    script:
      - >-
        python -m scripts.workflow.steps package --corpus ${vars.corpus} --config "${vars.config}"
        --name "${vars.name}" --license "${vars.license}" --version "${vars.version}"

  - name: paper-tables
    help: "Run the paper's ablations, and write its tables to metrics/"
    script:
      - *convert
      - >-
        python -m scripts.workflow.steps paper-tables --corpus ${vars.corpus} --config "${vars.config}"
        --encoder "${vars.encoder}" --vectors "${vars.vectors}" --tagger "${vars.tagger}"
        --epochs ${vars.epochs} --tables ${vars.tables} --seeds ${vars.seeds}
