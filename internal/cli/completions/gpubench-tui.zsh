#compdef gpubench-tui
# Completes gpubench-tui in zsh. The program itself lists what fits.

_gpubench-tui() {
  local -a answer choices
  local -i before=$compstate[nmatches]
  answer=(${(f)"$(${~words[1]} __complete "${(@Q)words[2,CURRENT-1]}" "${(Q)PREFIX}" 2>/dev/null)"})
  choices=(${${answer[2,-1]//:/\\:}/$'\t'/:})
  _describe choice choices
  if [[ $answer[1] == files ]]; then
    compset -P '--[^=]#='
    _files
  fi
  ((compstate[nmatches] > before))
}

# From $fpath this file is the function's body; otherwise it was sourced.
if [[ $funcstack[1] == _gpubench-tui ]]; then
  _gpubench-tui "$@"
else
  compdef _gpubench-tui gpubench-tui
fi
