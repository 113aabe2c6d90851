"""Fits y = slope * x + offset by gradient descent, and saves the result."""

import argparse
import json
import os
from pathlib import Path

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--steps", type=int, required=True)
parser.add_argument("--rate", type=float, default=0.1)
args = parser.parse_args()

print("GPUs:", os.environ.get("CUDA_VISIBLE_DEVICES", "none"))
points = [(x / 10, 3 * x / 10 + 1) for x in range(10)]
slope = offset = 0.0
for _ in range(args.steps):
    errors = [(x, slope * x + offset - y) for x, y in points]
    slope -= args.rate * sum(x * error for x, error in errors) / len(points)
    offset -= args.rate * sum(error for _, error in errors) / len(points)

model = {"slope": round(slope, 3), "offset": round(offset, 3)}
print(f"After {args.steps} steps at rate {args.rate}: {model}")
Path("model.json").write_text(json.dumps(model))
