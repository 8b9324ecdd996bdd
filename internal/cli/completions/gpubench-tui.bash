# Completes gpubench-tui in bash. The program itself lists what fits.
# shellcheck shell=bash

_gpubench_tui() {
  local line=${COMP_LINE:0:COMP_POINT} words=("") piece answer

  # Bash splits words at = and : as well as at spaces, so join those again.
  for piece in "${COMP_WORDS[@]:0:COMP_CWORD}"; do
    words[-1]+=$piece
    line=${line#*"$piece"}
    [[ $line != [[:space:]]* ]] || words+=("")
  done
  words[-1]+=${line#"${line%%[![:space:]]*}"}

  mapfile -t answer < <("${1/#\~\//$HOME/}" __complete "${words[@]:1}" 2>/dev/null)
  COMPREPLY=("${answer[@]:1}")
  COMPREPLY=("${COMPREPLY[@]%%$'\t'*}")
  COMPREPLY=("${COMPREPLY[@]#"${words[-1]%"$2"}"}")
  if [[ ${answer[0]:-} == files ]]; then
    compopt -o filenames
    mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen -f -- "$2")
  fi
}

complete -F _gpubench_tui gpubench-tui
