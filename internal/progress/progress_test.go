package progress

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"runtime"
	"strings"
	"testing"

	"gpubench-tui/internal/number"
)

// after prints something when so many more seconds have passed.
func (s *script) after(seconds float64, format string, values ...any) {
	s.now += seconds
	s.inbox.add(0, s.now, fmt.Appendf(nil, format, values...))
	s.catchUp()
}

// bar draws one as tqdm does, with an update for each step.
func (s *script) bar(name string, total int, seconds float64, unit, postfix string) {
	for i := range total + 1 {
		s.after(min(float64(i), 1)*seconds, "\r%s %3d%%|##  | %d/%d [00:01<00:01, 3.00%s/s%s]", name, 100*i/total, i, total, unit, postfix)
	}
	s.after(0, "\n")
}

func metrics(t *testing.T, typed ...string) (options Options) {
	for _, text := range typed {
		var metric Metric
		if err := metric.UnmarshalText([]byte(text)); err != nil {
			t.Fatal(err)
		}
		options.Metrics = append(options.Metrics, metric)
	}
	return options
}

var none = math.NaN()

func expect(t *testing.T, what string, p Progress, steps int64, speed, loss float64) {
	t.Helper()
	same := func(got *float64, want, tolerance float64) bool {
		return got == nil && math.IsNaN(want) || math.Abs(number.Value(got)-want) <= tolerance*math.Abs(want)
	}
	if p.Steps != steps || !same(p.StepsPerSecond, speed, 0.01) || !same(p.LastLoss, loss, 0) {
		t.Errorf("%s: %d steps at %v with loss %v, want %d at %v with %v; %q", what, p.Steps, number.Value(p.StepsPerSecond), number.Value(p.LastLoss), steps, speed, loss, p.Notes)
	}
}

func expectNote(t *testing.T, p Progress, words string) {
	t.Helper()
	if !strings.Contains(strings.Join(p.Notes, " "), words) {
		t.Errorf("no note says %q: %q", words, p.Notes)
	}
}

func TestPlainLines(t *testing.T) {
	for format, loss := range map[string]float64{
		"iter %d: loss 2.31, time 45ms":                                      2.31,
		"Epoch [1/5], Step [%d/600], Loss: 0.5200":                           0.52,
		"Epoch: [0][%4d/5005]\tTime  0.123 ( 0.150)\tLoss 6.9e+00 (7.0e+00)": 6.9,
		"step %5d | train/loss -1.5 | lr 6.0e-04 | val_acc 0.5":              -1.5,
		"2026-12-01 11:00:00,123 INFO step=%d avg_loss=0.9 loss=0.25":        0.25,
		`{"step": %d, "loss": 1e-3, "loss_scale": 1024}`:                     1e-3,
		"[1,  %d] loss: 2.200":                                               2.2,
		"batch %d loss tensor(0.7500, grad_fn=<MeanBackward0>)":              0.75,
		"\x1b[32mstep\x1b[0m %d \x1b[1mloss\x1b[0m 3":                        3,
		"[1/5][%d/1583]\tLoss_D: 0.5\tLoss_G: 2.1":                           none,
		"step %d: D loss 0.5, G loss 2.1":                                    none,
		"step %d, val_acc_epoch=0.9, train_loss=0.5":                         0.5,
		"step %d loss nan":                                                   none,
	} {
		s := newScript(Options{})
		for step := 10; step <= 200; step += 10 {
			s.after(0.5, format+"\n", step)
		}
		expect(t, format, s.end(), 200, 20, loss)
	}
}

