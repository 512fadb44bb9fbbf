title: "spacy-pnrnet"
description: >
  Train, evaluate and package a nested entity recognizer. Overrides need the folder, as in
  `spacy project run all . --vars.corpus genia`. docs/workflow.md describes each variable.

vars:
  corpus: "sample"
  config: "auto"
  # "auto" leaves each of these to the corpus and the config.
  encoder: "auto"
  vectors: "auto"
  tagger: "auto"
  epochs: "auto"
  seed: 0
  # For paper-tables.
  tables: "2,5,6"
  seeds: "0"

workflows:
  all: [fetch, convert, train, evaluate, package]

# No step declares outputs. Weasel remembers one run of a command, so it would retrain after
# every change of corpus; `train` decides for itself whether its inputs have changed.
commands:
  - name: fetch
    help: "Download the corpus and check it"
    script:
      - python -m scripts.workflow fetch --corpus ${vars.corpus}

  - name: convert
    help: "Write corpus/<corpus>/{train,dev,test}.spacy"
    script:
      - python -m scripts.workflow convert --corpus ${vars.corpus}

  - name: train
    help: "Train training/<corpus>-<config>/model-best, and choose its threshold on dev"
    script:
      - >-
        python -m scripts.workflow train --corpus ${vars.corpus} --config "${vars.config}"
        --encoder "${vars.encoder}" --vectors "${vars.vectors}" --tagger "${vars.tagger}"
        --epochs ${vars.epochs} --seed ${vars.seed}

  - name: evaluate
    help: "Score it on test, into metrics/"
    script:
      - python -m scripts.workflow evaluate --corpus ${vars.corpus} --config "${vars.config}"

  - name: package
    help: "Build its wheel and ours, into packages/"
    script:
      - python -m scripts.workflow package --corpus ${vars.corpus} --config "${vars.config}"

  - name: paper-tables
    help: "Run the paper's ablations, and write its tables to metrics/"
    script:
      - python -m scripts.workflow convert --corpus ${vars.corpus}
      - >-
        python -m scripts.workflow paper-tables --corpus ${vars.corpus} --config "${vars.config}"
        --encoder "${vars.encoder}" --vectors "${vars.vectors}" --tagger "${vars.tagger}"
        --epochs ${vars.epochs} --tables ${vars.tables} --seeds ${vars.seeds}
