export { readTextFile } from '../system/text-file.ts';
