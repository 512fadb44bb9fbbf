"""`predict`, with each pipeline loaded once, since loading would be most of its time."""

from functools import cache
from unittest.mock import patch

from spacy_pnrnet.pipeline.loading import load_pipeline

_load_once = cache(load_pipeline)


def predict(spacy_cli, *arguments):
    with patch("spacy_pnrnet.deploy.tagger.load_pipeline", _load_once):
        return spacy_cli("pnrnet", "predict", *arguments)
