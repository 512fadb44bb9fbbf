"""From a bare clone to a packaged pipeline that tags two sentences."""

import tempfile

from environment import ROOT, install, run

TEXTS = [
    "The president of the University of Toronto met the mayor of Oslo.",
    "No passenger or freight trains ran.",
]

PRINT_ENTITIES = """
import sys
sys.path.insert(0, sys.argv[1])
import spacy
from spacy_pnrnet.data.annotations.nesting import find_depths
from spacy_pnrnet.data.annotations.span_groups import mentions
nlp = spacy.load(sys.argv[2])
nlp.add_pipe("pnrnet_linker").add_terms("assets/places.csv")
for doc in nlp.pipe(sys.argv[3:]):
    found = mentions(doc)
    print("\\n" + doc.text)
    for mention, depth in zip(found, find_depths(found)):
        text = " ... ".join(doc.text[start:end] for start, end in mention.fragments)
        values = [f"({value})" for value in mention.attribute_values]
        values += [f"= {mention.kb_id}"] if mention.kb_id else []
        print(f"  {mention.label:<4}{mention.score:.2f}{'  ' * depth}{text}", *values)
"""


def main() -> None:
    python = install("workflow")
    run(python, "-m", "spacy", "project", "run", "all")
    wheel = max((ROOT / "packages").glob("*_pnrnet_sample_*.whl"), key=lambda p: p.stat().st_mtime)
    with tempfile.TemporaryDirectory() as folder:
        run(python, "-m", "pip", "install", "--quiet", "--no-deps", "--target", folder, wheel)
        run(python, "-c", PRINT_ENTITIES, folder, wheel.name.partition("-")[0], *TEXTS)


if __name__ == "__main__":
    main()