func TestWhatIsNotTrainingShowsNothing(t *testing.T) {
	for _, format := range []string{
		"Test: [%d/196]\tLoss 0.52", "val step %d loss 0.3", "step %d eval_loss 0.3", "Step %d/200: installing", "copied %d files",
		"Validation DataLoader 0:  5%%|# | %d/200 [00:01<00:01, 3.00it/s, loss=0.5]",
		"Sanity Checking:  5%%|# | %d/200 [00:01<00:01, 3.00it/s]",
		"Loading checkpoint shards:  5%%|# | %d/200 [00:01<00:01, 3.00s/it]",
		"Epoch 1 [val]:  5%%|# | %d/200 [00:01<00:01, 3.00it/s, loss=0.5]",
		"train-images.gz:  5%%|# | %d.0M/200M [00:01<00:01, 3.00MB/s]",
		"Generating train split: %d examples [00:01, 300.00 examples/s]",
		"model-00001.bin:  5%%|# | %d.0M/200M [00:01<00:0",
		"step %d loss 0.3 (val)", `{"step": %d, "loss": 0.3, "split": "test"}`, "iter %d: loss 0.3 on the validation set", "val_step %d loss 0.3",
		"Epochs:  5%%|# | %d/200 [00:01<00:01, 3.00it/s]",
		"%d/200 ━━━━━━━━ 1s 50ms/step - loss: 0.5200",
	} {
		s := newScript(Options{})
		for step := 10; step <= 190; step += 10 {
			s.after(0.5, format+"\n", step)
		}
		p := s.end()
		expect(t, format, p, 0, none, none)
		expectNote(t, p, "--metric")
	}
}

func TestLinesThatCountSamples(t *testing.T) {
	run := func(batch, stride int) Progress {
		s := newScript(Options{Batch: batch})
		for epoch := range 2 {
			for i := range 10 {
				s.after(0.5, "Train Epoch: %d [%d/%d (1%%)]\tLoss: 0.52\n", epoch+1, i*stride, 10*stride)
			}
			s.after(9, "\nTest set: Average loss: 0.0500, Accuracy: 9800/10000 (98%%)\n")
		}
		return s.end()
	}
	expect(t, "with the batch", run(64, 640), 200, 20, 0.52)
	expect(t, "in batches", run(64, 10), 200, 20, 0.52)
	expect(t, "in either", run(0, 100), 0, none, 0.52)
	if p := run(0, 640); p.StepsPerSecond != nil || p.Samples != 12800 || number.Value(p.SamplesPerSecond) != 1280 {
		t.Errorf("without the batch: %+v", p)
	}
}

func TestACountWithNoNameIsNotGuessed(t *testing.T) {
	for _, c := range []struct {
		format        string
		batch, stride int
		speed         float64
	}{
		{"Epoch: 1 [%d/60000 (1%%)] Loss: 0.5", 64, 640, 10},
		{"loss: 0.500000  [%5d/60000]", 64, 640, 10},
		{"Epoch 1 [%d/60000] loss 0.5", 64, 640, none},
		{"Epoch 1 [%d/60000] loss 0.5", 64, 100, 100},
		{"[%d/60000] loss 0.5", 4, 100, none},
		{"[%d/60000] loss 0.5", 0, 400, none},
		{"[%d/60000] loss 0.5", 0, 100, 100},
		{"Epoch: [0][%4d/5005] Loss 0.5", 4, 100, 100},
		{"Epoch(train) [1][%4d/7330] loss: 0.5", 2, 50, 50},
	} {
		s := newScript(Options{Batch: c.batch})
		for i := 1; i <= 20; i++ {
			s.after(1, c.format+"\n", i*c.stride)
		}
		var steps int64
		if !math.IsNaN(c.speed) {
			steps = int64(20 * c.speed)
		}
		expect(t, fmt.Sprint(c), s.end(), steps, c.speed, 0.5)
	}
}

func TestAccumulatedStepsCountOnce(t *testing.T) {
	s := newScript(Options{})
	for batch := 1; batch <= 120; batch++ {
		s.after(0.25, "epoch %d step %d loss 0.5\n", batch/30, batch/4)
	}
	expect(t, "a step that spans two epochs", s.end(), 30, 1, 0.5)
}

