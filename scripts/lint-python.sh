#!/bin/sh
# Runs Ruff on all Python files, and mypy on those that ship.
set -eu
ruff check --no-cache .
# Apart, as both have a module named sitecustomize.
mypy --cache-dir=/dev/null --ignore-missing-imports src/runner/sitecustomize.py
mypy --cache-dir=/dev/null --disallow-untyped-defs --ignore-missing-imports src/runner/frameworks
mypy --cache-dir=/dev/null --disallow-untyped-defs --ignore-missing-imports src/compat/maester/resolve.py
