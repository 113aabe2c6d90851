import { spawnSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, inject, test } from 'vitest';
import { paramsJson } from '../../src/model/params.ts';
import { commandWords, pointLine, scriptText, valueLines, writeParams } from '../../src/runner/command.ts';
import { fillShell } from '../../src/text/shell-filling.ts';
import { makeProject, refusal } from './config/project.ts';

const SHELLS = inject('shells');
const NASTY = ` a  b'c"d $(echo no) \`echo no\` $HOME * \\n \\ ; & | é {{x}} %s\nEOF\n`;
const json = JSON.stringify;

/** Runs the generated text in the runner's order. */
function run(shell, { root }, spec, task = 0, last = commandWords(spec)) {
  writeFileSync(join(root, 'script'), scriptText(spec));
  const text = [
    `inner() { ${shell} "$@"; }; sortie_shell=inner sortie_dir=.`,
    writeParams(spec),
    pointLine(spec, task),
    valueLines(spec),
    last,
  ].join('\n');
  const [program, ...args] = shell.split(' ');
  const { stdout, stderr } = spawnSync(program, [...args, '-c', text], { cwd: root, encoding: 'utf8' });
  return stdout + stderr;
}

/** Shell lines, and what they print. `@` is the value. */
const LINES = [
  ['printf [%s] {{x}} a{{ x }}b', '[@][a@b]'],
  [`printf [%s] "<{{x}}>" '<{{x}}>' "it's {{x}}" '"{{x}}'`, `[<@>][<@>][it's @]["@]`],
  [`printf [%s] \${{x}} "\${{x}}" "\\{{x}}" '\\{{x}}' "$none{{x}}"`, '[$@][$@][\\@][\\@][@]'],
  [`printf [%s] "$(printf '%s.' {{x}} '{{x}}')" "\`printf %s. {{x}}\`"`, '[@.@.][@.]'],
  [`printf [%s] "$(case a in a) printf %s. {{x}};; esac)" {{x}}`, '[@.][@]'],
  [`v={{x}}; printf [%s] "$v" \${none:-{{x}}} "\${none:-{{x}}}"`, '[@][@][@]'],
  [`# it's {{unknown}}\nprintf [%s] a#{{x}} $((1 << 2)) {{x}} 2>&1`, '[a#@][4][@]'],
  [`cat <<EOF\n'{{x}}' "{{x}} $(printf %s. {{x}})\nEOF\nprintf [%s] {{x}}`, `'@' "@ @.\n[@]`],
  [`cat <<'EOF'\n$a \`b\` \\ \${{x}}\\\nEOF\nprintf [%s] {{x}}`, '$a `b` \\ $@\\\n[@]'],
  [`cat <<-"THE END"; cat <<\\B\n\t{{x}}\n\tTHE END\nit's $a\nB\nprintf [%s] {{x}}`, "@\nit's $a\n[@]"],
  [`printf [%s] '{{{{x}}}}' {{{{end}}}} '{{.Name}}' '{"a":{{x}}}'`, '[{{x}}][{{end}}][{{.Name}}][{"a":@}]'],
  [`sh -c 'printf [%s] "$1"' sh {{x}}`, '[@]'],
];

describe.each(SHELLS)('under %s', (shell) => {
  test.each(LINES)('%j takes its value as data', (line, printed) => {
    const project = makeProject();
    const expected = printed.replaceAll('@', () => NASTY);
    const requests = [
      { command: line, set: [`x=${NASTY}`] },
      { command: [...shell.split(' '), '-ec', line], sweep: [`x=${json(NASTY)}`] },
    ];
    for (const request of requests) expect(run(shell, project, project.resolve(request).spec)).toBe(expected);
  });

  test('any text arrives unchanged, in every task', () => {
    const project = makeProject();
    const piece = fc.oneof(
      fc.constantFrom(...NASTY, '\r', '\t', '\\c', '\\0101'),
      fc.string({ unit: 'grapheme', maxLength: 1 }),
    );
    const texts = fc.array(piece).map((pieces) => pieces.join(''));
    const property = fc.property(texts, texts, (fixed, swept) => {
      const { spec } = project.resolve({
        command: ['printf', '[%s]', '{{a.fixed}}', '<{{a.fixed}}{{a.swept}}>', '{{a.swept}}', '{{a}}'],
        set: [`a.fixed=${json(fixed)}`],
        sweep: [`a.swept=1.0,${json(swept)}`],
      });
      const table = json({ fixed, swept });
      expect(pointLine(spec, 1)).not.toMatch(/[\n\r]/);
      expect(paramsJson(spec, 1)).toBe(`{"a":${table}}`);
      expect(run(shell, project, spec, 1, `${commandWords(spec)}; print_params`)).toBe(
        `[${fixed}][<${fixed}${swept}>][${swept}][${table}]{"a":${table}}\n`,
      );
    });
    fc.assert(property, { seed: 7, numRuns: 60 });
  });

  test('a template gets its values in the body and in its arguments', () => {
    const project = makeProject({ 'job.sh': `#!/usr/bin/env -S ${shell}\nprintf [%s] {{x}} $(({{n}} * 2)) "$1"\n` });
    const { spec } = project.resolve({
      template: 'job.sh',
      command: ['{{n}}'],
      set: [`x=${NASTY}`],
      sweep: ['n=1..3'],
    });
    expect(run(shell, project, spec, 2)).toBe(`[${NASTY}][6][3]`);
  });
});

