package e2e

import (
	"fmt"
	"math"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"gpubench-tui/engine"
	"gpubench-tui/internal/result"
	"gpubench-tui/internal/test/emulator"
	"gpubench-tui/internal/test/testenv"
)

func (u user) runTiny(status int, flags ...string) outcome {
	u.t.Helper()
	return u.run(status, append([]string{"run", u.write("tiny.toml", tinyPreset), "--no-eval", "--threads", "1", "--json", "-"}, flags...)...)
}

func TestTwoHostsRaceThisMachine(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	n := newNetwork(t)
	gpu := n.add("t4", machineOptions{env: emulator.Env(t, 1), bare: true})
	n.add("chatty", machineOptions{
		login:  `echo Welcome; echo '{"motd": 1}' >&2; printf 'no line break'; (sleep 1; printf 'a late word') &`,
		client: "RequestTTY force\nRemoteCommand false",
	})
	race := n.runTiny(0, "--host", "local,t4,chatty", "--duration", "1s", "--augment", "none,flip", "--name", "pc", "--price", "t4=0.75,chatty=3600")
	race.says("Copied gpubench-tui", "t4:"+gpu.home+"/.cache/gpubench-tui/bin", "Fastest", "Cheapest", "pc and t4 are the same machine")
	if said := strings.Index(race.stderr, "Hosts differ in pipeline: cached on pc, chatty; device on t4."); said < 0 || said > strings.Index(race.stderr, ": train on") ||
		strings.Count(race.stderr, "Copied") != 1 || strings.Count(race.stderr, "Hosts differ") != 1 {
		t.Errorf("before training it said:\n%s", race.stderr)
	}

	runs := race.runs()
	var got []string
	for i, run := range runs {
		got = append(got, fmt.Sprint(run.Name, " ", run.Config.Device, " ", run.Config.Augment, " ", len(run.GPUs), " ", run.Status))
		for step, want := range runs[i%2].FirstLosses[:3] {
			if math.Abs(*run.FirstLosses[step]-*want) > 1e-5 {
				t.Errorf("lane %s: the loss of step %d is %v, and here %v", run.Lane, step+1, *run.FirstLosses[step], *want)
			}
		}
		if i%2 == 0 && !slices.ContainsFunc(run.Warnings, func(w result.Finding) bool { return w.Kind == "same-machine" }) {
			t.Errorf("lane %s did not run beside the other hosts'", run.Lane)
		}
	}
	if want := []string{
		"pc cpu none 0 finished", "pc cpu flip 0 finished", "t4 cuda:0 none 1 finished", "t4 cuda:0 flip 1 finished",
		"chatty cpu none 0 finished", "chatty cpu flip 0 finished",
	}; !slices.Equal(got, want) {
		t.Fatalf("got %q", got)
	}
	if runs[0].Cost != nil || runs[2].Cost.PerHour != 0.75 || *runs[4].Cost.Run != runs[4].Seconds.Total || *runs[0].FirstLosses[0] == *runs[1].FirstLosses[0] {
		t.Errorf("the costs are %+v, %+v and %+v", runs[0].Cost, runs[2].Cost, runs[4].Cost)
	}
	if used := runs[2].GPUs[0]; !used.Used || used.MeanUtilizationPercent == nil || runs[2].Host.SampledSeconds < 0.9 {
		t.Errorf("the host's readings are %+v and %+v", used, runs[2].Host)
	}
	if here, there := n.run(0, "history", "--json", "-").runs(), gpu.run(0, "history", "--json", "-").runs(); len(here) != 6 || len(there) != 0 {
		t.Errorf("history has %d runs here, and %d on the host", len(here), len(there))
	}
	gpu.goesQuiet()
}

func TestACopyIsKeptAndCheckedAtEachUse(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	n := newNetwork(t)
	host := n.add("vm", machineOptions{bare: true})
	copies := func() bool { return strings.Contains(n.runTiny(0, "--host", "vm", "--steps", "1").stderr, "Copied") }
	first, second := copies(), copies()
	files, _ := filepath.Glob(host.home + "/.cache/gpubench-tui/bin/*")
	if !first || second || len(files) != 1 {
		t.Fatalf("copied %v and then %v, leaving %q", first, second, files)
	}
	n.must(os.Truncate(files[0], 1000))
	if !copies() {
		t.Error("a damaged copy was not replaced")
	}
}

