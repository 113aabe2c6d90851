import type { Command } from 'commander';
import type { Perform } from '../options.ts';

export function addKeeperCommand(_program: Command, _perform: Perform): void {}
