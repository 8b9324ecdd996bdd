package history

import (
	"errors"
	"fmt"
	"os"
	"testing"
	"time"

	"gpubench-tui/internal/result"
)

func idsOf(runs []result.Run) (ids string) {
	for _, run := range runs {
		ids += run.ID + " "
	}
	return ids
}

// threeCommands saves a lone run, a command whose hosts started out of order and went on for long, and a watch that began meanwhile.
func threeCommands(t *testing.T) {
	run := empty(t)
	for i, saved := range [][5]string{
		{"old", "g1", "A", "t4", "mnist"}, {"b1", "g2", "B", "V100", "resnet-50"}, {"aa", "g2", "AA", "t4", "resnet-50"},
		{"watch", "", "", "t4", "python"}, {"a1", "g2", "A", "t4", "resnet-50"},
	} {
		run.ID, run.Group, run.Lane, run.Name, run.Config.Preset = saved[0], saved[1], saved[2], saved[3], saved[4]
		run.Started = time.Unix(int64(1000+i), 0)
		check(t, Save(run))
	}
}

func TestFilters(t *testing.T) {
	threeCommands(t)
	runs := must(List()).Runs
	for filter, want := range map[Filter]string{
		{}: "old b1 aa watch a1 ", {Name: "v100"}: "b1 ", {Preset: "resnet"}: "",
		{Preset: "resnet-50", Name: "t4"}: "aa a1 ", {Since: time.Unix(1003, 0)}: "watch a1 ",
	} {
		if got := idsOf(filter.Apply(runs)); got != want {
			t.Errorf("%v keeps %q, want %q", filter, got, want)
		}
	}
}

func TestSince(t *testing.T) {
	now := time.Date(2026, 3, 1, 10, 30, 0, 0, time.FixedZone("", 9*3600))
	for typed, want := range map[string]string{
		"90m": "03-01 09:00", "7d": "02-22 10:30", "2W": "02-15 10:30", "today": "03-01 00:00", "Yesterday": "02-28 00:00",
		"2026-01-05": "01-05 00:00", "2026-01-05 14:00": "01-05 14:00", "2026-01-05T14:00:00Z": "01-05 23:00",
		"": "", "7": "", "-2h": "", "2026-02-30": "", "999999999999d": "",
	} {
		since, err := ParseSince(typed, now)
		if got := since.In(now.Location()).Format("01-02 15:04"); (err != nil) != (want == "") || err == nil && got != want {
			t.Errorf("%q is %s (%v), want %s", typed, got, err, want)
		}
	}
}

func TestLastCountsCommandsBack(t *testing.T) {
	threeCommands(t)
	for name, want := range map[string]string{"last": "watch ", "last~0": "watch ", "last~1": "a1 b1 aa ", "last~2": "old ", "last~3": ""} {
		back, ok := ParseLast(name)
		runs, err := Last(back)
		if got := idsOf(runs); !ok || got != want || (err != nil) != (want == "") {
			t.Errorf("%s is %q (%v), want %q", name, got, err, want)
		}
	}
}

func TestDeleteRemovesAllOrNothing(t *testing.T) {
	threeCommands(t)
	check(t, os.WriteFile(pathOf("damaged"), []byte("{"), 0o600))
	check(t, os.WriteFile(pathOf("../outside"), nil, 0o600))
	for name, want := range map[string]error{"none": ErrNoSuchRun, "": ErrNoSuchRun, "../outside": ErrNoSuchRun, "a": ErrSeveralRuns} {
		if deleted, err := Delete("old", name); !errors.Is(err, want) || deleted != nil {
			t.Errorf("%q deleted %v (%v)", name, deleted, err)
		}
	}
	deleted := must(Delete("ol", "old", "dam", "aa"))
	if left := must(List()); fmt.Sprint(deleted) != "[old damaged aa]" || idsOf(left.Runs) != "b1 watch a1 " || left.Damaged != nil {
		t.Errorf("deleted %v, and left %s %v", deleted, idsOf(left.Runs), left.Damaged)
	}
}
