"""The one exception that flowtell raises on purpose, and lists for its messages."""

from collections.abc import Iterable, Sequence


class InputError(ValueError):
    """A user's file or setting is refused. The message gives the path, the cause and the remedy."""


def listed(items: Sequence[object], most: int = 50) -> str:
    """The first items, and how many more there are."""
    rest = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(map(str, items[:most])) + rest


def quoted(names: Iterable[object], most: int = 5) -> str:
    """The first few names, in quotes."""
    return listed([repr(str(name)) for name in names], most)


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count} {noun if count == 1 else plural or f'{noun}s'}"
