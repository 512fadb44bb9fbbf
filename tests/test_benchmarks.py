"""What the benchmarks promise to those who have a GPU."""

import pytest
import spacy

from benchmarks.transfers import count
from spacy_pnrnet.model.thinc_model import get_shim

from .helpers import TEXTS


@pytest.mark.parametrize("model", ["trained_path", "clinical_path"])
def test_transfers_in_tagging_do_not_grow_with_the_text(model, request):
    config = {"components.pnrnet.model.min_proposal_score": 0.01}
    nlp = spacy.load(request.getfixturevalue(model), config=config)
    get_shim(nlp.get_pipe("pnrnet").model).batch_tokens = 16
    few, many = (count(lambda n=n: list(nlp.pipe(TEXTS * n))) for n in (1, 8))
    assert few == many and {direction for direction, _ in few} == {"to host", "to device"}
