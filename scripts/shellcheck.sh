#!/bin/sh
# Runs shellcheck on every shell file of the project.
set -eu
{
  git ls-files --cached --others --exclude-standard '*.sh'
  git grep --untracked -lE '^#!.*\b(ba)?sh$' -- ':!*.ts' ':!*.mjs' ':!*.md'
} | sort -u | xargs shellcheck --external-sources --source-path=SCRIPTDIR
