"""The lines of the table."""
from dataclasses import dataclass

LAYOUT = "{:<46} {:>12}  {:<24} {:>12} {:>7}  {}"
HEADING = LAYOUT.format("Work", "hwmond", "Compared with", "", "Ratio", "Target")


def amount(value: float, unit: str) -> str:
    return f"{value:,.0f} {unit}" if value >= 100 else f"{value:.3g} {unit}"


@dataclass(frozen=True)
class Line:
    """hwmond's figure beside another. The target is the most that their ratio may be."""
    work: str
    unit: str
    ours: float
    other: str
    theirs: float
    target: float | None = None

    @property
    def missed(self) -> bool:
        return self.target is not None and self.ours > self.target * self.theirs

    def __str__(self) -> str:
        verdict = f"{self.target:.3g}x {'MISSED' if self.missed else 'met'}" if self.target else ""
        ratio = f"{self.ours / self.theirs:.3g}x" if self.theirs else "-"
        return LAYOUT.format(self.work, amount(self.ours, self.unit) if self.work else "", self.other,
                             amount(self.theirs, self.unit), ratio, verdict).rstrip()


def beside(work: str, unit: str, ours: float, others: dict[str, float],
           target: float | None = None) -> list[Line]:
    """A line for each of the others. The target holds against the first."""
    return [Line("" if i else work, unit, ours, name, theirs, None if i else target)
            for i, (name, theirs) in enumerate(others.items())]
