"""Draws each kernel's speed relative to PoCL as an SVG bar chart, on a logarithmic scale."""

import math
from html import escape

WIDTH, LEFT, RIGHT, TOP, ROW = 760, 130, 50, 64, 17
ROSE, GREY, INK = "#c8384f", "#d9dce1", "#30343b"


def text(x: float, y: float, content: str, anchor: str = "start", size: int = 12) -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}" font-size="{size}">{escape(content)}</text>'


def draw(speeds: dict[str, tuple[float, float]], arch: str, threads: int) -> str:
    """`speeds` holds rosehip's and C's for each kernel."""
    rows = sorted(((name, pair) for name, pair in speeds.items() if sum(pair) > 0), key=lambda row: -row[1][0])
    powers = [0.0, *(math.log2(speed) for _, pair in rows for speed in pair)]
    lowest, highest = math.floor(min(powers)), math.floor(max(powers)) + 1
    bottom = TOP + ROW * len(rows)

    def place(speed: float) -> float:
        return LEFT + (math.log2(speed) - lowest) / (highest - lowest) * (WIDTH - LEFT - RIGHT)

    shapes = [
        '<rect width="100%" height="100%" fill="white"/>',
        text(LEFT, 24, f"Speed relative to PoCL ({arch}, {threads} threads; higher is better)", size=15),
        f'<rect x="{LEFT}" y="36" width="22" height="11" fill="{ROSE}"/>',
        text(LEFT + 28, 46, "rosehip, from GPU machine code"),
        f'<circle cx="{LEFT + 260}" cy="42" r="3.5" fill="white" stroke="{INK}"/>',
        text(LEFT + 270, 46, "C, rewritten for the CPU"),
    ]
    for power in range(lowest, highest + 1):
        x = place(2.0**power)
        shapes.append(f'<path d="M{x:.1f} {TOP - 4}V{bottom + 2}" stroke="{GREY if power else INK}"/>')
        shapes.append(text(x, bottom + 17, f"{2.0**power:g}×" if power else "PoCL", "middle"))
    for index, (name, (ours, native)) in enumerate(rows):
        y, (start, end) = TOP + ROW * index, sorted([place(1), place(ours)])
        shapes += [
            text(LEFT - 10, y + 11, name, "end"),
            f'<rect x="{start:.1f}" y="{y + 1}" width="{end - start:.1f}" height="{ROW - 5}" fill="{ROSE}"/>',
            f'<circle cx="{place(native):.1f}" cy="{y + 7}" r="3.5" fill="white" stroke="{INK}"/>',
            text(WIDTH - 6, y + 11, f"{ours:.1f}×", "end"),
        ]
    size = f'width="{WIDTH}" height="{bottom + 28}" viewBox="0 0 {WIDTH} {bottom + 28}"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" fill="{INK}">'
    return "\n".join([head, *shapes, "</svg>\n"])
