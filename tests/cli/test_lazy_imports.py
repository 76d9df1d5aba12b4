"""The command defers the imports inside libraries, without changing their behaviour."""

import os
import select
import subprocess
import sys
import time

import pytest

TIMEOUT_SECONDS = 60
# Submodules are imported first, because that is what overwrites a lazy attribute of their package.
DESCRIBE_PACKAGES = """
import importlib, pkgutil
for root in ("click", "filelock", "polars", "rich", "textual"):
    packages = [root]
    for package in packages:
        for module in pkgutil.iter_modules(importlib.import_module(package).__path__):
            if module.name not in ("__main__", "demo", "testing") and root == "polars":
                try:
                    importlib.import_module(f"{package}.{module.name}")
                except ImportError:
                    continue
                if module.ispkg:
                    packages.append(f"{package}.{module.name}")
    for package in map(importlib.import_module, packages):
        for name in getattr(package, "__all__", [name for name in dir(package) if name.istitle()]):
            print(package.__name__, name, type(getattr(package, name, None)))
"""
ENABLE = "from kpquery.__main__ import enable_lazy_imports; enable_lazy_imports()\n"


def run_python(source):
    command = [sys.executable, "-c", source]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def test_library_attributes_have_the_same_types():
    expected = run_python(DESCRIBE_PACKAGES)
    assert "polars.functions lit <class 'function'>" in expected
    assert run_python(ENABLE + DESCRIBE_PACKAGES) == expected


def test_other_modules_import_eagerly(tmp_path):
    (tmp_path / "plugin.py").write_text("import registration")
    (tmp_path / "registration.py").write_text("print('registered')")
    source = f"import sys; sys.path.append({str(tmp_path)!r})\n{ENABLE}import plugin"
    assert run_python(source) == "registered\n"


def test_piped_search_imports_no_display_or_storage_library(command_line):
    command_line("info", "staveni")  # builds the index
    source = """
import atexit, sys
atexit.register(lambda: print(*sys.modules, file=sys.__stdout__))
sys.argv[1:] = ["search", "staveni", "a"]
from kpquery.__main__ import main
main()
"""
    modules = set(run_python(source).split())
    assert "polars" in modules
    assert not modules & {"asyncio", "filelock", "lark", "rich", "sqlite3", "polars.io.parquet"}


def test_ui_runs_in_a_terminal():
    """The other UI tests run in the test process, where imports are not deferred.

    This terminal reports no size, so Textual starts with one default size and resizes to another.
    """
    master_fd, slave_fd = pytest.importorskip("pty").openpty()
    streams = {"stdin": slave_fd, "stdout": slave_fd, "stderr": slave_fd}
    steps = [
        ("", "45.0%"),
        ("\x1bOQ", "sequential "),
        ("\x1bOP", "Queries"),
        ("\x11", "\x1b[?1049l"),
    ]
    process = subprocess.Popen([sys.executable, "-m", "kpquery"], **streams)
    try:
        for keys, expected in steps:
            os.write(master_fd, keys.encode())
            output, deadline = b"", time.monotonic() + TIMEOUT_SECONDS
            while expected.encode() not in output:
                assert time.monotonic() < deadline, output[-2000:]
                if select.select([master_fd], [], [], 1)[0]:
                    output += os.read(master_fd, 1 << 16)
        assert process.wait(TIMEOUT_SECONDS) == 0
    finally:
        process.kill()
        process.wait()
        os.close(master_fd)
        os.close(slave_fd)
