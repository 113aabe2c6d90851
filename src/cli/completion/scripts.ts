/** Each passes on the words up to the cursor, and falls back on file names. */
export const SHELL_SCRIPTS: Record<string, string> = {
  bash: `_sortie() {
  local word
  COMPREPLY=()
  while IFS= read -r word; do COMPREPLY+=("$(printf %q "$word")"); done < <(sortie complete -- "\${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
  COMPREPLY=("\${COMPREPLY[@]//\\\\,/,}")
}
complete -o default -F _sortie sortie
`,
  zsh: `_sortie() {
  local -a found
  found=(\${(f)"$(sortie complete -- "\${(@)words[2,CURRENT]}" 2>/dev/null)"})
  if (( $#found )); then compadd -a found; else _files; fi
}
compdef _sortie sortie
`,
  fish: `function __sortie_complete
  set -l words (commandline -opc)[2..] (commandline -ct | string collect --allow-empty)
  sortie complete -- $words 2>/dev/null | string match -e ''; or __fish_complete_path $words[-1]
end
complete -c sortie -f -a '(__sortie_complete)'
`,
};
