# shellcheck shell=sh
# Finds this program on a host, or receives it, and becomes it. The host's sh
# reads this from stdin, followed by one line: start COMMAND; exit
# So it has parsed all that it will ever run before any other byte arrives.

# say KEY VALUE begins with a line break, since a login script may have left none.
say() { printf '\ngpubench-tui-says %s %s\n' "$1" "$2"; }

digest_of() { sha256sum 2>/dev/null <"$1" | cut -d ' ' -f 1; }

receive() {
  mkdir -p "$folder" && part=$(mktemp "$folder/gpubench-tui-part.XXXXXX") || return
  find "$folder" -name 'gpubench-tui-*' -mtime +30 -exec rm -f {} +
  say send ''
  if head -c "$size" >"$part" && [ "$(digest_of "$part")" = "$digest" ] && chmod 755 "$part" && mv -f "$part" "$copy"; then
    say copied ''
  else
    rm -f "$part"
    return 1
  fi
}

start() {
  command=$1
  say system "$(uname -sm)"
  read -r size digest || return # of the build for that system
  folder=${XDG_CACHE_HOME:-$HOME/.cache}/gpubench-tui/bin
  copy=$folder/gpubench-tui-$(printf %.16s "$digest")
  say libc "$(getconf GNU_LIBC_VERSION 2>/dev/null)"
  say folder "$folder"
  say cached "$([ -x "$copy" ] && digest_of "$copy")"
  if installed=$(PATH=$PATH:$HOME/.local/bin:$HOME/bin:$HOME/go/bin command -v gpubench-tui); then
    say installed "$(digest_of "$installed")"
    say version "$("$installed" --version 2>/dev/null </dev/null)"
  fi
  say choose ''

  read -r choice
  case $choice in
    installed) copy=$installed ;;
    cached) ;;
    copy) receive || return ;;
    *) return ;;
  esac
  say starting ''
  exec "$copy" "$command"
}
