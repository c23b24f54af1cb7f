"""A table that sets our figures beside a paper's."""

from msgspec import Struct

from trainer.tables import aligned


class PaperFigure(Struct, frozen=True):
    ours: float | None = None
    paper: float | None = None
    interval: tuple[float, float] | None = None  # ours: 95%, by a bootstrap over writers

    def __str__(self) -> str:
        parts = [
            self.ours is not None and f"{self.ours:.{0 if isinstance(self.ours, int) else 2}f}",
            self.interval and "({:.1f} to {:.1f})".format(*self.interval),
            self.paper is not None and f"[{self.paper:g}]",
        ]
        return " ".join(part for part in parts if part)


class PaperTable(Struct, frozen=True):
    title: str
    header: list[str]  # the rows' heading, and then the columns'
    rows: dict[str, list[PaperFigure]]

    def __str__(self) -> str:
        rows = ([name, *map(str, figures)] for name, figures in self.rows.items())
        return f"{self.title}\n\n{aligned(self.header, rows)}"
