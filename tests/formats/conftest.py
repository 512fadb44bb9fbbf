import json
from collections import Counter
from itertools import count

import pytest

from spacy_pnrnet.data.corpus.loading import load_data
from spacy_pnrnet.data.records.options import Options

from ..helpers import write_files


class Loaded(list):
    """Records, with what tests most often ask of them."""

    @property
    def spans(self):
        return [span for record in self for span in record.annotations or ()]

    @property
    def gold(self):
        return [(s.text_in(r.text), s.label) for r in self for s in r.annotations or ()]

    @property
    def changes(self):
        return Counter(change.change for record in self for change in record.changes)


@pytest.fixture
def load(tmp_path):
    """Reads a file's content, a list of JSON lines or a path, and makes no Docs."""
    numbers = count()

    def run(content, name="a.jsonl", **options):
        if isinstance(content, list) and isinstance(content[0], dict):
            content = "\n".join(map(json.dumps, content))
        if isinstance(content, str | bytes):
            content = write_files(tmp_path / str(next(numbers)), {name: content}) / name
        return Loaded(load_data(content, Options.of(**options)))

    return run
