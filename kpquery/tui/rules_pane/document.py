"""The rule file that the pane edits, with its undo history and its state on disk."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from kpquery.api import RuleFile
from kpquery.util.paths import get_data_directory

_RECOVERY_PREFIX = "unsaved-rules-"


class RuleDocument:
    def __init__(self) -> None:
        self.file = self._saved_file = RuleFile()
        self._undo_stack: list[RuleFile] = []

    @property
    def is_saved(self) -> bool:
        return self.file == self._saved_file

    def open_file(self, path: str | Path) -> None:
        """Read `path`, or start an empty set there. Undo restores the previous rules."""
        path = Path(path).expanduser()
        file = RuleFile.from_path(path) if path.exists() else RuleFile(path=path)
        self.save_recovery_copy()
        is_reload = file.path == self.file.path
        self._undo_stack = [*self._undo_stack, self.file] if is_reload else []
        self.file = self._saved_file = file

    def reload_if_changed(self) -> bool:
        """Read an edit that was made on disk, unless that would discard unsaved changes."""
        if is_changed := self.is_saved and self.file.is_changed_on_disk:
            self.open_file(self.file.path or "")
        return is_changed

    def set_file(self, file: RuleFile) -> None:
        if file != self.file:
            self._undo_stack.append(self.file)
            self.file = file

    def undo_edit(self) -> None:
        if self._undo_stack:
            previous = self._undo_stack.pop()
            self.file = replace(self.file, rules=previous.rules, preamble=previous.preamble)

    def save(self, path: str | None, protected_paths: Sequence[Path]) -> None:
        self.file = self._saved_file = self.file.save(path, protected_paths)

    def save_recovery_copy(self) -> None:
        """Write unsaved rules to the data directory, where the open dialog lists them."""
        if self.file.rules and not self.is_saved:
            (directory := get_data_directory()).mkdir(parents=True, exist_ok=True)
            self.file.save(directory / f"{_RECOVERY_PREFIX}{datetime.now():%Y%m%d-%H%M%S-%f}.toml")


def list_rule_files() -> list[str]:
    """Return the TOML files of the working directory, then the recovery copies, newest first."""
    copies = sorted(get_data_directory().glob(f"{_RECOVERY_PREFIX}*.toml"), reverse=True)
    return list(map(str, [*sorted(Path().glob("*.toml")), *copies]))
