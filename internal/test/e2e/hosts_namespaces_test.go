package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"gpubench-tui/internal/test/testenv"
)

// cable is a virtual link between two network namespaces, which reach nothing else.
type cable struct {
	network
	near, far string
}

var cables atomic.Int32

// newCable puts the user's ssh at one end, and an sshd for the host vm at the other.
func newCable(t *testing.T) (cable, lingering) {
	name := fmt.Sprintf("gpubench-%d-%d", os.Getpid(), cables.Add(1))
	c := cable{newNetwork(t), name + "-near", name + "-far"}
	for _, namespace := range []string{c.near, c.far} {
		if output, err := exec.Command("ip", "netns", "add", namespace).CombinedOutput(); err != nil {
			t.Skipf("it needs iproute2, and the right to make network namespaces: %v %s", err, output)
		}
		t.Cleanup(func() { c.ip("netns delete " + namespace) })
	}
	c.ip(fmt.Sprintf("-n %s link add wire type veth peer name wire netns %s", c.near, c.far))
	for i, namespace := range []string{c.near, c.far} {
		c.ip(fmt.Sprintf("-n %s address add 192.0.2.%d/24 dev wire", namespace, i+1))
		c.ip("-n " + namespace + " link set wire up")
	}
	host := c.addLingering("HostName 192.0.2.2\nPort 22")
	c.tool("ssh", strings.Replace(c.read("bin/ssh"), "exec ", "exec ip netns exec "+c.near+" ", 1))
	server := exec.CommandContext(t.Context(), "ip", "netns", "exec", c.far, sshd, "-D", "-e", "-f", filepath.Join(host.home, "sshd_config"),
		"-o", "ListenAddress=192.0.2.2", "-o", "PidFile=none")
	log, err := server.StderrPipe()
	c.must(err)
	c.must(server.Start())
	t.Cleanup(func() {
		_ = server.Wait()
		sessions, _ := exec.Command("ip", "netns", "pids", c.far).Output() // those of connections that were cut
		_ = exec.Command("sh", append([]string{"-c", `kill "$@"`, "sh"}, strings.Fields(string(sessions))...)...).Run()
	})
	_, err = log.Read(make([]byte, 100)) // that it is listening
	c.must(err)
	return c, host
}

func (c cable) ip(arguments string) {
	c.t.Helper()
	if output, err := exec.Command("ip", strings.Fields(arguments)...).CombinedOutput(); err != nil {
		c.t.Fatalf("ip %s: %v %s", arguments, err, output)
	}
}

func (c cable) set(state string) { c.ip("-n " + c.far + " link set wire " + state) }

func TestARunOutlivesAMinuteAcrossAVirtualLink(t *testing.T) {
	testenv.Exhaustive(t)
	t.Parallel()
	want := losses(newNetwork(t).startTwoLanes("local").ends(0))
	for name, disturb := range map[string]func(cable) disturbance{
		"ssh is killed":          func(cable) disturbance { return killSSH },
		"the console is stopped": func(cable) disturbance { return stopConsole },
		"the link is down": func(c cable) disturbance {
			return func(_ network, console *background, length time.Duration) {
				c.set("down")
				time.Sleep(length)
				c.set("up")
				console.await("vm: connected again")
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c, host := newCable(t)
			c.outlives(host, disturb(c), time.Minute, want)
		})
	}
	t.Run("the link stays down", func(t *testing.T) {
		t.Parallel()
		c, host := newCable(t)
		console := c.start("watch", "--host", "vm", "--linger", "20s", "--", "sh", "-c", "sleep 600 & "+trainer(9999, "0.1"))
		console.await("iter 40:")      // by when a record has come, as one does each second
		killSSH(c.network, console, 0) // so that a second process joins the two
		c.set("down")
		host.awaitEnd(20 * time.Second)
		if run := console.ends(1)[0]; !strings.Contains(*run.Error, "was not regained in 20") {
			t.Errorf("the cause is %s", *run.Error)
		}
	})
}
