import ipaddress
import sys
import time
from contextlib import suppress
from pathlib import Path
from subprocess import PIPE, STDOUT

import psutil
import pyarrow.parquet
import pytest

from ..helpers import GOLD, TEXTS
from .conftest import read_lines, write_records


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
    write_records(Path("in.jsonl"), 3000)
    predict("in.jsonl", "alone", "--shard-size", 100)
    arguments = ["in.jsonl", "out", "--shard-size", "100", "--ray", "local", "--n-process", "2"]
    command = [sys.executable, "-m", "spacy", "pnrnet", "predict", str(trained_path), *arguments]
    with psutil.Popen(command, stdout=PIPE, stderr=STDOUT, text=True) as job:
        while job.poll() is None and not any(Path("out").glob("part-*")):
            time.sleep(0.02)
        assert job.poll() is None, job.stdout.read()
        workers, addresses = inspect(job)
        workers[0].kill()
        finished_at_kill = len(list(Path("out").glob("part-*")))
        printed = job.communicate(timeout=600)[0]
    assert job.returncode == 0 and "Tagged 3,000 records." in printed, printed
    assert finished_at_kill < 30
    rows, expected = read_lines(Path("out")), read_lines(Path("alone"))
    # Matrix kernels differ by about 1e-6, which can change a score's last rounded digit.
    assert pop_scores(rows) == pytest.approx(pop_scores(expected), abs=1.5e-4)
    assert rows == expected
    assert addresses and all(
        ipaddress.ip_address(a.removeprefix("::ffff:")).is_loopback for a in addresses
    ), addresses
    assert "Tagged 0 records. Skipped 30 finished shards." in predict(*arguments)
    assert len(read_lines(Path("out"))) == 3000


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_parquet_and_a_bad_row(predict):
    pyarrow.parquet.write_table(pyarrow.table({"text": [*TEXTS, None]}), "in.parquet")
    message = predict("in.parquet", "out", "--shard-size", 5, "--ray", "local", fails=True)
    assert "in.parquet, row 6: expected a string" in message
    rows = pyarrow.parquet.read_table("out").to_pylist()
    assert [{(s["start"], s["end"], s["label"]) for s in row["spans"]} for row in rows] == GOLD
