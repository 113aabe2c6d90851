#!/bin/sh
seq "$1" | awk '{ sum += $1 } END { print sum }' >sum.txt
