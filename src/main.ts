/** One bundle serves the command, and the keeper that a command starts. */
export { main } from './cli/main.ts';
export { keeperMain } from './engine/keeper/main.ts';
