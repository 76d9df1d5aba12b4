"""Tests against a real Dask scheduler and two worker processes on the loopback interface."""

import json
import socket
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

import pytest
from rule_files import create_rules

import kpquery
from kpquery import cluster as cluster_module
from kpquery.errors import KpqueryError, QueryError
from kpquery.extraction import batches
from kpquery.index import store
from kpquery.jobs import Job

distributed = pytest.importorskip("distributed")

LOOPBACK_ARGUMENTS = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@dataclass
class RunningCluster:
    address: str
    scheduler: subprocess.Popen
    workers: list


@contextmanager
def start_dask_process(*arguments):
    command = [sys.executable, "-m", "dask", *map(str, arguments), *LOOPBACK_ARGUMENTS]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def start_cluster(directory, workers):
    scheduler_arguments = ["--scheduler-file", file := directory / "scheduler.json"]
    with ExitStack() as stack:
        scheduler = stack.enter_context(
            start_dask_process("scheduler", "--port", 0, *scheduler_arguments)
        )
        worker_arguments = [
            "worker",
            "--no-nanny",
            "--nthreads",
            1,
            "--local-directory",
            directory,
            *scheduler_arguments,
        ]
        processes = [
            stack.enter_context(start_dask_process(*worker_arguments)) for _ in range(workers)
        ]
        with distributed.Client(scheduler_file=str(file), set_as_default=False) as client:
            client.wait_for_workers(workers, timeout=120)
        yield RunningCluster(json.loads(file.read_text())["address"], scheduler, processes)


@pytest.fixture(scope="module")
def running_cluster(tmp_path_factory):
    with start_cluster(tmp_path_factory.mktemp("dask"), workers=2) as cluster:
        yield cluster


@pytest.fixture(autouse=True)
def _use_small_shards(monkeypatch):
    monkeypatch.setattr(store, "SHARD_TOKENS", 200)
    monkeypatch.setattr(batches, "BATCH_TOKENS", 400)


def strip_timings(text):
    return [line for line in text.splitlines() if '"seconds"' not in line]


@pytest.mark.parametrize(
    "arguments",
    [
        ["eval", "staveni", ".*í", "--json"],
        ["eval", "sentences", "--predictions", "sentences-spacy", "--intervals", "--json"],
        [
            *("compare", "sentences", "--gold", "LAS", "--slice", '[upos!="PUNCT"]', "--json"),
            *("--predictions", "sentences-spacy", "--predictions", "sentences"),
        ],
        [
            "eval",
            "staveni",
            "a:[] []{0,3} b:[] :: a.lemma = b.lemma",
            "--gold",
            '"a" []',
            "--unit",
            "sentence",
        ],
        ["eval", "tesis", "suelo; agua de riego", "--mode", "phrase", "--json"],
        ["search", "tesis", r"\d+ ?%", "--mode", "text", "--format", "csv"],
        ["extract", "tesis", "--format", "jsonl"],
        ["compare", "abstracts", "--extractor", "kea", "--folds", 2, "--by", "area", "--json"],
    ],
)
def test_cluster_output_equals_local_output(command_line, running_cluster, arguments):
    def count_executed_tasks():
        with distributed.Client(running_cluster.address, set_as_default=False) as client:
            return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())

    initial_task_count = count_executed_tasks()
    remote_output = command_line(*arguments, "--cluster", running_cluster.address).stdout
    assert strip_timings(remote_output) == strip_timings(command_line(*arguments).stdout) != []
    assert count_executed_tasks() > initial_task_count + 3


@pytest.mark.parametrize("gold", ["upos", '[upos="ADV"]'])
def test_rule_set_on_a_cluster_equals_local_output(command_line, running_cluster, tmp_path, gold):
    create_rules((".*y", {"label": "ADV"}), ("[Tt]hey", {"exclude": True})).save(
        tmp_path / "r.toml"
    )
    arguments = ["eval", "sentences", "--rules", tmp_path / "r.toml", "--gold", gold, "--json"]
    remote_output = command_line(*arguments, "--intervals", "--cluster", running_cluster.address)
    assert remote_output.stdout == command_line(*arguments, "--intervals").stdout


def test_worker_error_message_is_propagated(running_cluster, open_documents):
    corpus = open_documents("a" * 200 + "c")
    with (
        cluster_module.cluster(running_cluster.address) as job,
        pytest.raises(QueryError, match="backtracking"),
    ):
        corpus.search(r"(a|aa)+\1(?=b)", mode="text", job=job)


def test_python_version_mismatch_is_rejected(running_cluster, monkeypatch):
    monkeypatch.setattr(cluster_module, "PYTHON_VERSION", "3.99")
    with (
        pytest.raises(KpqueryError, match=r"but this machine runs 3\.99"),
        cluster_module.cluster(running_cluster.address),
    ):
        pass


def test_worker_checks_versions_before_running_task(running_cluster, monkeypatch):
    with cluster_module.cluster(running_cluster.address) as job:
        monkeypatch.setattr(cluster_module, "PYTHON_VERSION", "3.99")
        with pytest.raises(KpqueryError, match=r"a worker has .* this machine has .*Python 3\.99"):
            kpquery.open("staveni").evaluate(".*í", job=job)


def test_store_unreadable_by_workers_raises(running_cluster, open_documents):
    corpus = open_documents("a b")
    corpus.store.directory = corpus.store.directory / "elsewhere"
    with (
        cluster_module.cluster(running_cluster.address) as job,
        pytest.raises(KpqueryError, match="KPQUERY_CACHE"),
    ):
        corpus.search("[] []", job=job)


def test_job_survives_one_killed_worker_but_not_all(tmp_path, monkeypatch):
    monkeypatch.setattr(cluster_module, "NO_WORKER_TIMEOUT_SECONDS", 1)
    corpus = kpquery.open("tesis")
    with start_cluster(tmp_path, workers=2) as cluster:

        def connect_and_kill(process):
            return cluster_module.cluster(cluster.address, Job(lambda *_: process.kill()))

        with connect_and_kill(cluster.workers[0]) as job:
            assert list(corpus.extract(job=job).records()) == list(corpus.extract().records())
        assert cluster.workers[0].wait(5) != 0
        with (
            connect_and_kill(cluster.workers[1]) as job,
            pytest.raises(KpqueryError, match="no workers left"),
        ):
            corpus.extract(job=job)


def test_killed_scheduler_raises(tmp_path):
    with (
        start_cluster(tmp_path, workers=1) as cluster,
        cluster_module.cluster(cluster.address, Job(lambda *_: cluster.scheduler.kill())) as job,
        pytest.raises(KpqueryError, match="stopped responding"),
    ):
        kpquery.open("tesis").extract(job=job)


def test_unreachable_cluster_exits_with_error(command_line, monkeypatch):
    monkeypatch.setattr(cluster_module, "CONNECT_TIMEOUT_SECONDS", 0.5)
    with socket.socket() as bound_socket:
        bound_socket.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{bound_socket.getsockname()[1]}"
        result = command_line("extract", "tesis", "--cluster", address, code=2)
    assert f"cannot reach the cluster at {address}" in result.stderr
