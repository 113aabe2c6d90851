/** Makes a value when it is first asked for. A promise that is rejected is not kept, so the next call tries again. */
export function lazy<T>(make: () => T): () => T {
  let made: T | undefined;
  return () => {
    if (made !== undefined) return made;
    made = make();
    if (made instanceof Promise)
      made.catch(() => {
        made = undefined;
      });
    return made;
  };
}
