"""What needs a fresh process: forking after threads have run, and oneDNN's first use."""

import json
import os

import pytest
import torch

from ..helpers import GOLD, TEXTS, run_python

_FORK = """
import json, os, signal, sys, spacy, torch
# A worker that hangs must not outlive the test.
os.register_at_fork(after_in_child=lambda: signal.alarm(60))
torch.set_num_threads(2)
nlp = spacy.load(sys.argv[1])
texts = [(text + " ") * 30 for text in sys.argv[2:]] + sys.argv[2:]
list(nlp.pipe(texts))
torch.ones(1_000_000).exp()
docs = list(nlp.pipe(texts, n_process=2, batch_size=5))[5:]
spans = [[(s.start_char, s.end_char, s.label_) for s in doc.spans["sc"]] for doc in docs]
print(json.dumps([torch.get_num_threads(), spans]))
"""
_KERNELS = """
import os, sys, spacy
before = dict(os.environ)
nlp = spacy.load(sys.argv[1])
for length in [*range(1, 40), 1]:
    print("Length", length, flush=True)
    nlp("Ana " * length)
assert not [name for name in os.environ.keys() - before.keys() if "CACHE_CAPACITY" in name]
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")
def test_processes_work_after_two_threads_have(trained_path):
    threads, spans = json.loads(run_python("-c", _FORK, trained_path, *TEXTS).stdout)
    assert threads == 2 and [set(map(tuple, each)) for each in spans] == GOLD


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="needs oneDNN")
def test_old_kernels_are_dropped_and_the_environment_is_as_it_was(trained_path):
    env = {name: value for name, value in os.environ.items() if "CACHE_CAPACITY" not in name}
    env["ONEDNN_VERBOSE"] = "profile_create"
    log = run_python("-c", _KERNELS, trained_path, env=env).stdout
    assert "cache_hit" in log and "create:cache_miss,cpu,rnn" in log.rpartition("Length")[2]
