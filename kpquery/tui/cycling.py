"""Cycling through a sequence of choices."""

from collections.abc import Sequence


def get_next_item[Item](items: Sequence[Item], current: Item, step: int = 1) -> Item:
    """Return the item `step` indices after `current`, wrapping around."""
    return items[(items.index(current) + step) % len(items)]