test("bash's own quoting is followed", () => {
  const project = makeProject();
  const { spec } = project.resolve({ command: `printf [%s] $'\\'{{x}}\\t'; cat <<<{{x}}`, set: [`x=${NASTY}`] });
  expect(run('bash', project, spec)).toBe(`['${NASTY}\t]${NASTY}\n`);
});

test.each([
  ['eval echo {{x}}', 'in an argument of eval'],
  ['if true; then A=1 ssh host "ls {{x}}"; fi', 'in an argument of ssh'],
  [['env', 'A=1', 'ssh', 'host', 'sh', '-c', 'ls {{x}}'], 'in an argument of ssh'],
  [`srun -n 1 bash -o pipefail -lc 'echo {{x}}'`, 'in the code for another shell'],
  [['tcsh', '-c', 'echo {{x}}'], 'in the code for another shell'],
  ['bash <<EOF\necho {{x}}\nEOF', 'in the input of another shell'],
  ["cat <<'EOF' | sh -e\necho {{x}}\nEOF", 'in the input of another shell'],
  ['echo $(( (1 + {{x}}) * 2 ))', 'in arithmetic'],
  ['[[ {{x}} -gt 1 ]]', 'in arithmetic'],
  [`echo "\${list[{{x}}]}"`, 'in arithmetic'],
])('%j takes only plain words', (command, place) => {
  const { resolve } = makeProject();
  expect(resolve({ command, sweep: ['x=1,a/b'] }).spec.params).toBeDefined();
  expect(refusal(() => resolve({ command, sweep: ['x=1,a[$(id)]'] }))).toContain(
    `{{x}} stands ${place}, where its value "a[$(id)]"`,
  );
});

test('shell text without a placeholder is left as it is, however broken', () => {
  const marks = fc.constantFrom(...' \n\t\'"`\\$()[]{}<>|&;#-a1', '<<E\n', "<<'E'", '\nE\n', '$((', 'case ', ' esac');
  const property = fc.property(fc.array(marks, { size: 'medium' }), (parts) => {
    const text = parts.join('').replaceAll('{{', '{');
    expect(fillShell(text, () => 'V')).toEqual({ text, uses: [] });
  });
  fc.assert(property, { seed: 7, numRuns: 3000 });
});

test('a subcommand named eval is no hazard', () => {
  const project = makeProject();
  expect(run('sh', project, project.resolve({ command: 'echo eval {{x}}', set: ['x=a  b'] }).spec)).toBe('eval a  b\n');
});

test('a job without parameters keeps its braces, and so does the text of a plain script', () => {
  const project = makeProject({ 'job.sh': '#!/bin/sh\necho {{x}} "$1"' });
  const { spec, notes } = project.resolve({ command: ['echo', '{{end}}', '{{{{x}}}}'] });
  expect(run('sh', project, spec)).toBe('{{end}} {{{{x}}}}\n');
  expect(notes).toEqual(['The job has no parameters, so {{end}} stays as it is.']);
  expect(run('sh', project, project.resolve({ script: 'job.sh', command: ['{{x}}'], set: ['x=1'] }).spec)).toBe(
    '{{x}} 1\n',
  );
});

test('a template for another interpreter takes only plain values that are not swept', () => {
  const { resolve } = makeProject({ 'job.py': '#!/usr/bin/python3\n# {{note}}\nprint({{x}})\n' });
  expect(scriptText(resolve({ template: 'job.py', set: ['x=1e-4'] }).spec)).toContain('# {{note}}\nprint(1e-4)');
  expect(refusal(() => resolve({ template: 'job.py', set: ['x=exit()'] }))).toContain('would be read as code');
  expect(refusal(() => resolve({ template: 'job.py', sweep: ['x=1,2'] }))).toMatch(/^x is swept/);
});
