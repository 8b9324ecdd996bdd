package e2e

import (
	"bytes"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"gpubench-tui/internal/test/testenv"
)

const sshd = "/usr/sbin/sshd"

// network is a user whose ssh knows only the hosts that the test adds, all on loopback.
type network struct {
	user
	// The one key is the hosts' and the user's.
	key, publicKey string
}

func newNetwork(t testing.TB) network {
	ssh, err := exec.LookPath("ssh")
	if _, missing := os.Stat(sshd); err != nil || missing != nil {
		testenv.Missing(t, "install openssh-server and openssh-client")
	}
	n := network{user: newUser(t)}
	n.key = filepath.Join(n.home, "key")
	n.must(exec.Command("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", n.key).Run())
	n.publicKey = n.read("key.pub")
	n.write("ssh_config", "")
	n.write("known_hosts", "known "+n.publicKey)
	n.tool("ssh", fmt.Sprintf(`exec '%s' -F '%s/ssh_config' "$@"`, ssh, n.home))
	n.env = append(n.env, "PATH="+n.home+"/bin:"+os.Getenv("PATH"))
	return n
}

func (u user) must(err error) {
	u.t.Helper()
	if err != nil {
		u.t.Fatal(err)
	}
}

func (u user) read(name string) string {
	contents, err := os.ReadFile(filepath.Join(u.home, name))
	u.must(err)
	return string(contents)
}

// tool puts a script in the user's bin folder.
func (u user) tool(name, script string) {
	// Written by a child, since a file that this process held open during another test's fork could not be run.
	write := exec.Command("sh", "-c", `mkdir -p bin && cat >"bin/$0" && chmod +x "bin/$0"`, name)
	write.Dir, write.Stdin = u.home, strings.NewReader("#!/bin/sh\n"+script+"\n")
	u.must(write.Run())
}

func (n network) listen() *net.TCPListener {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	n.must(err)
	n.t.Cleanup(func() { listener.Close() })
	return listener
}

// know adds a name to the user's ssh config. The settings come first, and so prevail.
func (n network) know(name string, port int, settings string) {
	n.write("ssh_config", n.read("ssh_config")+fmt.Sprintf(`Host %s
%s
HostName 127.0.0.1
Port %d
IdentityFile "%s"
IdentitiesOnly yes
IdentityAgent none
UserKnownHostsFile "%s/known_hosts"
HostKeyAlias known
UpdateHostKeys no
KexAlgorithms curve25519-sha256
`, name, settings, port, n.key, n.home))
}

// machine is an account at the far end of an sshd, with a home and an environment of its own.
type machine struct {
	user
	port int
}

type machineOptions struct {
	env []string
	// login is run before the command, and client and server are lines for the two configs.
	login, client, server string
	// bare leaves the program uninstalled.
	bare bool
}

// add serves a host. The test holds the port, and starts an sshd for each connection, as inetd would.
func (n network) add(name string, options machineOptions) machine {
	listener := n.listen()
	m := machine{user: newUser(n.t, options.env...), port: listener.Addr().(*net.TCPAddr).Port}
	n.know(name, m.port, options.client)
	var login strings.Builder
	for _, variable := range append(m.env, "PATH="+m.home+"/bin:/usr/bin:/bin") {
		fmt.Fprintf(&login, "export '%s'\n", variable)
	}
	m.tool("login", login.String()+"cd\n"+options.login+"\n"+`eval "$SSH_ORIGINAL_COMMAND"`)
	if !options.bare {
		m.must(os.Symlink(binary, filepath.Join(m.home, "bin", "gpubench-tui")))
	}
	config := filepath.Join(m.home, m.write("sshd_config", fmt.Sprintf(`%s
HostKey "%s"
AuthorizedKeysFile "%[2]s.pub"
SetEnv "HOME=%s"
ForceCommand exec '%[3]s/bin/login'
StrictModes no
UsePAM no
PermitUserRC no
`, options.server, n.key, m.home)))
	if output, err := exec.Command(sshd, "-t", "-f", config).CombinedOutput(); err != nil {
		testenv.Missing(n.t, fmt.Sprintf("make sshd work: %s", output))
	}
	go func() {
		for {
			connection, err := listener.AcceptTCP()
			if err != nil {
				return
			}
			socket, _ := connection.File()
			server := exec.CommandContext(n.t.Context(), sshd, "-i", "-f", config, "-E", os.DevNull)
			server.Stdin, server.Stdout = socket, socket
			if server.Start() == nil {
				go func() { _ = server.Wait() }()
			}
			socket.Close()
			connection.Close()
		}
	}()
	return m
}

// processes lists those that have the user's home and whose command line holds a word.
func (u user) processes(word string) (pids []int) {
	folders, _ := filepath.Glob("/proc/[0-9]*")
	for _, folder := range folders {
		environment, _ := os.ReadFile(folder + "/environ")
		arguments, _ := os.ReadFile(folder + "/cmdline")
		if slices.Contains(strings.Split(string(environment), "\x00"), "HOME="+u.home) && bytes.Contains(arguments, []byte(word)) {
			pid, _ := strconv.Atoi(filepath.Base(folder))
			pids = append(pids, pid)
		}
	}
	return pids
}

// goesQuiet checks the promise that nothing runs on a host for long after its console has gone.
func (m machine) goesQuiet() {
	m.t.Helper()
	const promised = 15 * time.Second
	start := time.Now()
	for ; m.processes("") != nil; time.Sleep(50 * time.Millisecond) {
		if time.Since(start) > promised {
			m.t.Fatalf("the host still has the processes %v", m.processes(""))
		}
	}
	m.t.Logf("the host was quiet after %v", time.Since(start))
}
