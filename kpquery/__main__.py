"""The process entry point. It defers imports, and handles interrupts and I/O errors."""

import os
import signal
import sys
from types import FrameType

lazy from kpquery import cli
lazy from kpquery.util.strings import escape_controls

_EXIT_IO_ERROR = 2
_EXIT_INTERRUPTED = 130
# No import in these packages is there for its side effect. numpy, spaCy, Dask and users' own
# modules may have such imports, which must run.
_LAZY_PACKAGES = {"click", "filelock", "kpquery", "polars", "rich", "textual"}


def main() -> None:
    is_interrupted = False

    def handle_interrupt(_signal_number: int, _frame: FrameType | None) -> None:
        nonlocal is_interrupted
        is_interrupted = True
        raise KeyboardInterrupt

    signal.signal(signal.SIGINT, handle_interrupt)
    enable_lazy_imports()
    try:
        try:
            cli.main()
        finally:
            sys.stdout.flush()
    except BaseException as error:
        # An extension module that is interrupted while it loads raises another exception type.
        if is_interrupted:
            _exit_with_message("interrupted", _EXIT_INTERRUPTED)
        if isinstance(error, OSError):
            _exit_with_message(escape_controls(f"I/O error: {error}"), _EXIT_IO_ERROR)
        raise


def enable_lazy_imports() -> None:
    """Defer the top-level imports of `_LAZY_PACKAGES` and the standard library until first use.

    A command uses a small part of each, so this saves about a quarter of a short command's time.
    """
    packages = _LAZY_PACKAGES | sys.stdlib_module_names

    def can_defer(importer: str | None, module: str, names: tuple[str, ...] | None) -> bool:
        parent, _, name = module.rpartition(".")
        # Importing the submodule later would replace the package's lazy attribute of that name.
        shadows_submodule = parent == importer and name in (names or ())
        return (importer or "").partition(".")[0] in packages and not shadows_submodule

    sys.set_lazy_imports_filter(can_defer)
    sys.set_lazy_imports("all")


def _exit_with_message(message: str, exit_code: int) -> None:
    # Discard buffered output, or the interpreter would fail again on flushing it.
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    print(f"kpquery: {message}", file=sys.stderr)
    sys.exit(exit_code)


if __name__ == "__main__":
    main()