func TestTheTrainersSummaryIsNotItsLastLoss(t *testing.T) {
	s := newScript(Options{})
	for step := range 21 {
		s.after(1, "\r  5%%|# | %d/20 [00:01<00:01, 1.00it/s]\n{'loss': 0.25, 'learning_rate': 0.1, 'epoch': %d.0}\n", step, step)
	}
	s.after(0, "***** train metrics *****\n  epoch      =  20.0\n  train_loss = 0.9\n")
	expect(t, "after log_metrics", s.end(), 20, 1, 0.25)
}

func TestBarsThatOnlyLookLikeSteps(t *testing.T) {
	s := newScript(Options{})
	for epoch := range 3 {
		s.bar(fmt.Sprintf("Epoch %d:", epoch), 40, 0.1, "it", ", loss=0.5")
		s.bar(fmt.Sprintf("Epoch %d:", epoch), 20, 0.03, "it", ", loss=0.9")
	}
	expect(t, "an evaluation under the name of training", s.end(), 120, 10, 0.5)

	s = newScript(Options{Batch: 64})
	for epoch := range 20 {
		s.after(0, "\r  5%%|# | %d/20 [00:01<00:01, 1.00it/s]", epoch)
		s.after(1, "\nepoch %d loss 0.5\n", epoch)
	}
	expect(t, "epochs that only other lines name", s.end(), 0, none, 0.5)
}

func TestWhichBarTrains(t *testing.T) {
	s := newScript(Options{})
	s.after(0, "\r  0%%| | 0/3 [00:00<?, ?it/s]\n")
	for epoch := range 3 {
		s.bar("", 40, 0.1, "it", "")
		s.bar("", 10, 0.05, "it", "")
		s.after(0, "\r 33%%|# | %d/3 [00:04<00:08, 4.50s/it, loss=0.%d]\n", epoch+1, epoch+1)
	}
	expect(t, "bars with no names", s.end(), 120, 10, 0.3)

	s = newScript(Options{})
	s.bar("", 40, 0.1, "it", "")
	s.bar("", 30, 0.1, "it", "")
	expect(t, "two that are alike", s.end(), 0, none, none)

	s = newScript(Options{})
	s.bar("", 40, 0.1, "it", "")
	s.now += 60
	expect(t, "one that came before the work", s.end(), 0, none, none)

	s = newScript(Options{Batch: 8})
	for epoch := range 20 {
		s.after(1, "\rEpoch %d:  5%%|# | %d/20 [00:01<00:01, 1.00it/s, loss=0.5]", epoch, epoch)
	}
	expect(t, "a bar of epochs", s.end(), 0, none, 0.5)

	s = newScript(Options{})
	for step := range 41 {
		s.after(0.1, "\rtrain:  5%%|# | %.2fk/40.0k [00:01<00:01, 10.0kit/s, loss=0.25, avg_loss=0.3", float64(step))
		s.after(0, "\rtrain:  5%%|# | %.2fk/40.0k [00:01<00:01, 10.0kit/s, lr=0.001, loss=0.2", float64(step))
	}
	expect(t, "scaled, and cut by a narrow terminal", s.end(), 40000, 10000, 0.25)

	s = newScript(Options{})
	s.bar("Training the embedding", 20, 0.1, "batch", ", loss=0.25")
	expect(t, "with a long name", s.end(), 20, 10, 0.25)
	s.after(0.1, "\rTraining the embedding  5%%|#| 21/20 [00:01<00:01, 10.0batch/s, loss=0.1")
	expect(t, "whose loss no longer fits", s.end(), 21, 10, none)
}

func TestProcessesOfOneJobCountOnce(t *testing.T) {
	s := newScript(Options{})
	for step := range 120 {
		const line = "\rtrain:  5%%|# | %d/40 [00:01<00:01, 10.0it/s, loss=0.5]"
		s.after(0.1, line+line, step%40, max(step-1, 0)%40)
	}
	expect(t, "two ranks", s.end(), 120, 10, 0.5)
}

