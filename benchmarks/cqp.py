"""The peer: the Corpus Workbench's indexer and its query processor, CQP."""

import subprocess
import threading
from contextlib import suppress

import numpy as np
import polars as pl


def encode_corpus(source, directory):
    """Index the vertical file `source` in `directory`."""
    (data_directory := directory / "data").mkdir(parents=True)
    encode_command = ["cwb-encode", "-c", "utf8", "-x", "-s", "-d", data_directory]
    encode_command += ["-f", source, "-R", directory / "big"]
    for attribute in ("lemma", "upos", "xpos", "feats", "deprel"):
        encode_command += ["-P", attribute]
    encode_command += ["-S", "s", "-S", "doc:0+id"]
    for command in (encode_command, ["cwb-makeall", "-r", directory, "BIG"]):
        subprocess.run(command, check=True, capture_output=True)


def get_index(source):
    """Return the directory of a retained index of `source`, which is built on first use."""
    if not (directory := source.with_suffix(".cwb")).exists():
        encode_corpus(source, directory)
    return directory


class CqpProcess:
    """A running `cqp`, with the corpus in `directory` loaded."""

    def __init__(self, directory):
        self._dump_path = directory.parent / f"{directory.name}-hits.tsv"
        self._directory = directory
        self.start()

    def start(self):
        self._process = subprocess.Popen(
            ["cqp", "-c", "-r", self._directory],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            encoding="utf-8",
        )
        self._send_commands("BIG")
        self.set_strategy("longest")

    def set_strategy(self, strategy):
        self._send_commands(f"set MatchingStrategy {strategy}")

    def count_hits(self, query):
        return int(self._send_commands(f"Hits = {query}; size Hits")[-1])

    def is_answered_within(self, query, seconds):
        """Run `query`. If it takes over `seconds`, restart `cqp` and return False."""
        (timer := threading.Timer(seconds, self._process.kill)).start()
        with suppress(ChildProcessError):
            self.count_hits(query)
        is_answered = not timer.finished.is_set()
        timer.cancel()
        if not is_answered:
            self._process.wait()
            self.start()
        return is_answered

    def load_hits(self):
        """Return the starts and the exclusive ends of the last query's hits."""
        self._dump_path.write_text("")
        self._send_commands(f'dump Hits > "{self._dump_path}"')
        if not self._dump_path.stat().st_size:
            return np.zeros((2, 0), np.int64)
        table = pl.read_csv(self._dump_path, separator="\t", has_header=False)
        starts, last_positions = table[:, :2].sort(table.columns[:2]).to_numpy().T
        return starts, last_positions + 1

    def close(self):
        self._process.communicate("exit;\n")
        self._dump_path.unlink(missing_ok=True)

    def _send_commands(self, commands):
        print(f"{commands};\n.EOL.;", file=self._process.stdin, flush=True)
        lines = []
        for line in self._process.stdout:
            if line == "-::-EOL-::-\n":
                return lines
            lines.append(line)
        raise ChildProcessError(f"cqp exited on: {commands}")
