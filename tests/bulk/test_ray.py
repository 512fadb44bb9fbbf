import ipaddress
import os
import sys
import time
from contextlib import nullcontext, suppress
from pathlib import Path
from subprocess import PIPE, STDOUT

import psutil
import pyarrow.parquet
import pytest
import spacy
import srsly

from spacy_pnrnet.deploy import on_ray
from spacy_pnrnet.deploy.inputs import Slice
from spacy_pnrnet.deploy.shards import Shard
from spacy_pnrnet.errors import InputError

from ..helpers import GOLD, TEXTS, write_files
from .conftest import read_lines, write_records

pytestmark = pytest.mark.usefixtures("without_transformers")


def inspect(job):
    """The job's own tagging workers, and every address that its processes use."""
    workers, addresses = [], set()
    for child in [job, *job.children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):
            for connection in child.net_connections("tcp"):
                addresses.update(end.ip for end in (connection.laddr, connection.raddr) if end)
            if "ShardWriter" in "".join(child.cmdline()):
                workers.append(child)
    return workers, addresses


def pop_scores(rows):
    return [span.pop("score") for row in rows for span in row["spans"]]


def test_rows_equal_one_processes_although_a_worker_is_killed(predict, trained_path):
    write_records(Path("in.jsonl"), 900)
    predict("in.jsonl", "alone", "--shard-size", 30)
    arguments = ["in.jsonl", "out", "--shard-size", "30", "--ray", "local", "--n-process", "2"]
    command = [sys.executable, "-m", "spacy", "pnrnet", "predict", str(trained_path), *arguments]
    with psutil.Popen(command, stdout=PIPE, stderr=STDOUT, text=True) as job:
        while job.poll() is None and not any(Path("out").glob("part-*")):
            time.sleep(0.02)
        assert job.poll() is None, job.stdout.read()
        job.suspend()  # so that it hands out no more shards meanwhile
        try:
            workers, addresses = inspect(job)
            workers[0].kill()
            finished_at_kill = len(list(Path("out").glob("part-*")))
        finally:
            job.resume()
        printed = job.communicate(timeout=600)[0]
    assert job.returncode == 0 and "Tagged 900 records." in printed, printed
    assert finished_at_kill < 30
    rows, expected = read_lines(Path("out")), read_lines(Path("alone"))
    # Matrix kernels differ by about 1e-6, which can change a score's last rounded digit.
    assert pop_scores(rows) == pytest.approx(pop_scores(expected), abs=1.5e-4)
    assert rows == expected
    assert addresses and all(
        ipaddress.ip_address(a.removeprefix("::ffff:")).is_loopback for a in addresses
    ), addresses
    assert "Tagged 0 records. Skipped 30 finished shards." in predict(*arguments)
    assert len(read_lines(Path("out"))) == 900


# Before the shared Ray starts, whose settings last to the end of the module.
def test_a_private_ray_asks_no_cloud_and_the_environment_comes_back(monkeypatch):
    with on_ray._keep_ray_private():  # Importing Ray sets variables of its own.
        from ray._common.usage import usage_lib
    asked = []
    monkeypatch.setattr(usage_lib, "get_cloud_from_metadata_requests", lambda: asked.append(1))
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "1")
    before = dict(os.environ)
    with on_ray._keep_ray_private():
        assert not usage_lib.usage_stats_enabled()
        usage_lib.get_cluster_config_to_report(Path("~/ray_bootstrap_config.yaml").expanduser())
    assert not asked and dict(os.environ) == before
    usage_lib.get_cluster_config_to_report("no such file")
    assert asked, "Ray no longer asks, so a local one needs no home folder of its own."


