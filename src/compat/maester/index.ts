import type { FrontEnd } from '../front-end.ts';

export const commands: Record<string, FrontEnd> = {};
