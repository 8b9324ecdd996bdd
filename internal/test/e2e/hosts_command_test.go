package e2e

import (
	"fmt"
	"testing"

	"gpubench-tui/internal/test/testenv"
)

func TestHostsGivenAsSSHCommands(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	n := newNetwork(t)
	first, second, named := n.add("a", machineOptions{}), n.add("b", machineOptions{}), n.add("c", machineOptions{})
	// The config knows neither the ports nor the key, so only the commands can give them.
	n.write("ssh_config", fmt.Sprintf("IdentitiesOnly yes\nIdentityAgent none\nUserKnownHostsFile %q\nHostKeyAlias known\nUpdateHostKeys no\n", n.home+"/known_hosts"))
	command := func(m machine) string {
		return fmt.Sprintf("ssh -p %d 127.0.0.1 -i '%s' -L 8080:localhost:8080", m.port, n.key)
	}
	runs := n.runTiny(0, "--steps", "1", "--host", command(first), "--host", command(second)+",big="+command(named),
		"--price", fmt.Sprintf("big=3,127.0.0.1:%d=2", second.port)).runs()
	var got string
	for _, run := range runs {
		got += fmt.Sprintf("%s=%g ", run.Name, run.PricePerHour())
	}
	if want := fmt.Sprintf("127.0.0.1:%d=NaN 127.0.0.1:%d=2 big=3 ", first.port, second.port); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	n.run(2, "run", "--host", command(first)+" -o ProxyCommand=false").says("the option -o is not taken")
}
