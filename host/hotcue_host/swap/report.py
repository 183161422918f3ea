"""What a swap did."""

from __future__ import annotations

from dataclasses import dataclass, field

from ..errors import place


@dataclass
class SwapReport:
    behaviors: list[str]
    files: list[str] = field(default_factory=list)
    # Functions, constants and defaults, by name.
    changed: list[str] = field(default_factory=list)
    instances: int = 0
    scripts: int = 0
    # How many instances took the new default of each field.
    replaced: dict[str, int] = field(default_factory=dict)
    # How many kept a value of their own.
    kept: dict[str, int] = field(default_factory=dict)
    # What live instances did not get, or got in some way worth knowing.
    notes: list[str] = field(default_factory=list)
    milliseconds: float = 0.0
    rolled_back: bool = False

    def note(self, file: str | None, line: int | None, text: str) -> None:
        text = f"{place(file, line)}: {text}" if file else text
        if text not in self.notes:
            self.notes.append(text)

    @property
    def summary(self) -> str:
        moved = _count(self.instances, "instance") + (
            f", {_count(self.scripts, 'script')}" * bool(self.scripts)
        )
        verb = "rolled back" if self.rolled_back else "swapped"
        return f"{verb} {', '.join(self.behaviors or self.files)}: {moved} in {self.milliseconds:.0f} ms"

    def __str__(self) -> str:
        return self.summary + self.details

    @property
    def details(self) -> str:
        lines = [f"changed: {', '.join(self.changed)}"] * bool(self.changed)
        lines += [
            f"{name}: new default on {_count(count, 'instance')}" for name, count in self.replaced.items()
        ]
        lines += [
            f"{name}: set, and so kept, on {_count(count, 'instance')}" for name, count in self.kept.items()
        ]
        return "\n  ".join(["", *lines, *self.notes])


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
