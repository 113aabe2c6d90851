import { assignments } from '../../../text/shell-words.ts';
import { ask, type Shell, sectionNamed } from '../../../transport/shell.ts';
import type { Outputs } from '../../backend.ts';
import { parseListing } from '../../outputs/listing.ts';
import { shellReaders } from '../../outputs/over-shell.ts';
import { LIST_PATIENCE_MS, SURVEY_FUNCTIONS } from '../../outputs/survey.ts';
import { joinedTree, type Origin, writtenOf } from '../../outputs/tree.ts';

const FOLDER = 'sortie-volume';

/** Prints the paths on the volume that are neither sortie's nor in a job's folder. The job that `--from` names is a link. */
const FIND_STRAYS = `cd "$base" || exit
strays() {
  for path in ./* ./.[!.]* ./root*/* ./root*/.[!.]* ./root*/jobs/* ./root*/jobs/.[!.]*; do
    [ -e "$path" ] && [ ! -L "$path" ] || continue
    inner=\${path#./}
    case $inner in root-[0-9]*) inner=\${inner#root-} inner=root\${inner#"\${inner%%[!0-9]*}"} ;; esac
    case $inner in
      lost+found | .snapshot | root | root/jobs | root/format | root/claims | root/packs | root/envs | root/incoming | root/staged) ;;
      root/incoming-"$id"* | root/jobs/"$id" | root/jobs/"$id".[0-9]*) ;;
      *) printf '%s\\000' "$path" ;;
    esac
  done
}
`;

/** A job's own volume goes whole, so what it wrote there outside its folder, as to `../../ckpt`, counts as written too. */
export function withStrays(outputs: Outputs, shell: Shell, mount: string, id: string): Outputs {
  const locate = assignments({ base: mount, id });
  const run = async (script: string, signal: AbortSignal | undefined) =>
    ask(shell, { script: locate + FIND_STRAYS + script, patienceMs: LIST_PATIENCE_MS, signal });
  return {
    ...outputs,
    async written(signal) {
      const [own, found] = await Promise.all([
        writtenOf(outputs, signal),
        run('[ -z "$(strays | tr -d \'\\000\')" ] || mark found', signal),
      ]);
      if (!sectionNamed(found, 'found')) return own;
      const reply = await run(`${SURVEY_FUNCTIONS}\nmark listing\nstrays | describe || mark gap`, signal);
      const part = shellReaders(shell, locate);
      const origins = new Map<string, Origin>(own.files.map((file) => [file.path, { part: own, file }]));
      for (const file of parseListing(sectionNamed(reply, 'listing')?.text ?? '')) {
        let path = `${FOLDER}/${file.path}`;
        for (let number = 2; origins.has(path); number++) path = `${FOLDER}.${number}/${file.path}`;
        origins.set(path, { part, file });
      }
      const gaps = sectionNamed(reply, 'gap') ? ['some of its volume cannot be read'] : [];
      return { ...own, ...joinedTree(origins), gaps: [...own.gaps, ...gaps] };
    },
  };
}
