import type { Shell } from '../../../transport/shell.ts';

/** The exec's own stdin, which the first shell still has, closes when the client goes. */
const END_WITH_CLIENT = `read -r script_pid _ </proc/self/stat
(cat /proc/$$/fd/0 && kill "$script_pid") </dev/null >/dev/null 2>&1 3>&- &
`;

/**
 * For a script that never ends by itself and takes no input. Over ssh its next write would fail once the client has
 * gone, but a container runtime goes on taking the output.
 */
export function attended(shell: Shell): Shell {
  return {
    isRemote: shell.isRemote,
    attach: (script, attachment) => shell.attach(script, attachment),
    isCrowded: () => shell.isCrowded(),
    stream: (call) => shell.stream({ ...call, script: END_WITH_CLIENT + call.script }),
  };
}
