"""The model card, what a saved pipeline holds, and loading one from a stand-in for the Hub."""

import hashlib
import json
import os
import pickle
import re
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

import pytest
import spacy
import srsly
import torch
from huggingface_hub import ModelCard

import spacy_pnrnet as pnr

from ..helpers import MARKED, SMALL, TEXTS, found, note_rows, run_python

COMMIT = "c0ffee" * 6 + "abcd"
ODD_LABEL = "A|<b>[x](y)"


@pytest.fixture(scope="module")
def options(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shared")
    rows = note_rows(range(40), [*MARKED, "[PER Quixotica] left."])
    srsly.write_jsonl(folder / "all.jsonl", rows)
    names = {"data": folder / "all.jsonl", "output": folder / "model"}
    return names | SMALL | {"labels": {"FAC": ODD_LABEL}, "credit": "The ward's staff"}


@pytest.fixture(scope="module")
def model(options):
    pnr.train(**options, license="CC BY 4.0")
    return options["output"]


def test_the_card_has_labels_scores_credit_and_licence_and_no_text(model, monkeypatch, capsys):
    card = ModelCard.load(model / "README.md")
    assert (card.data.library_name, card.data.language) == ("spacy", "en")
    scores = srsly.read_json(model.with_name("model-training") / "scores.json")
    for name, row in [("All", scores["overall"]), ("PER", scores["by_label"]["PER"])]:
        assert f"| {name} | {' | '.join(f'{100 * row[m]:.2f}' for m in 'prf')} |" in card.text
    assert "on the test set" in card.text and "GPE, ORG, PER" in card.text
    assert "by The ward&#39;s staff" in card.text and "licence is CC BY 4.0" in card.text
    assert not re.search(r"Quixotica|England|Lima|all\.jsonl|A\||<b>|\[x\]", card.text)
    monkeypatch.chdir(model.parent)
    exec(
        re.search(r"```python\n(.*?)```", card.text, re.DOTALL)[1].replace(
            "Put your text here.", TEXTS[1]
        )
    )
    assert "GPE Lima" in capsys.readouterr().out


def test_a_new_licence_needs_no_new_training(model, options, capsys):
    assert pnr.train(**options | {"credit": "Other staff"}, license="MIT").meta["license"] == "MIT"
    card = (model / "README.md").read_text("utf-8")
    assert "Skipping training" in capsys.readouterr().out
    assert "licence is MIT" in card and "Other staff" in card and "ward" not in card


def test_a_card_that_a_person_edited_is_never_replaced(model, options, tmp_path):
    card = shutil.copytree(model, tmp_path / "model") / "README.md"
    card.write_text(edited := card.read_text("utf-8").replace("## Usage", "## Our use"), "utf-8")
    with pytest.raises(pnr.InputError, match=r"README\.md, which training would delete"):
        pnr.train(**options | {"output": card.parent})
    assert card.read_text("utf-8") == edited


def test_loading_unpickles_nothing(tuned_bert, model, tmp_path, monkeypatch):
    tuned_bert.to_disk(tmp_path)
    for module, name in (
        (torch, "load"),
        (pickle, "load"),
        (pickle, "loads"),
        (srsly, "pickle_loads"),
    ):
        monkeypatch.setattr(module, name, lambda *_, **__: pytest.fail("It unpickled something."))
    for folder in (tmp_path, model):
        assert found(spacy.load(folder)(TEXTS[1]))
        files = filter(os.path.isfile, folder.rglob("*"))
        assert not any(b"data.pkl" in file.read_bytes() for file in files)


@pytest.fixture
def hub(model):
    """Serves the pipeline as ward/ner. Yields its address, and the paths that were asked for."""
    files = {
        f.relative_to(model).as_posix(): f.read_bytes() for f in model.rglob("*") if f.is_file()
    }
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(path := unquote(urlsplit(self.path).path))
            if path.startswith("/api/models/ward/ner/tree/"):
                entries = ((n, len(c), hashlib.sha1(c).hexdigest()) for n, c in files.items())
                rows = [{"type": "file", "path": n, "size": s, "oid": o} for n, s, o in entries]
                body = json.dumps(rows).encode()
            elif path.startswith("/api/models/ward/ner"):
                siblings = [{"rfilename": name} for name in files]
                body = json.dumps({"id": "ward/ner", "sha": COMMIT, "siblings": siblings}).encode()
            else:
                body = files.get(re.sub(r"^/ward/ner/resolve/\w+/", "", path))
            self.send_response(404 if body is None else 200)
            self.send_header("X-Error-Code", "RepoNotFound" * (body is None))
            self.send_header("X-Repo-Commit", COMMIT)
            self.send_header("ETag", hashlib.sha1(body or b"").hexdigest())
            self.send_header("Content-Length", str(len(body or b"")))
            self.end_headers()
            self.wfile.write(body if body and self.command == "GET" else b"")

        do_HEAD = do_GET

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", asked
        server.shutdown()


FROM_HUB = """
import sys, spacy_pnrnet as pnr
for name, revision in [("ward/ner", "v1"), ("ward/absent", None), ("local/absent", None)]:
    try:
        nlp = pnr.load(name, revision=revision)
        print([mention.text for mention in pnr.mentions(nlp(sys.argv[1]))])
    except pnr.InputError as error:
        print(error)
"""


@pytest.mark.usefixtures("without_transformers")
def test_load_takes_a_hub_name_and_keeps_local_paths_to_itself(hub, tmp_path):
    address, asked = hub
    (tmp_path / "local").mkdir()
    own = {"HF_ENDPOINT": address, "HF_HOME": str(tmp_path / "cache"), "NO_PROXY": "127.0.0.1"}
    own |= {"HF_HUB_DISABLE_TELEMETRY": "1", "HF_HUB_OFFLINE": "0"}
    result = run_python("-c", FROM_HUB, TEXTS[1], env=os.environ | own, cwd=tmp_path)
    loaded, absent, local = result.stdout.splitlines()
    assert loaded == "['Ana', 'the mayor of Lima', 'Lima']"
    assert "ward/absent, which is no folder here, from the Hugging Face Hub" in absent
    assert "Can't find model" in local and not any("local" in path for path in asked)
    assert "/ward/ner/resolve/v1/config.cfg" in asked
