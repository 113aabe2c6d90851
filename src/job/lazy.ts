/** Makes a value when it is first asked for. A pattern with Unicode classes takes a millisecond, which each start would pay. */
export function lazy<T>(make: () => T): () => T {
  let made: T | undefined;
  return () => {
    made ??= make();
    return made;
  };
}
