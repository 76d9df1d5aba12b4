"""The table of rules, and the keys that edit them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, ClassVar

from rich.text import Text
from textual.binding import Binding, BindingType
from textual.message import Message

from kpquery.api import RuleFile
from kpquery.options import Mode, Strategy
from kpquery.tui.dialogs.base import open_dialog
from kpquery.tui.dialogs.text_prompt import TextPrompt
from kpquery.tui.widgets.controls import AUTO
from kpquery.tui.widgets.table_view import TableView
from kpquery.util.strings import normalize_nfc

_NO_LABEL = "(none)"
_KEY_HINTS = (
    "a add  Enter edit  Space off  x exclude  [/] move  d delete  u undo  n name\n"
    "g suggest  ←/→ lines  h split  t test  l label  m mode  o open  s save as"
)


def render_key_hints() -> Text:
    hints = Text(_KEY_HINTS, no_wrap=True)
    hints.highlight_regex(r"(?m)(?:^|(?<=  ))\S+", "bold cyan")
    return hints


class RuleTable(TableView):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(key, action, description, show=False)
        for key, action, description in (
            ("space", "toggle_key('enabled')", "Disable or enable the rule"),
            ("x", "toggle_key('exclude')", "Make the rule an exclusion, or undo that"),
            ("[,shift+up", "move_rule(-1)", "Move the rule up"),
            ("],shift+down", "move_rule(1)", "Move the rule down"),
            ("d,delete", "delete_rule", "Delete the rule"),
            ("n", "rename_rule", "Rename the rule"),
            ("l", "set_label", "Set the rule's label"),
            ("m", "set_mode", "Set the rule's mode or strategy"),
        )
    ]

    @dataclass
    class Edited(Message):
        file: RuleFile
        index: int  # of the rule to select

    def __init__(self, get_file: Callable[[], RuleFile]) -> None:
        super().__init__()
        self._get_file = get_file
        self.labels: list[str] = []  # of the gold

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return self.rows.cursor < len(self._get_file().rules)

    def action_toggle_key(self, key: str) -> None:
        self._update_rule(**{key: not getattr(self._get_file().rules[self.rows.cursor], key)})

    def action_move_rule(self, delta: int) -> None:
        file, index = self._get_file(), self.rows.cursor
        if 0 <= index + delta < len(file.rules):
            self.post_message(self.Edited(file.move_rule(index, index + delta), index + delta))

    def action_delete_rule(self) -> None:
        file = self._get_file().remove_rule(self.rows.cursor)
        self.post_message(self.Edited(file, max(0, min(self.rows.cursor, len(file.rules) - 1))))

    def action_rename_rule(self) -> None:
        prompt = TextPrompt("Name of the rule", "A name")
        open_dialog(self, prompt, lambda name: self._update_rule(name=name))

    def action_set_label(self) -> None:
        def set_label(label: str) -> None:
            self._update_rule(label=None if label == _NO_LABEL else normalize_nfc(label))

        prompt = TextPrompt("Label of the rule's hits", "A label", [*self.labels, _NO_LABEL])
        open_dialog(self, prompt, set_label)

    def action_set_mode(self) -> None:
        changes: dict[str, dict[str, str | None]] = {f"mode {AUTO}": {"mode": None}}
        changes |= {f"mode {mode}": {"mode": mode.value} for mode in Mode}
        changes |= {f"strategy {strategy}": {"strategy": strategy.value} for strategy in Strategy}
        prompt = TextPrompt("Mode or strategy of the rule", None, list(changes))
        open_dialog(self, prompt, lambda choice: self._update_rule(**changes[choice]))

    def _update_rule(self, **changes: Any) -> None:
        file, index = self._get_file(), self.rows.cursor
        rule = replace(file.rules[index], **changes)
        self.post_message(self.Edited(file.replace_rule(index, rule), index))
