package history

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/adrg/xdg"

	"gpubench-tui/engine"
	"gpubench-tui/internal/result"
)

// The fixture was written by version 0.1.0, on the emulated GPU. It must never be changed.
const (
	fixture   = "testdata/layout-1"
	fixtureID = "20261225-131204-c097"
)

func use(t testing.TB, dataHome string) {
	t.Setenv("XDG_DATA_HOME", must(filepath.Abs(dataHome)))
	xdg.Reload()
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// empty switches to a new history, and returns a run to fill it with.
func empty(t testing.TB) result.Run {
	use(t, fixture)
	run := must(Load(fixtureID))
	use(t, t.TempDir())
	return run
}

func withID(run result.Run, id string) result.Run {
	run.ID = id
	return run
}

func ids(listing Listing) (ids []string) {
	for _, run := range listing.Runs {
		ids = append(ids, run.ID)
	}
	return ids
}

func TestFirstLayoutOpensWhole(t *testing.T) {
	use(t, fixture)
	run := must(Load(fixtureID[:8]))
	if run.Steps != 8 || *run.TestAccuracy != 0.5107 || len(run.FirstLosses) != 8 || len(run.Epochs) != 1 ||
		len(run.Series.Training) == 0 || len(run.Series.Readings) == 0 || run.GPUs[0].Name != "Emulated GPU" {
		t.Errorf("%+v", run)
	}
	if all := must(All()); !reflect.DeepEqual(all, Listing{Runs: []result.Run{run}}) {
		t.Errorf("All gives %+v", all)
	}
	run.FirstLosses, run.Epochs, run.Series = nil, nil, result.Series{}
	if listing := must(List()); !reflect.DeepEqual(listing, Listing{Runs: []result.Run{run}}) {
		t.Errorf("List gives %+v", listing)
	}
}

func TestARunReplacesItsCheckpoint(t *testing.T) {
	run := empty(t)
	if listing := must(List()); len(listing.Runs)+len(listing.Damaged) > 0 {
		t.Errorf("a new history has %+v", listing)
	}
	run.Name = "two\nlines"
	checkpoint := run
	checkpoint.Status = engine.Stopped
	check(t, errors.Join(Save(checkpoint), Save(run)))
	if got := must(Load(run.ID)); !reflect.DeepEqual(got, run) {
		t.Errorf("got %+v\nwant %+v", got, run)
	}
	if files := must(os.ReadDir(folder())); len(files) != 1 {
		t.Errorf("the folder holds %v", files)
	}
}

func TestReadersNeverSeeHalfASave(t *testing.T) {
	run := empty(t)
	var writers sync.WaitGroup
	for i := range 4 {
		writers.Go(func() {
			for range 10 {
				err := Save(withID(run, fmt.Sprint("run-", i%2)))
				if listing := must(List()); err != nil || len(listing.Damaged) > 0 {
					t.Error(err, listing.Damaged)
				}
			}
		})
	}
	writers.Wait()
	if got := ids(must(List())); !slices.Equal(got, []string{"run-0", "run-1"}) {
		t.Error(got)
	}
}

func TestDamageIsNamedAndHidesNothing(t *testing.T) {
	run := empty(t)
	whole := must(encode(run))
	middle := bytes.Clone(whole)
	clear(middle[len(middle)-500:][:100])
	damaged := map[string][]byte{
		"empty": nil, "cut-early": whole[:100], "cut-late": whole[:len(whole)-10], "cut-at-line": whole[:bytes.IndexByte(whole, '\n')+1],
		"zeroed-curves": middle, "newer": bytes.Replace(whole, []byte(`"schema":1`), []byte(`"schema":2`), 1),
		"broken-head": bytes.Replace(whole, []byte(`"steps":`), []byte(`"steps"`), 1), "no-runs": []byte(`{"schema": 1, "runs": []}`),
	}
	check(t, Save(withID(run, "good")))
	for name, content := range damaged {
		check(t, os.WriteFile(pathOf(name), content, 0o644))
	}
	damaged["folder"] = nil
	var byHand bytes.Buffer
	check(t, errors.Join(os.Mkdir(pathOf("folder"), 0o755), os.WriteFile(pathOf(".half-saved"), whole[:9], 0o644),
		result.Encode(&byHand, []result.Run{run}), os.WriteFile(pathOf("copied-in"), byHand.Bytes(), 0o644)))

	for _, listing := range []Listing{must(List()), must(All())} {
		if got := ids(listing); !slices.Equal(got, []string{"copied-in", "good"}) || len(listing.Damaged) != len(damaged) {
			t.Errorf("runs %q, damaged %q", got, listing.Damaged)
		}
		for name := range damaged {
			if !strings.Contains(errors.Join(listing.Damaged...).Error(), pathOf(name)+": ") {
				t.Errorf("%s is not named", name)
			}
		}
	}
}

func TestLoadTakesAUniqueBeginning(t *testing.T) {
	run := empty(t)
	for _, id := range []string{"ab", "abc", "abd", "x1"} {
		check(t, Save(withID(run, id)))
	}
	for prefix, want := range map[string]string{"ab": "ab", "abd": "abd", "x": "x1"} {
		if got := must(Load(prefix)).ID; got != want {
			t.Errorf("%s loads %s", prefix, got)
		}
	}
	if _, err := Load("a"); err == nil || !strings.Contains(err.Error(), "3 runs") {
		t.Error(err)
	}
	for _, prefix := range []string{"", "z", "../runs/ab"} {
		if _, err := Load(prefix); !errors.Is(err, ErrNoSuchRun) {
			t.Errorf("%q gives %v", prefix, err)
		}
	}
}

func TestSaveSaysWhyItCannot(t *testing.T) {
	run := empty(t)
	if err := Save(withID(run, "../outside")); err == nil {
		t.Error("an id led out of the folder")
	}
	check(t, os.WriteFile(filepath.Dir(folder()), nil, 0o644))
	if err := Save(run); err == nil || !strings.Contains(err.Error(), "XDG_DATA_HOME") {
		t.Error(err)
	}
}

// BenchmarkList5000 lists runs whose curves are as long as a few minutes' training makes them.
func BenchmarkList5000(b *testing.B) {
	run := empty(b)
	run.Series.Training = slices.Repeat(run.Series.Training[:1], 300)
	run.Series.Readings = slices.Repeat(run.Series.Readings[:1], 180)
	run.Epochs = slices.Repeat(run.Epochs, 30)
	check(b, Save(run))
	size := must(os.Stat(pathOf(run.ID))).Size()
	for range 4999 {
		run.Started = run.Started.Add(time.Minute)
		run.ID = result.NewID(run.Started)
		check(b, os.WriteFile(pathOf(run.ID), must(encode(run)), 0o644))
	}
	for name, list := range map[string]func() (Listing, error){"List": List, "All": All} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if listing := must(list()); len(listing.Runs) != 5000 {
					b.Fatal(len(listing.Runs), listing.Damaged)
				}
			}
			b.ReportMetric(float64(size)/1000, "kB/run")
		})
	}
}
