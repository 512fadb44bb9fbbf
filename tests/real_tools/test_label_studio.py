"""Import, correct, export and read back, in a running Label Studio."""

import shutil

import pytest

import spacy_pnrnet as pnr

from .samples import ASPIRIN, LOWER, NOTE, TEXT, UPPER, demo, gold_in, write_as_predictions


class Project:
    def __init__(self, user, gold, folder):
        self.user, self.folder = user, folder
        tasks = write_as_predictions(gold, folder / "next.json", "label-studio")
        settings = {"title": "Test", "label_config": tasks.with_suffix(".xml").read_text("utf-8")}
        self.id = user.call("POST", "/api/projects", json=settings).json()["id"]
        self.path = f"/api/projects/{self.id}"
        user.call("POST", f"{self.path}/import", files={"file": (tasks.name, tasks.read_bytes())})
        self.tasks = user.call("GET", f"/api/tasks?project={self.id}&fields=all&page_size=1000")
        self.tasks = self.tasks.json()["tasks"]

    def submit(self, task, keeps=lambda result: True):
        results = [result for result in task["predictions"][0]["result"] if keeps(result)]
        annotation = {"result": results, "lead_time": 2.0}
        self.user.call("POST", f"/api/tasks/{task['id']}/annotations", json=annotation)

    def export(self, kind="JSON"):
        address = f"{self.path}/export?exportType={kind}&download_all_tasks=true"
        (path := self.folder / "export.json").write_bytes(self.user.call("GET", address).content)
        return path


def test_the_demos_test_set_comes_back_unchanged(label_studio, tmp_path):
    gold = demo()
    project = Project(label_studio, gold, tmp_path)
    for task in project.tasks:
        project.submit(task)
    assert gold_in(project.export()) == gold and sum(map(len, gold.values())) == 369


def test_a_correction_comes_back_and_an_unread_task_does_not(label_studio, tmp_path):
    unread = {"Lima": {pnr.Mention.at(0, 4, "GPE")}}
    project = Project(label_studio, NOTE | unread, tmp_path)
    (task,) = [task for task in project.tasks if task["data"]["text"] == TEXT]
    project.submit(task, lambda result: result.get("value", {}).get("start") != LOWER.start)
    assert gold_in(project.export()) == {TEXT: {UPPER, ASPIRIN}}
    with pytest.raises(pnr.InputError, match="not JSON-MIN"):
        pnr.read(project.export("JSON_MIN"))


def test_predictions_that_were_made_annotations_in_bulk_are_not_gold(label_studio, tmp_path):
    project = Project(label_studio, NOTE, tmp_path)
    action = f"/api/dm/actions?id=predictions_to_annotations&project={project.id}"
    label_studio.call("POST", action, json={"selectedItems": {"all": True, "excluded": []}})
    with pytest.raises(pnr.InputError, match="--predictions"):
        pnr.read(project.export())


@pytest.fixture
def page(label_studio):
    """Logged in. Nothing that the page asks of another host is let through."""
    from playwright.sync_api import sync_playwright

    if not (program := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("there is no Chromium on the PATH")
    closed = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server"]
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=program, args=closed).new_page()
        page.set_default_timeout(180_000)
        page.route(lambda url: not url.startswith(f"{label_studio.address}/"), lambda r: r.abort())
        page.goto(f"{label_studio.address}/user/login/")
        page.fill("[name=email]", label_studio.name)
        page.fill("[name=password]", label_studio.password)
        with page.expect_navigation(wait_until="commit"):
            page.press("[name=password]", "Enter")
        yield page


def test_the_editor_shows_attributes_and_submits_everything(label_studio, page, tmp_path):
    project = Project(label_studio, NOTE, tmp_path)
    page.goto(f"{label_studio.address}/projects/{project.id}/data?task={project.tasks[0]['id']}")
    page.wait_for_selector(".htx-highlight")
    page.screenshot(path=tmp_path / "editor.png")
    shown = page.locator(".htx-highlight").evaluate_all(
        """spans => spans.map(span => getComputedStyle(span, "::after"))
            .filter(label => label.display != "none").map(label => label.content).join()"""
    )
    assert shown.count("Condition,«Assertion=Negated»") == 2 and "Drug,«Past»" in shown
    with page.expect_response(lambda response: "/annotations" in response.url):
        page.get_by_role("button", name="submit").first.click()
    assert gold_in(project.export()) == NOTE
