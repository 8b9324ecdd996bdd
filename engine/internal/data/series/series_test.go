package series

import (
	"fmt"
	"math"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestTableAndWindows(t *testing.T) {
	g := grid{{"a", "constant", "state"}}
	for i, a := range []int{2, 4, 4, 4, 5, 5, 7, 9, 105, 1} { // the first eight have mean 5 and deviation 2
		g = append(g, []string{fmt.Sprint(a), "0.1", fmt.Sprint(i % 2)})
	}
	s := mustRead(t, g.csv(), "state")
	var want []float32
	for _, score := range []float32{-1.5, -0.5, -0.5, -0.5, 0, 0, 1, 2, 50, -2} {
		want = append(want, score, 0, 0, 0, 0, 0)
	}
	if !slices.Equal(s.Values, want) {
		t.Errorf("got %v", s.Values)
	}
	if got := fmt.Sprint(s.Train, s.Test); got != "{[0 1 2 3 4] [1 0 1 0 1]} {[5 6] [0 1]}" {
		t.Errorf("got windows %s", got)
	}
	if view := s.Sample(6); len(view) != 4*6 || &view[0] != &s.Values[6*6] {
		t.Error("a sample is not a view of the table")
	}
}

func TestTrendRule(t *testing.T) {
	for _, c := range []struct {
		high, low, end float64 // the middle row's high and low, and the last row's value, after a start at 0
		want           int32
	}{
		{0, -49, 101, up}, {0, -50, 101, flat}, {0, 0, 100, flat}, {500, 0, 101, up},
		{49, 0, -101, down}, {50, 0, -101, flat}, {0, 0, -100, flat}, {0, -500, -101, down},
	} {
		rows := table{inputs: []input{
			{values: []float64{999, 0, c.high, c.end, 999}},
			{values: []float64{-999, 0, c.low, c.end, -999}},
			{values: []float64{999, 0, 0, c.end, 0}},
		}}
		if got := rows.trend(1, short); got != c.want {
			t.Errorf("%+v: got %d", c, got)
		}
	}
	_, err := Read(t.Context(), write(t, room().csv()), Options{Config: sensor})
	wantError(t, err, "--label-column. The columns are heat, light, gas, state")
}

func TestTheStatedRowCountIsTheLeast(t *testing.T) {
	for label, least := range map[string]int{"state": 5, "": 11} {
		mustRead(t, room()[:1+least].csv(), label)
		_, err := read(t, room()[:least].csv(), label)
		wantError(t, err, fmt.Sprintf("needs %d ", least))
	}
}

func TestSeparateTestFile(t *testing.T) {
	g := room()
	with := func(test grid) (*Series, error) {
		return Read(t.Context(), write(t, g.csv()), Options{Config: short, LabelColumn: "state", TestPath: write(t, test.csv())})
	}
	reversed := g.set(1, 1, "HEAT").mapRows(func(_ int, row []string) []string { slices.Reverse(row); return row })
	for _, test := range []grid{reversed[:21], g[1:21]} {
		s, err := with(test)
		if err != nil {
			t.Fatal(err)
		}
		if len(s.Train.Starts) != 37 || s.Test.Starts[0] != 40 || len(s.Files) != 2 ||
			!slices.Equal(s.Values[40*6:], s.Values[:20*6]) || !slices.Equal(s.Test.Labels, s.Train.Labels[:17]) {
			t.Errorf("got %v and %v", s.Train, s.Test)
		}
	}
	for want, test := range map[string]grid{
		"columns are cold, light, gas": g.set(1, 1, "cold"),
		"columns are more, heat":       g.prepend("more", "%d.5"),
		"classes are 0, 1, 2":          g.set(5, 4, "2"),
	} {
		_, err := with(test)
		wantError(t, err, want)
	}
}

func TestGenerated(t *testing.T) {
	var previous *Series
	for _, seed := range []uint64{0, 1, math.MaxUint64} {
		s, err := Generate(seed, sensor)
		if err != nil {
			t.Fatal(err)
		}
		lastTraining := int(s.Train.Starts[len(s.Train.Starts)-1])
		if len(s.Values) != 50_000*16 || lastTraining+160+14 != 40_000 || s.Test.Starts[0]+159 != 40_000 || len(s.Test.Starts) != 10_000-14 {
			t.Fatalf("got %d values, and windows up to %d and from %d", len(s.Values), lastTraining, s.Test.Starts[0])
		}
		for _, split := range []Windows{s.Train, s.Test} {
			var counts [3]int
			for _, label := range split.Labels {
				counts[label]++
			}
			if slices.Min(counts[:]) < len(split.Labels)/5 {
				t.Errorf("seed %d has classes of %v", seed, counts)
			}
		}
		if accuracy := accuracyOfLastGauge(s); accuracy < 0.7 {
			t.Errorf("seed %d: a threshold on one gauge is right for only %.2f", seed, accuracy)
		}
		if previous != nil && sameContent(s, previous) {
			t.Errorf("seed %d changes nothing", seed)
		}
		previous = s
	}
	if again, _ := Generate(math.MaxUint64, sensor); !sameContent(again, previous) {
		t.Error("one seed gave two series")
	}
}

func accuracyOfLastGauge(s *Series) float64 {
	right := 0
	for i, start := range s.Test.Starts {
		sample := s.Sample(start)
		var sum float32
		for back := range 5 {
			sum += sample[len(sample)-1-back*s.Width]
		}
		guess := int32(flat)
		if sum > 2.2 {
			guess = up
		} else if sum < -2.2 {
			guess = down
		}
		if guess == s.Test.Labels[i] {
			right++
		}
	}
	return float64(right) / float64(len(s.Test.Starts))
}

// BenchmarkTenfoldRows reports what a million rows cost, as a multiple of what 100,000 do.
func BenchmarkTenfoldRows(b *testing.B) {
	g := room().prepend("a", "%d.25").prepend("b", "0.%d").prepend("c", "-%d").prepend("d", "%d1.5").prepend("date", stamp)
	var paths [2]string
	for i, rows := range []int{100_000, 1_000_000} {
		paths[i] = write(b, g[:1].csv()+strings.Repeat(g[1:].csv(), rows/40))
	}
	var seconds, allocated [2]float64
	for b.Loop() {
		for i, path := range paths {
			var before, after runtime.MemStats
			runtime.GC()
			runtime.ReadMemStats(&before)
			start := time.Now()
			if _, err := Read(b.Context(), path, Options{Config: sensor}); err != nil {
				b.Fatal(err)
			}
			seconds[i] += time.Since(start).Seconds()
			runtime.ReadMemStats(&after)
			allocated[i] += float64(after.TotalAlloc - before.TotalAlloc)
		}
	}
	b.ReportMetric(seconds[1]/seconds[0], "time-ratio")
	b.ReportMetric(allocated[1]/allocated[0], "bytes-ratio")
}
