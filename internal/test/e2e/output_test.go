package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestRunAndWatchWriteAReport(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	job := []string{"run", u.write("tiny.toml", tinyPreset), "--steps", "4", "--no-eval", "--price", "2", "--output"}
	o := u.run(0, append(job, "run.HTML", "--currency", "€", "--json", "-")...).says("at €2.00 per hour")
	if page := u.read("run.HTML"); !strings.HasPrefix(page, "<!DOCTYPE html>") || !strings.Contains(page, "€2.00") || o.runs()[0].Cost.Currency != "€" {
		t.Errorf("the cost is %+v, and the page:\n%s", o.runs()[0].Cost, page)
	}
	u.run(3, "watch", "--ascii", "--price", "2", "--output", "watch.md", "--", "sh", "-c", "exit 3").says("at $2.00 per hour", " | failed")
	if post := u.read("watch.md"); !strings.HasPrefix(post, "### ") {
		t.Error(post)
	}

	u.run(2, append(job, "run.pdf")...).says("run.pdf names a format")
	u.run(2, append(job, "tiny.toml")...).says("would overwrite")
	u.run(2, append(job, "./both.json", "--json", "both.json")...).says("would overwrite")
	u.run(2, append(job, "no/folder.md")...).says("cannot write")
	u.run(2, "watch", "--output", "watch.xlsx", "--", "touch", "started").says("watch.xlsx names a format")
	u.run(2, "watch", "--once", "--output", "once.md").says("--once")
	if _, err := os.Stat(filepath.Join(u.home, "started")); err == nil || len(u.run(0, "history", "--json", "-").runs()) != 2 {
		t.Error("a command ran although it was refused")
	}
}
