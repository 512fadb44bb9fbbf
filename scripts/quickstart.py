"""From a bare clone to a packaged pipeline that tags a sentence."""

import tempfile

from environment import ROOT, install, run

SENTENCE = "The president of the University of Toronto met the mayor of Oslo."

PRINT_ENTITIES = """
import sys
sys.path.insert(0, sys.argv[1])
import spacy
from spacy_pnrnet.mentions import find_depths, mentions
doc = spacy.load(sys.argv[2])(sys.argv[3])
found = mentions(doc)
print("\\n" + doc.text)
for mention, depth in zip(found, find_depths(found)):
    print(f"  {mention.label:<4}{mention.score:.2f}{'  ' * depth}{mention.text}")
"""


def main() -> None:
    python = install("workflow")
    run(python, "-m", "spacy", "project", "run", "all")
    wheel = max((ROOT / "packages").glob("*_pnrnet_sample_*.whl"), key=lambda p: p.stat().st_mtime)
    with tempfile.TemporaryDirectory() as folder:
        run(python, "-m", "pip", "install", "--quiet", "--no-deps", "--target", folder, wheel)
        run(python, "-c", PRINT_ENTITIES, folder, wheel.name.partition("-")[0], SENTENCE)


if __name__ == "__main__":
    main()
