package e2e

import (
	"bytes"
	"errors"
	"os"
	"strings"
	"testing"

	"gpubench-tui/internal/test/testenv"
)

func TestHistoryListsWhatProcessesSavedAtOnce(t *testing.T) {
	testenv.Long(t)
	u := newUser(t)
	u.run(0, "history").says("No runs")
	if runs := u.run(0, "history", "--json", "-").runs(); runs == nil || len(runs) > 0 {
		t.Errorf("a new history has %v", runs)
	}

	job := []string{"run", u.write("tiny.toml", tinyPreset), "--steps", "5", "--no-eval", "--name"}
	other := u.command(append(job, "\x1b[2Jother")...)
	var output bytes.Buffer
	other.Stdout, other.Stderr = &output, &output
	startErr := other.Start()
	u.run(0, append(job, "twice", "--repeat", "2")...)
	if err := errors.Join(startErr, other.Wait()); err != nil {
		t.Fatal(err, output.String())
	}
	u.write(".local/share/gpubench-tui/runs/broken.json", `{"schema": 1, "ru`)

	runs := u.run(0, "history", "--json", "-").says("broken.json: cut short").runs()
	if len(runs) != 3 {
		t.Fatalf("history has %d runs", len(runs))
	}
	listing := u.run(0, "history").says("broken.json", `\x1b[2Jother`, "finished")
	if strings.Contains(listing.stdout+output.String(), "\x1b[2J") {
		t.Error("a name steered the terminal")
	}
	comparison := []string{"compare"}
	for _, run := range runs {
		listing.says(run.ID)
		comparison = append(comparison, run.ID)
		if len(run.Series.Training) == 0 || len(run.FirstLosses) != 5 {
			t.Errorf("%s is not whole", run.ID)
		}
	}
	u.run(0, comparison...).says("2 lanes", "2 runs", "Steady speed-up")
	u.run(0, "history", "--json", "all.json")
	u.run(0, "compare", "all.json").says("2 lanes")
	u.run(2, "compare", "2").says("3 runs", "give more of the id")
	u.run(2, "compare", "broken").says("cut short")
	u.run(2, "history", "--json", "no/folder.json").says("cannot write")
}

func TestHistoryIsQuietWhenItsReaderHasLeft(t *testing.T) {
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer writer.Close()
	reader.Close()
	var complaints bytes.Buffer
	command := newUser(t).command("history", "--json", "-")
	command.Stdout, command.Stderr = writer, &complaints
	if err := command.Run(); err != nil || complaints.Len() > 0 {
		t.Error(err, complaints.String())
	}
}

func TestLastFiltersAndDeletion(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	u := newUser(t)
	u.run(2, "compare", "last").says("0 commands")
	job := []string{"run", u.write("tiny.toml", tinyPreset), "--steps", "2", "--no-eval", "--json", "-", "--name"}
	earlier, later := u.run(0, append(job, "earlier", "--batch", "4,8")...).runs(), u.run(0, append(job, "later")...).runs()
	names := func(args ...string) (names string) {
		for _, run := range u.run(0, args...).runs() {
			names += run.Name + " "
		}
		return names
	}
	for line, want := range map[string]string{
		"compare last --format json": "later ", "compare last last~1 --format json": "later earlier earlier ",
		"history --json - --name LATER": "later ", "history --json - --preset tiny --since 1h": "earlier earlier later ",
		"history --json - --preset mnist": "", "history --json - --since 2999-01-01": "",
	} {
		if got := names(strings.Fields(line)...); got != want {
			t.Errorf("%s gives %q, want %q", line, got, want)
		}
	}
	u.run(0, "history", "--name", "other").says("No run matches")
	u.run(2, "compare", "last~2").says("last~2", "2 commands")
	u.run(2, "history", "--since", "soon").says("7d")
	u.run(2, "history", later[0].ID).says("only after --delete")
	u.run(2, "history", "--delete", later[0].ID, "--name", "later").says("no filter")
	u.run(2, "history", "--delete", later[0].ID, "nothing").says("nothing was deleted")
	u.run(0, "history", "--delete", later[0].ID, earlier[0].ID).says("Deleted " + earlier[0].ID)
	if got := names("history", "--json", "-"); got != "earlier " {
		t.Errorf("history still has %q", got)
	}
}
