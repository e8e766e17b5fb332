"""What a person sees in the terminal."""

from collections.abc import Sequence

from rich.console import Console
from rich.table import Table
from rich.text import Text


def plain(value: object) -> Text:
    """Users' text is neither markup nor control codes."""
    return Text("".join(letter if letter.isprintable() else " " for letter in ("" if value is None else str(value))))


def print_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    table = Table(*header, header_style="bold")
    for column in table.columns:
        column.overflow = "fold"
    for row in rows:
        table.add_row(*map(plain, row))
    Console().print(table)


def say(line: str, stderr: bool = False) -> None:
    Console(stderr=stderr, soft_wrap=True).print(plain(line))