func TestSteadySpeed(t *testing.T) {
	run := func(first int, seconds func(step int) float64, between func(s *script, step int)) Progress {
		s := newScript(Options{})
		for step := 1; step <= 4000; step++ {
			between(s, step)
			s.after(seconds(step), "step %d loss 0.5\n", first+step)
		}
		return s.end()
	}
	even, nothing := func(int) float64 { return 0.05 }, func(*script, int) {}
	expect(t, "a slow start", run(0, func(step int) float64 { return 0.05 + 0.5*float64(max(0, 1-step/300)) }, nothing), 4000, 20, 0.5)
	expect(t, "a resumed job", run(90000, even, nothing), 3999, 20, 0.5)
	expect(t, "a loader's stalls count", run(0, func(step int) float64 { return 0.001 + 0.396*float64(step%4/3) }, nothing), 4000, 10, 0.5)
	expect(t, "evaluations do not", run(0, even, func(s *script, step int) {
		switch step % 500 {
		case 0:
			s.after(20, "val loss 0.9\n")
		case 250:
			s.after(0, "Saving checkpoint\n")
			s.now += 20
		case 100:
			s.Suspended()
			s.now += 20
		}
	}), 4000, 20, 0.5)
}

func TestBufferedOutput(t *testing.T) {
	run := func(steps, buffer int, format string) Progress {
		s, held := newScript(Options{}), []byte{}
		for step := 1; step <= steps; step++ {
			if s.now, held = s.now+0.05, fmt.Appendf(held, format, step); len(held) >= buffer {
				s.after(0, "%s", held[:buffer])
				held = held[buffer:]
			}
		}
		s.after(30, "%s", held)
		return s.end()
	}
	expect(t, "several bursts", run(3000, 8192, "step %d loss 0.5\n"), 3000, 20, 0.5)
	one := run(100, 8192, "step %d loss 0.5\n")
	expect(t, "one burst", one, 100, none, 0.5)
	expectNote(t, one, "bursts")
	stated := run(100, 8192, "iter %d: loss 0.5, time 50.0ms\n")
	expect(t, "one with the script's clock", stated, 100, 20, 0.5)
	expectNote(t, stated, "own clock")
	expect(t, "one with a clock of something else", run(100, 8192, "iter %d: loss 0.5, time 500ms\n"), 100, none, 0.5)
}

func TestAFloodIsTheOnlyReasonGivenForNoSpeed(t *testing.T) {
	s := newScript(Options{})
	s.after(1, "%s\nstep 1 loss 0.5\nstep 2 loss 0.5\n", make([]byte, backlogBytes))
	p := s.end()
	if expectNote(t, p, "print less"); len(p.Notes) != 1 {
		t.Errorf("%q", p.Notes)
	}
}

func TestMetrics(t *testing.T) {
	options := metrics(t, `Step=round #([\d,]+)`, `loss=cost ([\d.]+)`, `reward=r=(\S+)`, `absent=x(\d)`)
	options.Batch = 4
	encoded, _ := json.Marshal(options)
	var sent Options
	if err := json.Unmarshal(encoded, &sent); err != nil {
		t.Fatal(err)
	}
	s := newScript(sent)
	for step := 1; step <= 20; step++ {
		s.after(1, "round #%d,000 r=-%d.5 cost 0.25.\nstep %d loss 7\n", step, step, step)
	}
	p := s.end()
	expect(t, "--metric", p, 20000, 1000, 0.25)
	expectNote(t, p, "--metric absent found no number")
	if p.Form != formMetric || *p.SamplesPerSecond != 4000 || len(p.Metrics) != 2 || *p.Metrics["reward"] != -20.5 || p.Metrics["absent"] != nil {
		t.Errorf("%+v", p)
	}
	if last := p.Series[len(p.Series)-1]; len(p.Series) != 20 || last.Samples != 80000 || *last.Loss != 0.25 || *last.StepsPerSecond != 1000 {
		t.Errorf("%d points, the last %+v", len(p.Series), last)
	}
	var received Progress
	if encoded, _ = json.Marshal(p); json.Unmarshal(encoded, &received) != nil || !reflect.DeepEqual(received, p) {
		t.Errorf("through JSON it becomes %+v", received)
	}
}

