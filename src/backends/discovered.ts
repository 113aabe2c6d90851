/** A run that was found on its cluster. */
export interface Discovered {
  id: string;
}
