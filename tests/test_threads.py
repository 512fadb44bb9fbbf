import threading
from concurrent.futures import ThreadPoolExecutor

import numpy
import pytest
import torch

from spacy_pnrnet.model.thinc_model import get_shim
from spacy_pnrnet.util.threads import map_on_cores

from .helpers import GOLD, TEXTS, found


@pytest.fixture
def threads():
    before = torch.get_num_threads()
    yield torch.set_num_threads
    torch.set_num_threads(before)


@pytest.mark.parametrize(("count", "share"), [(1, 1), (2, 1), (5, 5), (8, 2)])
def test_threads_are_divided_and_then_as_they_were(threads, count, share):
    threads(count)
    results = map_on_cores(lambda item: (item, torch.get_num_threads()), range(9))
    assert list(results) == [(item, share) for item in range(9)]
    with ThreadPoolExecutor(1) as later:
        assert later.submit(torch.get_num_threads).result() == torch.get_num_threads() == count


def test_it_works_only_a_little_ahead_and_passes_errors_on(threads):
    threads(2)
    begun = []
    results = map_on_cores(lambda item: begun.append(item) or 1 / (item - 1), range(50))
    assert next(results) == -1
    with pytest.raises(ZeroDivisionError):
        next(results)
    assert len(begun) <= 4


def test_batches_side_by_side_give_the_same_spans(trained, threads, monkeypatch):
    shim = get_shim(trained.get_pipe("pnrnet").model)
    monkeypatch.setattr(shim, "batch_tokens", 1)
    seen = set()

    def note(network, arguments, output):
        seen.add((threading.current_thread() is threading.main_thread(), torch.is_grad_enabled()))

    threads(1)
    expected = [doc.spans["sc"].attrs["scores"] for doc in trained.pipe(TEXTS)]
    threads(2)
    with shim.network.register_forward_hook(note):
        docs = list(trained.pipe(TEXTS))
    assert seen == {(False, False)}
    assert [found(doc) for doc in docs] == GOLD
    for doc, scores in zip(docs, expected, strict=True):
        numpy.testing.assert_allclose(doc.spans["sc"].attrs["scores"], scores, atol=1e-5)