func TestAHostThatFailsCostsOnlyItsLanes(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	n := newNetwork(t)
	const byPassword = "PubkeyAuthentication no\nPasswordAuthentication yes\nPermitRootLogin yes"
	closed := n.listen()
	n.know("down", closed.Addr().(*net.TCPAddr).Port, "")
	n.add("locked", machineOptions{server: byPassword})
	n.add("behind", machineOptions{client: "ProxyJump locked"})
	n.add("stranger", machineOptions{client: "HostKeyAlias unknown"})
	n.add("refuses", machineOptions{login: `echo 'Please log in as ubuntu.'; exit 142`})
	otherName, otherMachine := "arm64", "aarch64"
	if runtime.GOARCH == otherName {
		otherName, otherMachine = "amd64", "x86_64"
	}
	n.add("other", machineOptions{bare: true}).tool("uname", "echo Linux "+otherMachine)
	n.add("old", machineOptions{bare: true}).tool("getconf", "echo glibc 2.17")
	full := n.add("full", machineOptions{bare: true})
	full.tool("head", `/usr/bin/head -c 1000; echo 'No space left on device' >&2; exit 1`)
	garbled := n.add("garbled", machineOptions{bare: true})
	garbled.tool("head", `/usr/bin/head "$@"; echo more`)
	n.add("fine", machineOptions{client: "ProxyJump jump"})
	n.add("jump", machineOptions{})
	closed.Close()

	causes := map[string][]string{
		"down": {"Connection refused", "`ssh down`"}, "locked": {"Permission denied", "ssh-copy-id locked"}, "behind": {"Permission denied"},
		"stranger": {"Host key verification failed", "`ssh stranger`"}, "refuses": {"Please log in as ubuntu"},
		"other": {"linux-" + otherName + " archive"}, "old": {"glibc 2.17", "a newer system"},
		"full": {"No space left"}, "garbled": {"SHA-256"}, "fine": nil,
	}
	var hosts []string
	for name := range causes {
		hosts = append(hosts, name)
	}
	// On a terminal, where a prompt would wait for ever.
	c := n.open(smallTerminal, "run", n.write("tiny.toml", tinyPreset), "--no-eval", "--steps", "3", "--host", strings.Join(hosts, ","), "--json", "race.json")
	if ending := c.Wait(); ending.ExitCode() != 1 {
		t.Fatalf("it ended with %v:\n%s", ending.ProcessState, c.Text())
	}
	runs := outcome{t: t, stdout: n.read("race.json")}.runs()
	for _, run := range runs {
		if want := causes[run.Name]; want == nil && run.Steps != 3 || want != nil && run.Status != engine.Failed {
			t.Errorf("%s is %s after %d steps", run.Name, run.Status, run.Steps)
		} else if want != nil {
			outcome{t: t, stderr: *run.Error}.says(want...)
		}
	}
	if len(runs) != len(causes) {
		t.Errorf("there are %d runs", len(runs))
	}
	for _, host := range []machine{full, garbled} {
		if left, _ := filepath.Glob(host.home + "/.cache/gpubench-tui/bin/*"); left != nil {
			t.Errorf("a failed copy left %q", left)
		}
	}
}

func TestDataIsEachHostsOwn(t *testing.T) {
	t.Parallel()
	n := newNetwork(t)
	const name = `a $(touch hit) '; touch hit; ".csv`
	series := func(rows int) string {
		text := "value,class\n"
		for i := range rows {
			text += fmt.Sprintf("%d,%d\n", i%7, i%2)
		}
		return text
	}
	same, longer := n.add("same", machineOptions{}), n.add("longer", machineOptions{})
	n.add("without", machineOptions{})
	n.write(name, series(300))
	same.write(name, series(300))
	longer.write(name, series(400))
	preset := n.write("series.toml", "[model]\ninput = [1, 1, 8]\nlayers = [{ type = 'dense' }]\n[data]\nwindow = 8\n")
	flags := []string{"run", preset, "--label-column", "class", "--steps", "2", "--json", "-"}

	race := n.run(2, append(flags, "--data", name, "--host", "local,same,longer,without", "--name", "pc")...)
	race.says("Hosts differ in data: ", ") on pc, same; ", ") on longer.", "Different work: the lanes differ in data", "without: lane D: ")
	if runs := race.runs(); len(runs) != 3 || runs[0].Data.Fingerprint != runs[1].Data.Fingerprint || runs[2].Data.TrainSamples <= runs[1].Data.TrainSamples {
		t.Errorf("got %+v", runs)
	}
	if _, err := os.Stat(filepath.Join(same.home, "hit")); err == nil {
		t.Error("a path was run by the host's shell")
	}

	n.run(2, append(flags, "--data", "~/"+name, "--host", "longer", "--device", "cuda,cpu", "--save", "w")...).says("--save holds the weights of one run")
	alone := n.run(2, append(flags, "--data", "~/"+name, "--host", "longer", "--device", "cuda,cpu", "--name", "big", "--price", "2")...)
	if runs := alone.says("big: lane A: cannot use cuda").runs(); len(runs) != 1 || runs[0].Name != "big" || runs[0].Cost.PerHour != 2 {
		t.Errorf("got %+v", runs)
	}
}

func TestHostsAndPricesAreCheckedFirst(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.tool("ssh", "touch called; exit 255")
	u.env = append(u.env, "PATH="+u.home+"/bin:"+os.Getenv("PATH"))
	for flags, want := range map[string]string{
		"--host=-oProxyCommand=id":     "is not an ssh destination",
		"--host a,b,a":                 "lists a twice",
		"--host a,b --price 3":         "as in b=3",
		"--host a,b --price c=3":       `"c" is not among the hosts`,
		"--host a,b --price a=0,75":    `"75" is not HOST=PER_HOUR`,
		"--host a,b --name pc":         "does not list local",
		"--host a,local --name a":      "both called a",
		"--host a,b --pipeline faster": "there is no --pipeline",
		"--price 3,06":                 "is not an hourly price",
	} {
		u.runTiny(2, strings.Fields(flags)...).says(want)
	}
	if _, err := os.Stat(filepath.Join(u.home, "called")); err == nil {
		t.Error("ssh was started")
	}
	u.env = append(u.env, "PATH=")
	u.runTiny(1, "--host", "a").says("install OpenSSH's client")
}
