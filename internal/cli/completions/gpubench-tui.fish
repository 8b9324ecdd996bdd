# Completes gpubench-tui in fish. The program itself lists what fits.

function __gpubench_tui_complete
    set -l words (commandline -opc)
    set -l current (commandline -ct)
    set -l program (string replace -r '^~/' "$HOME/" -- $words[1])
    set -l answer ($program __complete $words[2..] "$current" 2>/dev/null)
    string join \n -- $answer[2..]
    if test "$answer[1]" = files
        # Fish offers files, also after --flag=, to a command that it knows nothing of.
        complete -C "__gpubench_tui_files $current"
    end
end

complete -c gpubench-tui -f -a '(__gpubench_tui_complete)'
