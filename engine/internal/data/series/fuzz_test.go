package series

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"unicode"

	"gpubench-tui/internal/test/heap"
)

// FuzzRead checks that any text gives an error or windows that lie inside a finite table, in memory
// that grows in step with the text, and that nothing which would steer a terminal comes back.
func FuzzRead(f *testing.F) {
	g := room()[:14]
	fromR := g.prepend("date", stamp).prepend("", `"%d"`)
	for _, text := range []string{
		g.csv(), g[1:].csv(), "0,1,2,3\n" + g[1:].csv(), "\ufeffRoom 4\r\rRate,100\r\n# " + g.csv(), "sep=|\n" + g.join("|"),
		g.thousands("%s.%s").decimalCommas().join(";"), g.thousands("%s,%s.00").join("\t"), g.thousands("%s\u00a0%s").csv(),
		fromR.csv(), fromR.csv()[1:], g.prepend("note", "\"a, \"\"b\"\"\nc%d\"").csv(), g.prepend("Unnamed: 0", "%d").csv(),
		g.set(3, 2, "NA").csv(), g.prepend("when", stamp).csv() + "Total,1,2,3,1\n", g.set(2, 4, "Open").set(3, 4, "open.").csv(),
		"\xff\xfe" + strings.Join(strings.Split(g.csv(), ""), "\x00") + "\x00",
	} {
		f.Add([]byte(text), "state")
		f.Add([]byte(text), "")
	}
	f.Add([]byte(g[1:].csv()), "4")

	f.Fuzz(func(t *testing.T, file []byte, label string) {
		// A separator of one byte can cost a whole column, and patterns take buffers from pools.
		const buffersBytes, bytesPerByte = sampleBytes + 2<<20, 2000
		var s *Series
		var err error
		read := &table{source: "the file", label: labelChoice{name: label}}
		heap.Within(t, buffersBytes+bytesPerByte*(len(file)+len(label)), func() {
			if err = read.parse(bytes.NewReader(file)); err == nil {
				s, err = assemble(read, nil, short)
			}
		})
		shown := fmt.Sprint(err)
		if err == nil {
			shown = fmt.Sprint(s.Classes, s.Columns, s.LeftOut, s.Labelling, s.Notes)
			checkWindows(t, s, read.rows)
		}
		if strings.ContainsFunc(shown, func(r rune) bool { return unicode.In(r, unicode.Cc, unicode.Bidi_Control) }) {
			t.Fatalf("a control character in %q", shown)
		}
	})
}

func checkWindows(t *testing.T, s *Series, rows int) {
	if len(s.Values) != rows*s.Width || len(s.Columns) == 0 || len(s.Columns) > s.Width || len(s.Classes) < 2 {
		t.Fatalf("%d values for %d rows of %d, with the columns %q and the classes %q", len(s.Values), rows, s.Width, s.Columns, s.Classes)
	}
	if slices.ContainsFunc(s.Values, func(v float32) bool { return math.IsNaN(float64(v)) || math.IsInf(float64(v), 0) }) {
		t.Fatalf("the values are %v", s.Values)
	}
	for _, w := range []Windows{s.Train, s.Test} {
		if len(w.Starts) == 0 || len(w.Starts) != len(w.Labels) || slices.Min(w.Starts) < 0 || int(slices.Max(w.Starts))+s.Window > rows ||
			slices.Min(w.Labels) < 0 || int(slices.Max(w.Labels)) >= len(s.Classes) {
			t.Fatalf("%d rows and %d classes have the windows %v", rows, len(s.Classes), w)
		}
	}
	if slices.Max(s.Train.Starts) >= slices.Min(s.Test.Starts) {
		t.Fatalf("the training windows %v reach into the test windows %v", s.Train.Starts, s.Test.Starts)
	}
}
