# shellcheck shell=bash disable=SC2034
# Each of these is an account `ada-NAME` on both Slurm hosts, and an ssh alias `HOST-NAME` on the client.
SHELLS=(bash zsh tcsh fish dash)
SPARES=({bash,zsh,tcsh}{1..6} {fish,dash}1)
