site_name: spacy-pnrnet
site_description: Nested named entity recognition for spaCy
theme:
  name: readthedocs
  highlightjs: false  # It would be fetched from another site.
markdown_extensions:
  - toc: {permalink: true}
extra_css: [tables.css]
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn
nav:
  - Getting started: index.md
  - Guides:
      - guides/export.md
      - guides/few-documents.md
      - guides/ontology.md
      - guides/redaction.md
      - guides/gaps-and-attributes.md
      - guides/annotating.md
      - guides/gpu.md
      - guides/spacy-train.md
      - guides/deploy.md
      - guides/sharing.md
      - guides/paper.md
  - Reference:
      - reference/python.md
      - reference/commands.md
      - reference/spans.md
      - reference/scores.md
      - reference/formats.md
      - reference/term-lists.md
      - reference/tools.md
      - reference/settings.md
      - reference/workflow.md
      - reference/limits.md
      - reference/compatibility.md
  - How it works:
      - how/architecture.md
      - how/training.md
      - how/linking.md
      - how/paper.md
      - how/results.md
      - how/performance.md
