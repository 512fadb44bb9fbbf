"""Import, correct, export and read back, in a running doccano, as docs/reference/tools.md says."""

from dataclasses import replace

import pytest

import spacy_pnrnet as pnr

from ..helpers import mention_in
from .samples import ASPIRIN, LOWER, NOTE, TEXT, UPPER, demo, gold_in, write_as_predictions


def held(gold):
    """What doccano has a place for."""
    return {t: {replace(m, attributes={}, kb_id=None) for m in found} for t, found in gold.items()}


class Project:
    def __init__(self, users, gold, folder, use_relation):
        (self.owner, self.annotator), self.folder = users, folder
        settings = {
            **dict.fromkeys(("name", "description"), "Test"),
            "project_type": "SequenceLabeling",
            "resourcetype": "SequenceLabelingProject",
            "allow_overlapping": True,
            "collaborative_annotation": True,
            "use_relation": use_relation,
        }
        self.path = "/v1/projects"
        self.path += f"/{self.post('', json=settings).json()['id']}"
        me, roles = (self.annotator.call("GET", f"/v1/{what}").json() for what in ("me", "roles"))
        (role,) = [role["id"] for role in roles if role["name"] == "annotator"]
        self.post("/members", json={"user": me["id"], "role": role})

        tasks = write_as_predictions(gold, folder / "next.jsonl", "doccano")
        labels = (folder / "next.doccano-labels.json").read_bytes()
        self.post("/span-type-upload", files={"file": ("labels.json", labels)})
        self.labels = [label["text"] for label in self.get("/span-types")]
        file = {"filepond": (tasks.name, tasks.read_bytes())}
        upload = self.owner.call("POST", "/v1/fp/process/", files=file).text
        kind = "RelationExtraction" if use_relation else "SequenceLabeling"
        job = self.post("/upload", json={"uploadIds": [upload], "format": "JSONL", "task": kind})
        assert self.finish(job)["result"] == {"error": []}
        self.examples = self.get("/examples?limit=1000")["results"]

    def post(self, path, **details):
        return self.owner.call("POST", self.path + path, **details)

    def get(self, path):
        return self.annotator.call("GET", self.path + path).json()

    def finish(self, job):
        status = f"/v1/tasks/status/{job.json()['task_id']}"
        return self.owner.wait_for(status, lambda response: response.json()["ready"]).json()

    def approve(self, example):
        self.annotator.call("POST", f"{self.path}/examples/{example['id']}/states", json={})

    def export(self, only_approved):
        job = self.post("/download", json={"format": "JSONL", "exportApproved": only_approved})
        self.finish(job)
        archive = self.owner.call("GET", f"{self.path}/download?taskId={job.json()['task_id']}")
        (path := self.folder / "export.zip").write_bytes(archive.content)
        return path


def test_the_demos_test_set_comes_back_unchanged(doccano, tmp_path):
    gold = demo()
    project = Project(doccano, gold, tmp_path, use_relation=True)
    assert set(project.labels) == {"+part", *(m.label for found in gold.values() for m in found)}
    export = project.export(only_approved=False)
    with pytest.raises(pnr.InputError, match="--predictions"):
        pnr.read(export)
    assert gold_in(export, predictions="gold") == held(gold)


def test_a_file_with_no_gaps_needs_no_relations(doccano, tmp_path):
    gold = {TEXT: {LOWER, mention_in(TEXT, "limb", "Site"), ASPIRIN}, "Nothing.": set()}
    export = Project(doccano, gold, tmp_path, use_relation=False).export(only_approved=False)
    assert gold_in(export, predictions="gold") == held(gold)


def test_another_user_sees_the_spans_and_only_their_correction_comes_back(doccano, tmp_path):
    unread = {"Lima": {pnr.Mention.at(0, 4, "GPE")}}
    project = Project(doccano, NOTE | unread, tmp_path, use_relation=True)
    (example,) = [example for example in project.examples if example["text"] == TEXT]
    spans = project.get(address := f"/examples/{example['id']}/spans")
    (lower,) = [span for span in spans if span["start_offset"] == TEXT.index("lower") + 1]
    project.annotator.call("DELETE", f"{project.path}{address}/{lower['id']}")
    project.approve(example)
    export = project.export(only_approved=True)
    assert gold_in(export, predictions="gold") == held({TEXT: {UPPER, ASPIRIN}})
