package progress

import (
	"encoding/json"
	"errors"
	"io"
	"math"
	"os"
	"strconv"
	"testing"

	"gpubench-tui/internal/number"
)

// A recording is what a real program printed, and what it knew itself. testdata/record.py makes them.
type recording struct {
	Steps          int64   `json:"steps"`
	StepsPerSecond float64 `json:"steps_per_second"`
	LastLoss       float64 `json:"last_loss"`
	reads          []recordedRead
}

type recordedRead struct {
	seconds float64
	stream  int
	text    string
}

func load(t testing.TB, name string) (r recording) {
	file, err := os.Open("testdata/" + name + ".jsonl")
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	lines := json.NewDecoder(file)
	for err = lines.Decode(&r); err == nil; {
		var read recordedRead
		if err = lines.Decode(&[]any{&read.seconds, &read.stream, &read.text}); err == nil {
			r.reads = append(r.reads, read)
		}
	}
	if !errors.Is(err, io.EOF) {
		t.Fatal(err)
	}
	return r
}

// script feeds a Reader on a clock of the test's own.
type script struct {
	*Reader
	now float64
}

func newScript(options Options) *script {
	s := &script{Reader: NewReader(options)}
	s.Stream()
	s.Stream()
	return s
}

func (s *script) end() Progress {
	s.End(true)
	return s.progress(s.now, true)
}

func (r recording) play(s *script, size int) Progress {
	for _, read := range r.reads {
		s.now = read.seconds
		for text := read.text; text != ""; text = text[min(size, len(text)):] {
			s.inbox.add(read.stream, s.now, []byte(text[:min(size, len(text))]))
		}
		s.catchUp()
	}
	return s.end()
}

func TestRealProgramsAreRead(t *testing.T) {
	for name, want := range map[string]struct {
		form string
		// The program prints its loss in this format, and with so many digits.
		format byte
		digits int
	}{
		"tqdm-nested": {formTqdm, 'g', 3}, "tqdm-slow": {formTqdm, 'f', 4}, "plain": {formPlain, 'f', 4}, "trainer": {formTrainer, 'g', 4},
		"lightning-tqdm": {formLightning, 'f', 3}, "lightning-rich": {formLightning, 'f', 3}, "keras": {formKeras, 'f', 4},
	} {
		ways := []string{".terminal", ".pipe"}
		if want.form == formLightning {
			ways = append(ways, ".pane")
		}
		for _, way := range ways {
			t.Run(name+way, func(t *testing.T) {
				truth := load(t, name+way)
				printed, _ := strconv.ParseFloat(strconv.FormatFloat(truth.LastLoss, want.format, want.digits, 64), 64)
				if name+way == "lightning-rich.pipe" { // which shows only the end of its last epoch
					truth.Steps = 0
				}
				for _, size := range []int{math.MaxInt, 1} {
					got := truth.play(newScript(Options{}), size)
					speed := number.Value(got.StepsPerSecond)
					if got.Form != want.form || got.Steps != truth.Steps || number.Value(got.LastLoss) != printed || !(math.Abs(speed/truth.StepsPerSecond-1) < 0.05) {
						t.Errorf("%s, %d steps at %v, loss %v, %q; want %d at %v, loss %v",
							got.Form, got.Steps, speed, number.Value(got.LastLoss), got.Notes, truth.Steps, truth.StepsPerSecond, printed)
					}
					if size == 1 {
						t.Logf("%.3f steps/s, %+.1f%% off the script's own clock", speed, 100*(speed/truth.StepsPerSecond-1))
					}
				}
			})
		}
	}
}
