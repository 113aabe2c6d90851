/** Shell files are real files, so that shellcheck reads them. The bundler and the test runner import them as text. */
declare module '*.sh?raw' {
  const text: string;
  export default text;
}

declare module '*.py?raw' {
  const text: string;
  export default text;
}

declare module '*.awk?raw' {
  const text: string;
  export default text;
}