func TestBadMetricsAreRefused(t *testing.T) {
	for typed, words := range map[string]string{
		`loss (\d+)`: "NAME=REGEX", `=(\d+)`: "NAME=REGEX", `loss=\d+`: "0 groups", `loss=(a)(b)`: "2 groups",
		`loss=(\d+`: "not valid", `loss=(?<=a)(\d)`: "look-arounds", "a=(b)" + strings.Repeat("c", longestPattern): "longer than",
	} {
		if err := new(Metric).UnmarshalText([]byte(typed)); err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("%.20s: %v", typed, err)
		}
	}
	if err := metrics(t, `loss=a(\d)`, `LOSS=b(\d)`).Check(); err == nil {
		t.Error("a name was taken twice")
	}
}

func TestAnyOutputCostsBoundedMemory(t *testing.T) {
	heap := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc)
	}
	noise := make([]byte, 1<<16)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	s, before := newScript(Options{}), heap()
	for range 16 {
		s.after(1, "%s", noise)
	}
	for line := bytes.Repeat([]byte("loss 1 "), 1<<14); s.now < 200; {
		s.after(1, "%s", line)
	}
	for i := range 500 {
		s.after(1, "\r  0%%| | 0/%d [00:00<?, ?it/s]", i)
	}
	for i := range 20000 {
		s.after(1, "\nstep %d loss 0.5\n", i)
	}
	for range 400 { // none of which is read in between
		s.inbox.add(0, s.now, noise)
	}
	s.after(1, "\nstep 20000 loss 0.25\n")
	p := s.end()
	expect(t, "after a flood", p, 20000, 1, 0.25)
	expectNote(t, p, "faster than it is read")
	if grown := heap() - before; grown > 6*backlogBytes || len(p.Series) > mostStretches+1 {
		t.Errorf("%v bytes, and %d points", grown, len(p.Series))
	}
	runtime.KeepAlive(s)
}

func FuzzReader(f *testing.F) {
	for _, name := range []string{"keras.terminal", "lightning-rich.terminal", "trainer.pipe", "plain.pipe"} {
		reads := load(f, name).reads
		f.Add(reads[len(reads)/2].text, reads[len(reads)-2].text)
	}
	f.Add("step 1 loss 1e999\nstep 1e12 loss -1e308\n", "step 1e12 loss -1e308\n1/0 [00:00, 0it/s]")
	f.Fuzz(func(t *testing.T, first, second string) {
		s := newScript(Options{Batch: math.MaxInt})
		for _, text := range []string{first, second, first, second} {
			s.after(1, "%s", text)
		}
		p := s.end()
		if _, err := json.Marshal(p); err != nil || p.Steps < 0 || p.Samples < 0 || number.Value(p.StepsPerSecond) <= 0 {
			t.Errorf("%+v: %v", p, err)
		}
	})
}

func BenchmarkReadLine(b *testing.B) {
	for name, line := range map[string]string{
		"noise": "INFO the quick brown fox jumps over 13 lazy dogs\n",
		"plain": "iter 10: loss 2.3100, time 45.00ms, mfu 12.00%\n",
		"tqdm":  "\rEpoch 1:  40%|████      | 12/30 [00:01<00:01, 14.1it/s, loss=0.52]",
	} {
		b.Run(name, func(b *testing.B) {
			s := newScript(Options{})
			b.SetBytes(int64(len(line)))
			for output := []byte(line); b.Loop(); {
				s.splitters[0].add(output, 0, s.readLine)
			}
		})
	}
}
