package e2e

import (
	"strings"
	"testing"

	"gpubench-tui/internal/test/testenv"
)

func TestAConfigMadeForATunnelStillGivesAShell(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	n := newNetwork(t)
	n.add("tunnel", machineOptions{
		client: "IgnoreUnknown UseKeychain\nUseKeychain yes\nSessionType none\nStdinNull yes\nForkAfterAuthentication yes",
	})
	n.runTiny(0, "--host", "tunnel", "--steps", "1")
}

func TestAnOlderSSHIsRunWithoutTheOptionsItLacks(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	n := newNetwork(t)
	n.add("vm", machineOptions{})
	// As OpenSSH 8.2 does, it stops at the first option that it does not know.
	n.tool("ssh", `for word; do
  case $word in SessionType=* | StdinNull=* | ForkAfterAuthentication=*)
    printf 'command-line: line 0: Bad configuration option: %s\r\n' "$(echo "${word%=*}" | tr A-Z a-z)" >&2
    exit 255
  esac
done
echo "$@" >>"$HOME/accepted"
`+n.read("bin/ssh"))
	n.runTiny(0, "--host", "vm", "--steps", "1")
	if accepted := n.read("accepted"); !strings.Contains(accepted, "BatchMode=yes") || !strings.Contains(accepted, "RemoteCommand=none") {
		t.Errorf("it was run with %s", accepted)
	}
}
