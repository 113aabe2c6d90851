#!/bin/sh
set -eu
echo "Hello from $(uname -n)"
mkdir -p results
seq 5 | awk '{ print $1, $1 * $1 }' >results/squares.txt
