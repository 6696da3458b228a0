"""A run's results: as JSON, as lines for a terminal and as Markdown."""

import json
import re
from dataclasses import asdict, dataclass, field
from pathlib import Path

from .rows import Row

HEADINGS = ("work", "arrayd", "peer", "peer's figure", "ratio")


@dataclass
class Results:
    machine: str
    command: str
    titles: dict[str, str]  # of the groups
    rows: list[Row] = field(default_factory=list)
    seconds: dict[str, float] = field(default_factory=dict)  # that each measurement took

    def save(self, path: Path) -> None:
        path.write_text(json.dumps(asdict(self), indent=1, ensure_ascii=False) + "\n", "utf-8")

    @classmethod
    def load(cls, path: Path) -> "Results":
        fields = json.loads(path.read_bytes())
        return cls(**fields | {"rows": [Row(**row) for row in fields["rows"]]})

    @property
    def summary(self) -> str:
        return f"{sum(bool(row.error) for row in self.rows)} measurements failed"


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def quantity(value: float | None, unit: str) -> str:
    return "" if value is None else f"{number(value)} {unit}".strip()


def ratio(row: Row) -> str:
    if not row.advantage:
        return ""
    return f"{1 / row.advantage:.3g}x as much" if row.as_cost else f"{row.advantage:.3g}x as fast"


def cells(row: Row) -> list[str]:
    """The columns of HEADINGS after the first."""
    figure, peer_figure = quantity(row.figure, row.unit), quantity(row.peer_figure, row.unit)
    return [figure, row.peer, peer_figure, ratio(row)]


def terminal_line(name: str, columns: list[str]) -> str:
    figure, peer, peer_figure, times = columns
    return f"{name:28} {figure:>18}  {peer:20} {peer_figure:>17} {times:>15}"


def terminal_heading() -> str:
    return terminal_line("", list(HEADINGS[1:]))


def terminal_row(row: Row, verbose: bool) -> str:
    if row.error:
        return f"{row.name:28} FAILED: {row.error}"
    line = terminal_line(row.name, cells(row)).rstrip()
    return f"{line}\n    {row.work}; {row.note}".rstrip("; ") if verbose else line


def full_table(rows: list[Row]) -> list[list[str]]:
    lines = [list(HEADINGS), ["---", "--:", "---", "--:", "--:"]]
    for row in rows:
        failed = [f"`{row.name}`", "failed", "", "", ""]
        lines.append(failed if row.error else [row.work, *cells(row)])
    return lines


def growth_table(rows: list[Row]) -> list[list[str]]:
    """Only the jobs whose time and memory grew least and most."""
    lines = [["growth of", "beside", "least", "most"], ["---"] * 4]
    for cost in ("time", "memory"):
        of_cost = [row for row in rows if row.name.endswith(f"/{cost}")]
        of_cost.sort(key=lambda row: row.advantage or 0)
        least, most = of_cost[-1], of_cost[0]
        ends = [f"{ratio(row)}: {row.work.removesuffix(f': {cost}')}" for row in (least, most)]
        lines.append([cost, most.peer, *ends])
    return lines


def table(results: Results, group: str) -> str:
    rows = [row for row in results.rows if row.group == group]
    if group == "everyday":  # its whole requests are only summarised
        rows = [row for row in rows if row.compute_only or not row.peer]
    is_summarised = group == "scaling" and not any(row.error for row in rows)
    lines = growth_table(rows) if is_summarised else full_table(rows)
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def markdown(results: Results) -> str:
    parts = [f"Measured on {results.machine} with `{results.command}`.\n"]
    for group in dict.fromkeys(row.group for row in results.rows):
        parts += [f"## {results.titles[group]}\n", table(results, group)]
    return "\n".join(parts)


def replace_table(page: str, heading: str, new_table: str) -> str:
    """Replaces the first table in the Markdown section with this heading, and nothing else."""
    prose, table_lines = r"(?:(?![#|]).*\n)*", r"((?:\|.*\n)+)"
    found = re.search(f"^## {re.escape(heading)}\n{prose}{table_lines}", page, re.MULTILINE)
    if not found:
        raise ValueError(f'the page has no table under "## {heading}"')
    return page[: found.start(1)] + new_table + page[found.end(1) :]
