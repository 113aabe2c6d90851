"""Estimates pi from random points in a square."""

import random
from pathlib import Path

POINTS = 100_000


def main():
    draw = random.Random(0).random
    inside = sum(draw() ** 2 + draw() ** 2 < 1 for _ in range(POINTS))
    print(f"Running {__file__}")
    Path("pi.txt").write_text(f"{4 * inside / POINTS}\n")