@pytest.fixture(scope="module")
def started(without_transformers, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        plugin = write_files(tmp_path_factory.mktemp("plugin"), FATAL_PLUGIN)
        patch.setenv("PYTHONPATH", str(plugin), prepend=os.pathsep)
        patch.setenv("CUDA_VISIBLE_DEVICES", "")
        with on_ray._connect(on_ray.LOCAL, 1) as ray:
            yield ray


@pytest.fixture
def shared_ray(started, monkeypatch):
    """`--ray local` takes this one, which has a CPU and no GPU."""
    monkeypatch.setattr(on_ray, "_connect", lambda *arguments: nullcontext(started))


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_parquet_and_a_bad_row(predict, shared_ray):
    pyarrow.parquet.write_table(pyarrow.table({"text": [*TEXTS, None]}), "in.parquet")
    message = predict("in.parquet", "out", "--shard-size", 5, "--ray", "local", fails=True)
    assert "in.parquet, row 6: expected a string" in message
    rows = pyarrow.parquet.read_table("out").to_pylist()
    assert [{(s["start"], s["end"], s["label"]) for s in row["spans"]} for row in rows] == GOLD


# A plugin, since the workers must find it too. It notes each death in the file that the text names.
FATAL_PLUGIN = {
    "fatal-1.dist-info/METADATA": "Name: fatal\nVersion: 1\n",
    "fatal-1.dist-info/entry_points.txt": "[spacy_factories]\nfatal = fatal:fatal\n",
    "fatal.py": """
import os
from spacy.language import Language

@Language.component("fatal")
def fatal(doc):
    if doc.text.endswith("deaths"):
        with open(doc.text, "a") as deaths:
            deaths.write("x")
        os._exit(1)
    doc.spans["sc"] = []
    return doc
""",
}


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_a_record_that_kills_its_worker_is_named_after_three_tries(spacy_cli, tmp_path, shared_ray):
    model, source, output = (tmp_path / name for name in ("model", "in.jsonl", "out"))
    nlp = spacy.blank("en")
    nlp.to_disk(model)
    config = nlp.config.merge({"components": {"fatal": {"factory": "fatal"}}})
    config["nlp"]["pipeline"] = ["fatal"]
    config.to_disk(model / "config.cfg")
    srsly.write_jsonl(source, [{"text": t} for t in ("a", "b", "c", str(tmp_path / "deaths"))])
    options = ("--shard-size", 2, "--ray", "local")
    message = spacy_cli("pnrnet", "predict", model, source, output, *options, fails=True)
    assert f"{source}, records 3 to 4: a worker died on these 3 times" in message
    assert (tmp_path / "deaths").read_text() == "xxx"
    assert [row["text"] for row in read_lines(output)] == ["a", "b"]


def test_a_shard_of_many_files_is_named_by_its_ends():
    slices = [Slice(Path(f"{number}.txt")) for number in range(9)]
    assert on_ray._name_records(Shard(Path(), slices[:2])) == "0.txt; 1.txt"
    assert on_ray._name_records(Shard(Path(), slices)) == "0.txt; the next 7 files; 8.txt"


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_a_missing_gpu_is_an_error(predict, shared_ray):
    write_records(Path("in.jsonl"), 1)
    message = predict("in.jsonl", "out", "--ray", "local", "--gpu-id", 0, fails=True)
    assert "a CPU and a GPU, and the cluster has room for 0 of 1. Leave out --gpu-id." in message


@pytest.mark.parametrize(("on_gpu", "room"), [(False, 6), (True, 1)])
def test_a_worker_must_fit_on_one_live_node(on_gpu, room):
    live = [{"CPU": 4.0}, {"GPU": 2.0}, {"CPU": 2.5, "GPU": 1.0}]
    nodes = [{"Alive": True, "Resources": resources} for resources in live]
    nodes.append({"Alive": False, "Resources": {"CPU": 8.0, "GPU": 8.0}})
    on_ray._require_room(nodes, "auto", room, on_gpu)
    with pytest.raises(InputError, match=f"room for {room} of {room + 1}. Lower --n-process"):
        on_ray._require_room(nodes, "auto", room + 1, on_gpu)
