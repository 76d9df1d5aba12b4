"""Input data, timing and reporting for the benchmarks."""

import compileall
import gzip
import json
import os
import subprocess
import sys
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path
from statistics import median
from typing import NamedTuple

DATA_DIRECTORY = Path(os.environ.get("KPQUERY_SHARED", Path(__file__).parents[2] / "shared"))
SCRATCH_DIRECTORY = Path(
    os.environ.get("KPQUERY_SCRATCH", Path(tempfile.gettempdir(), "kpquery-benchmarks"))
)
GOLD = '[upos="NOUN" & lemma=".*í" & feats=".*Gender=Neut.*"]'


class ProcessUsage(NamedTuple):
    seconds: float
    peak_megabytes: float


def load_speed_cases():
    lines = (DATA_DIRECTORY / "cases/speed.jsonl").read_text("utf-8").splitlines()
    return list(map(json.loads, lines))


def load_keyphrase_split(name):
    """Return the records of the split `name`, such as `cacic.train`."""
    with gzip.open(DATA_DIRECTORY / f"data/keyphrases/{name}.jsonl.gz") as file:
        return list(map(json.loads, file))


def generate_large_corpus(language="Czech", token_count=20_000_000):
    """Return the path of a cached vertical file, sampled from the treebanks of `language`."""
    path = SCRATCH_DIRECTORY / f"{language.lower()}-{token_count}.vrt"
    if not path.exists():
        SCRATCH_DIRECTORY.mkdir(parents=True, exist_ok=True)
        treebanks = DATA_DIRECTORY.glob(f"data/ud/UD_{language}-*/*.conllu")
        script, partial_path = DATA_DIRECTORY / "tools/make_corpus.py", path.with_suffix(".part")
        command = [sys.executable, script, partial_path, str(token_count), "1", *treebanks]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        partial_path.rename(path)
    return path


def compile_package():
    """Compile kpquery to bytecode, as an installer does, so that timings exclude compilation."""
    compileall.compile_dir(find_spec("kpquery").submodule_search_locations[0], quiet=1)


def time_call(function):
    """Return the duration of one call of `function` in milliseconds, and its result."""
    start_time = time.perf_counter()
    result = function()
    return 1000 * (time.perf_counter() - start_time), result


def measure_median_time(function, repeat_count=5):
    """Return the median milliseconds of `function` after a warm-up call, and that call's result."""
    result = function()
    return median(time_call(function)[0] for _ in range(repeat_count)), result


def report_metric(name, value, target, *, at_least=False, suffix=""):
    """Print `value` and `target`, and return whether the target is met."""
    is_met = value >= target if at_least else value <= target
    bound = f"{'at least' if at_least else 'at most'} {target:,.5g}{suffix}"
    status = "met" if is_met else "MISSED"
    print(f"{name}: {value:,.2f}{suffix} (target {bound}: {status})", flush=True)
    return is_met


def measure_command(*arguments, environment=None):
    """Run kpquery with `arguments` in a subprocess, and return its `ProcessUsage`."""
    command = [sys.executable, "-m", "kpquery", *map(str, arguments)]
    start_time = time.perf_counter()
    with tempfile.TemporaryFile() as stderr:
        process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=stderr, env=environment)
        process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            stderr.seek(0)
            sys.exit(f"{command[3:]} failed: {stderr.read().decode()}")
    megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    return ProcessUsage(time.perf_counter() - start_time, megabytes)
