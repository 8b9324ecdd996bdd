package e2e

import (
	"slices"
	"strings"
	"testing"

	"gpubench-tui/internal/test/testenv"
)

// offered returns the answer to Tab at the end of a line: "files" or "words", and then the words.
func (u user) offered(line string) []string {
	u.t.Helper()
	var words []string
	for answer := range strings.Lines(u.run(0, append([]string{"__complete"}, strings.Split(line, " ")...)...).stdout) {
		word, _, _ := strings.Cut(strings.TrimSuffix(answer, "\n"), "\t")
		words = append(words, word)
	}
	return words
}

func TestHelpAndCompletionListTheSameCommands(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	_, list, _ := strings.Cut(u.run(0, "--help").says("Examples:", "--host local,t4,v100").stdout, "Commands:\n")
	want := []string{"words"}
	for line := range strings.Lines(list) {
		if len(line)-len(strings.TrimLeft(line, " ")) == 2 {
			want = append(want, strings.Fields(line)[0])
		}
	}
	want = append(want, u.offered("run ")[1:]...)
	if got := u.offered(""); !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		t.Errorf("the first word may be %q, want %q", got, want)
	}
	u.run(0, "--version").says("gpubench-tui 0.3.0+")
	u.run(2, "completion", "csh").says("bash", "zsh", "fish")
}

func TestHelpIsACommandToo(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	for _, command := range [][]string{{}, {"run"}, {"compare"}, {"watch"}, {"help"}} {
		if got, want := u.run(0, append([]string{"help"}, command...)...).stdout, u.run(0, append(command, "--help")...).stdout; got != want || got == "" {
			t.Errorf("help %v prints:\n%s\nwant:\n%s", command, got, want)
		}
	}
	u.run(2, "help", "frob").says(`no command "frob"`)
}

func TestCompletion(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	u := newUser(t)
	u.write(".config/gpubench-tui/presets/mine.toml", tinyPreset)
	u.write(".config/gpubench-tui/presets/mi\x1b[2J.toml", tinyPreset)
	u.write(".ssh/config", "Host t4 t? !t5 # two\n  HostName t6\nhost=v100\n")
	id := u.run(0, "run", "mine", "--steps", "1", "--no-eval", "--name", "pc", "--json", "-").runs()[0].ID
	for line, want := range map[string]string{
		"com":                            "words compare completion",
		"help co":                        "words console compare completion",
		"__":                             "files",
		"mi":                             "words mine",
		"--ascii mi":                     "files mine",
		"--st":                           "words --steps --start",
		"run --st":                       "words --steps",
		"run --name run --no-eval mi":    "files mine",
		"run mine --no-s":                "words --no-shuffle",
		"run --frob --steps ":            "words",
		"run --device cpu,":              "words cpu,auto cpu,cuda cpu,cuda:all",
		"run --pipeline=auto,c":          "words --pipeline=auto,cached",
		"run --precision ":               "words auto fp32 tf32 bf16 fp16 mixed",
		"run --host ":                    "words t4 v100 local",
		"run --load ":                    "files",
		"run --data=fa":                  "files --data=fashion-mnist",
		"data --preset mi":               "files mine",
		"compare a.json ":                "files last last~1 " + id,
		"history --delete ":              "words " + id,
		"history --delete x ":            "words " + id,
		"history --since t":              "words today",
		"history --name ":                "words pc",
		"history --preset mi":            "words mine",
		"watch --output ":                "files",
		"run --currency C":               "words CHF",
		"compare --format m":             "words markdown",
		"completion ":                    "words bash zsh fish",
		"doctor ":                        "words --help --version --host --json",
		"watch -- python train.py --dur": "files",
		"watch python --dur":             "files",
		"__complete ":                    "words",
	} {
		if got := strings.Join(u.offered(line), " "); got != want {
			t.Errorf("after %q come %q, want %q", line, got, want)
		}
	}
}

func TestCompletionOffersWhatARefusalLists(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	for _, flag := range []string{"--mode", "--pipeline", "--kernels"} {
		u.run(2, "run", flag, "frob").says("; use " + strings.Join(u.offered("run " + flag + " ")[1:], ", ") + "\n")
	}
}
