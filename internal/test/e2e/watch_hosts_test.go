package e2e

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gpubench-tui/engine"
	"gpubench-tui/internal/test/terminal"
	"gpubench-tui/internal/test/testenv"
)

// oddWords are arguments that a shell, or JSON, would change.
var oddWords = []string{"two words", "", `'a' "b" \c`, "line\nbreak", "$(touch hit); `touch hit` *", "caf\xe9 \xff", "--once", "a,b", "~"}

func TestWatchRepeatsInAFolder(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("w\xe9rk/marker", "")
	command := append([]string{"watch", "--repeat", "3", "--dir", "w\xe9rk", "--json", "out.json", "--", "sh", "-c", `ls; printf '[%s]' "$@"`, "sh"}, oddWords...)
	once := "marker\n[" + strings.Join(oddWords, "][") + "]"
	if o := u.run(0, command...); o.stdout != strings.Repeat(once, 3) {
		t.Errorf("it printed %q", o.stdout)
	}
	runs := outcome{t: t, stdout: u.read("out.json")}.runs()
	if len(runs) != 3 || runs[0].Group == "" || runs[0].Group != runs[2].Group || len(u.run(0, "history", "--json", "-").runs()) != 3 {
		t.Errorf("the runs are %+v", runs)
	}
	failsSecond := u.run(7, "watch", "--repeat", "3", "--json", "-", "--", "sh", "-c", "mkdir once || exit 7")
	if runs := failsSecond.runs(); len(runs) != 2 || runs[1].Status != engine.Failed {
		t.Errorf("the runs are %+v", runs)
	}
	u.run(2, "watch", "--dir", "absent", "--", "true").says(`cannot start in "absent"`)
	u.run(2, "watch", "--dir", "out.json", "--", "true").says("not a directory")
	u.run(2, "watch", "--repeat", "2").says("give one after --")
	u.run(2, "watch", "--host", "a", "--pid", "1").says("give one after --")
	u.run(2, "watch", "--repeat", "1001", "--", "true").says("the limit")
}

// install gives a host a command, train, that only an interactive login finds, as conda does, behind a banner.
func (m machine) install(script string) {
	const name = "train"
	m.tool(name, script)
	m.must(os.MkdirAll(filepath.Join(m.home, "conda"), 0o755))
	m.must(os.Rename(filepath.Join(m.home, "bin", name), filepath.Join(m.home, "conda", name)))
	m.write(".profile", `echo Welcome; echo 'Mind the quota' >&2; . "$HOME/.bashrc"`)
	m.write(".bashrc", "case $- in *i*) ;; *) return ;; esac\n"+`export PATH="$HOME/conda:$PATH" CONDA_PREFIX="$HOME/conda"; cd /`)
}

// trainer prints so many steps, with a pause after each.
func trainer(steps int, pause string) string {
	return fmt.Sprintf(`i=0; while [ $i -lt %d ]; do i=$((i+1)); echo "iter $i: loss 2.$((1000-i))"; sleep %s; done`, steps, pause)
}

func TestTwoHostsRaceAScript(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	n := newNetwork(t)
	slow, quick := n.add("slow", machineOptions{}), n.add("quick", machineOptions{})
	slow.install(trainer(15, "0.3"))
	quick.install(trainer(60, "0.03"))
	race := n.run(0, "watch", "--host", "slow,quick", "--repeat", "2", "--batch", "8", "--price", "slow=1,quick=2", "--json", "race.json", "--", "train")
	race.says("slow | iter 15: loss 2.985\n", "quick | iter 60: loss 2.940\n", "[same-machine]")
	if !strings.Contains(prose(race.stderr), "Fastest B (quick)") || strings.Count(race.stdout, "\n") != 150 {
		t.Errorf("it printed:\n%s\n%s", race.stdout, race.stderr)
	}
	var got []string
	for _, run := range (outcome{t: t, stdout: n.read("race.json")}).runs() {
		got = append(got, fmt.Sprint(run.Lane, " ", run.Name, " ", run.Status, " ", run.Steps, " ", *run.LastLoss, " ", run.PricePerHour()))
	}
	const first, second = "A slow finished 15 2.985 1", "B quick finished 60 2.94 2"
	if strings.Join(got, ", ") != strings.Join([]string{first, first, second, second}, ", ") {
		t.Errorf("got %q", got)
	}
	if here, there := n.run(0, "history", "--json", "-").runs(), slow.run(0, "history", "--json", "-").runs(); len(here) != 4 || len(there) != 0 {
		t.Errorf("history has %d runs here, and %d on the host", len(here), len(there))
	}
	slow.goesQuiet()
	quick.goesQuiet()
}

func TestOneHostLeavesArgumentsOutputAndStatusAlone(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	n := newNetwork(t)
	host := n.add("vm", machineOptions{})
	noise := make([]byte, 20<<20) // more than a host sends unasked
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	host.write("my w\xe9rk/noise", string(noise))
	host.install(`printf '[%s]' "$CONDA_PREFIX" "$PYTHONUNBUFFERED" "$@"; cat noise -; printf 'problem\r' >&2; exit 3`)
	o := n.run(3, append([]string{"watch", "--host", "vm", "--dir", "~/my w\xe9rk", "--repeat", "2", "--", "train"}, oddWords...)...)
	want := fmt.Appendf(nil, "[%s/conda][1][%s]%s", host.home, strings.Join(oddWords, "]["), noise)
	if !bytes.Equal([]byte(o.stdout), want) || !strings.HasPrefix(o.stderr, "problem\r") {
		t.Errorf("it printed %d bytes, from %.200q, and\n%s", len(o.stdout), o.stdout, o.stderr)
	}
	n.run(2, "watch", "--host", "vm", "--", "absent").says(`vm: command not found: "absent"`)
	n.run(2, "watch", "--host", "vm", "--dir", "absent", "--", "true").says(`vm: --dir: cannot start in "absent"`)
	n.run(4, "watch", "--host", "local,vm", "--name", "pc", "--", "sh", "-c", "printf here; test -d conda && exit 4; true").says("pc | here\n", "vm | here\n")

	host.write(".bashrc", "case $- in *i*) exit ;; esac; export QUIET=login")
	n.run(0, "watch", "--host", "vm", "--", "printenv", "QUIET").says("runs no command", "login\n")
	host.goesQuiet()
}

func TestQuittingARaceOfScriptsStopsEveryProcess(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	n := newNetwork(t)
	slow, quick := n.add("slow", machineOptions{}), n.add("quick", machineOptions{})
	const strays = `test -t 1 || exit; (sleep 600 &); setsid sleep 600 & sh -c 'trap "" TERM; sleep 600' & `
	slow.install(strays + trainer(999, "0.3"))
	quick.install(`trap 'echo saving' TERM; ` + trainer(999, "0.03"))
	c := n.open(terminal.Options{Width: 120, Height: 40}, "watch", "--host", "slow,quick", "--", "train")
	c.shows(`A slow running`, `B quick running [^A]* steps/s fastest`, `Loss ─`, `Output on slow`, `iter \d+: loss`, `CPU on slow`)
	c.press("right").showing(`Output on quick`).press("q").showing(`q again`).press("q").showing(`saving`).exits(143)
	c.shows(`Fastest B \(quick\)`)
	slow.goesQuiet()
	quick.goesQuiet()
	for _, run := range n.run(0, "history", "--json", "-").runs() {
		if run.Status != engine.Stopped || run.Steps == 0 {
			t.Errorf("%s is %s after %d steps", run.Name, run.Status, run.Steps)
		}
	}
}
