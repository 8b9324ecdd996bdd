// Package progress reads steps, speed and loss from what a training script prints.
//
// Output waits in a backlog, is split into lines, and each line is parsed into an update. Updates go to a counter
// for each loop of the script, of which one is chosen as the training. All that comes of it is a Progress.
package progress

import (
	"io"
	"math"
	"strings"
	"time"

	"gpubench-tui/internal/number"
)

// Reader reads one script's output. Its streams may be written to at any time; its methods are for one goroutine.
type Reader struct {
	options Options
	began   time.Time
	inbox   inbox
	read    backlog

	splitters []splitter
	parser    parser
	counters  counters
	// loss is the latest of any line, and lossForm that line's form.
	loss     loss
	lossForm string
	metrics  map[string]float64

	suspended, skipped bool
}

// NewReader is for a script that is about to start.
func NewReader(options Options) *Reader {
	return &Reader{options: options, began: time.Now(), counters: counters{byName: map[string]*counter{}}, metrics: map[string]float64{}}
}

// Stream returns a writer for one more of the script's streams. It only copies, and never waits or fails.
func (r *Reader) Stream() io.Writer {
	r.splitters = append(r.splitters, splitter{})
	return tap{&r.inbox, len(r.splitters) - 1, r.began}
}

// Suspended says that the script, or this process, has been stopped since the last Progress, which spoils the times since.
func (r *Reader) Suspended() { r.suspended = true }

// Progress reads the output that has come, and returns what is known so far.
func (r *Reader) Progress() Progress {
	r.catchUp()
	return r.progress(time.Since(r.began).Seconds(), false)
}

// End is Progress for a script that has ended, and finished its job or not.
func (r *Reader) End(finished bool) Progress {
	r.catchUp()
	for i := range r.splitters {
		r.splitters[i].end(r.readLine)
	}
	return r.progress(time.Since(r.began).Seconds(), finished)
}

func (r *Reader) catchUp() {
	r.read = r.inbox.swap(r.read)
	if r.read.skipped {
		for i := range r.splitters {
			r.splitters[i] = splitter{broken: true}
		}
		r.skipped = true
		r.pause(nil, math.NaN())
	}
	output := r.read.output
	for _, chunk := range r.read.chunks {
		if r.suspended {
			r.pause(nil, math.NaN())
		}
		r.splitters[chunk.stream].add(output[:chunk.bytes], chunk.seconds, r.readLine)
		output = output[chunk.bytes:]
	}
	if r.suspended {
		r.pause(nil, math.NaN())
	}
	r.suspended = false
}

func (r *Reader) pause(except *counter, seconds float64) {
	for _, c := range r.counters.all {
		if c != except {
			c.timing.pause(seconds)
		}
	}
}

func (r *Reader) readLine(line string, seconds float64) {
	for range 2 { // a bar, and what was printed after it
		u, rest := r.parser.parse(line)
		if line = line[:len(line)-len(rest)]; u.cut {
			line = line[:strings.LastIndexByte(line, ',')+1]
		}
		r.applyMetrics(&u, line)
		if r.take(u, seconds); rest == "" {
			return
		}
		line = rest
	}
}

// applyMetrics puts what the user's patterns find in place of our own reading.
func (r *Reader) applyMetrics(u *update, line string) {
	if r.options.has(stepName) {
		u.counter = ""
	}
	if r.options.has(lossName) {
		u.loss = loss{}
	}
	for _, metric := range r.options.Metrics {
		switch value, found := metric.find(line); {
		case !found:
		case metric.name == lossName:
			u.loss, u.training = loss{value, givenLoss}, true
		case metric.name != stepName:
			r.metrics[metric.name] = value
		case isCount(value):
			*u = update{form: formMetric, counter: formMetric, count: value, epoch: math.NaN(), score: math.NaN(), training: true, loss: u.loss}
		}
	}
}

func (r *Reader) take(u update, seconds float64) {
	if u.pause {
		r.pause(nil, seconds)
	}
	var own *counter
	if u.counter != "" {
		var isNew bool
		if own, isNew = r.counters.find(u, seconds); own.isSequel(u) {
			r.pause(nil, seconds)
			return
		}
		if !math.IsNaN(u.score) && u.score != own.score { // a line may go on showing the latest
			own.score = u.score
			r.pause(nil, seconds)
		} else if !math.IsNaN(u.score) && !u.bar {
			r.pause(own, seconds)
		}
		if restarted := own.add(u, seconds); u.bar && (isNew || restarted) && !own.training { // perhaps an evaluation with no name
			r.pause(own, seconds)
		}
	}
	if u.loss.rank == noLoss {
		return
	}
	if r.loss.take(u.loss) {
		r.lossForm = u.form
	}
	for _, c := range r.counters.all {
		if insideOwn := own == nil || !own.bar || c.began >= own.began; c != own && insideOwn {
			c.lend(u.loss, u.epoch)
		}
	}
}

func (r *Reader) progress(now float64, finished bool) Progress {
	p := Progress{Batch: r.options.Batch}
	p.Metrics = map[string]*float64{}
	for _, metric := range r.options.Metrics {
		if value, found := r.metrics[metric.name]; found {
			p.Metrics[metric.name] = number.Of(value)
		} else if metric.name != stepName && metric.name != lossName {
			p.Metrics[metric.name] = nil
		}
	}
	last, chosen := r.loss, r.counters.choose(r.options.Batch, now)
	if p.Form = r.lossForm; chosen != nil {
		last, p.Form = chosen.loss(), chosen.form
		p.measure(chosen, finished)
	}
	switch {
	case chosen == nil && last.rank == givenLoss:
		p.Form = formMetric
	case r.parser.framework != "" && (p.Form == formTqdm || p.Form == formPlain && chosen == nil):
		p.Form = r.parser.framework
	}
	if last.rank > noLoss {
		p.LastLoss = number.Of(last.value)
	}
	p.Notes = r.notes(p, chosen, last)
	return p
}
