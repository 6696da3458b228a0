"""Draws how many times faster arrayd is than each outside peer, on a logarithmic axis, as SVG."""

import math
from fractions import Fraction
from html import escape

from .report import Results
from .rows import Row

WIDTH, PITCH, TOP = 960, 22, 64
LEFT, RIGHT = 600, 910  # the ends of the axis
FASTER, SLOWER, FAINT = "#2a7f62", "#b5543c", "#666"


def is_charted(row: Row) -> bool:
    """Only speeds beside a library that one might use instead are drawn."""
    outside = any(
        name in row.peer for name in ("CuPy", "PyTorch", "torch.compile", "NumPy", "numpy")
    )
    return (
        outside
        and bool(row.unit and row.advantage)
        and row.group not in ("everyday", "programs", "cpu", "simd", "break-even")
    )


def text(x: float, y: float, words: str, anchor: str = "start", colour: str = "#111") -> str:
    place = f'x="{x:.1f}" y="{y}" text-anchor="{anchor}"'
    return f'<text {place} fill="{colour}">{escape(words)}</text>'


def chart(results: Results) -> str:
    bars = [(row, math.log2(row.advantage or 1)) for row in results.rows if is_charted(row)]
    low = math.floor(min([0, *(length for _, length in bars)]))
    high = math.ceil(max([1, *(length for _, length in bars)]))
    bottom = TOP + PITCH * len(bars)

    def x(power: float) -> float:
        return LEFT + (RIGHT - LEFT) * (power - low) / (high - low)

    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {bottom + 32}"'
        ' font-family="sans-serif" font-size="11">',
        '<rect width="100%" height="100%" fill="white"/>',
        '<text x="16" y="26" font-size="16">How many times as fast as its peer arrayd is</text>',
        text(16, 44, results.machine, colour=FAINT),
    ]
    for power in range(low, high + 1):
        colour = "#ddd" if power else FAINT
        parts.append(f'<path d="M{x(power):.1f} {TOP}V{bottom}" stroke="{colour}"/>')
        parts.append(text(x(power), bottom + 16, str(Fraction(2) ** power), "middle", FAINT))
    for index, (row, length) in enumerate(bars):
        y = TOP + PITCH * index
        start, end = sorted([x(0), x(length)])
        box = f'x="{start:.1f}" y="{y + 4}" width="{end - start:.1f}" height="{PITCH - 8}"'
        parts.append(f'<rect {box} fill="{FASTER if length >= 0 else SLOWER}"/>')
        parts.append(text(end + 5, y + 15, f"{2**length:.3g}"))
        parts.append(text(LEFT - 10, y + 15, f"{row.work.replace('`', '')} ({row.peer})", "end"))
    return "\n".join([*parts, "</svg>\n"])
