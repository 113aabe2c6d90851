import type { FrontEnd } from '../front-end.ts';
import { maester } from './submit.ts';

export const commands: Record<string, FrontEnd> = { maester };
