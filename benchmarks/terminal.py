"""Run a program in a pseudo-terminal of 160×50, and time its responses to keys."""

import os
import pty
import re
import select
import subprocess
import sys
import termios
import time

KPQUERY_COMMAND = [sys.executable, "-m", "kpquery"]
TIMEOUT_SECONDS = 120


class Terminal:
    def __init__(self, *command):
        self._master_fd, slave_fd = pty.openpty()
        termios.tcsetwinsize(slave_fd, (50, 160))
        environment = os.environ | {"TERM": "xterm-256color", "COLORTERM": "truecolor"}
        streams = {"stdin": slave_fd, "stdout": slave_fd, "stderr": slave_fd}
        self._start_time = time.perf_counter()
        self._process = subprocess.Popen(list(map(str, command)), env=environment, **streams)
        os.close(slave_fd)
        self.output = b""  # since the last key

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.wait()
        os.close(self._master_fd)

    def send_keys(self, keys):
        self.output, self._start_time = b"", time.perf_counter()
        os.write(self._master_fd, keys.encode())

    def wait_for_output(self, pattern, quiet_seconds=0.05):
        """Read until the output matches `pattern` and then pauses for `quiet_seconds`.

        Return the milliseconds from the last key, or the process's start, to the last byte.
        """
        while not re.search(pattern.encode(), self.output):
            if not self._read_output(self._start_time + TIMEOUT_SECONDS - time.perf_counter()):
                sys.exit(f"no output matched {pattern!r} within {TIMEOUT_SECONDS} s")
        while self._read_output(quiet_seconds):
            pass
        return 1000 * (self._read_time - self._start_time)

    def discard_output(self, seconds):
        deadline = time.perf_counter() + seconds
        while self._read_output(deadline - time.perf_counter()):
            pass

    def _read_output(self, timeout_seconds):
        if timeout_seconds <= 0 or not select.select([self._master_fd], [], [], timeout_seconds)[0]:
            return False
        self.output += os.read(self._master_fd, 1 << 16)
        self._read_time = time.perf_counter()
        return True
