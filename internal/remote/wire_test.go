package remote

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"reflect"
	"strings"
	"testing"

	"gpubench-tui/engine"
	"gpubench-tui/internal/runner"
	"gpubench-tui/internal/test/heap"
	"gpubench-tui/monitor"
	"gpubench-tui/presets"
)

// hearing is a client whose ssh has written all of stdout, and has exited.
func hearing(stdout ...io.Reader) *client {
	c := &client{lines: newLineReader(io.MultiReader(stdout...)), exited: make(chan struct{})}
	close(c.exited)
	return c
}

func linkOver(c *client) *link {
	l := &link{requests: &outbox{}}
	l.client.Store(c)
	return l
}

// repeated gives a text many times without holding the whole.
func repeated(text string, totalBytes int) io.Reader {
	block := bytes.Repeat([]byte(text), max(1<<16/len(text), 1))
	blocks := make([]io.Reader, totalBytes/len(block))
	for i := range blocks {
		blocks[i] = bytes.NewReader(block)
	}
	return io.MultiReader(blocks...)
}

func encoded(tb testing.TB, l line) string {
	l.Protocol = protocol
	text, err := json.Marshal(l)
	if err != nil {
		tb.Fatal(err)
	}
	return string(text) + "\n"
}

func TestAHugeBannerCostsNoMemory(t *testing.T) {
	const bannerBytes, limitBytes = 200 << 20, 16 << 20
	for name, banner := range map[string]string{"one line": "x", "many lines": strings.Repeat("x", 999) + "\n"} {
		d := dialing{host: survey{}, client: hearing(
			repeated(banner, bannerBytes), strings.NewReader("\ngpubench-tui-says system Linux\n"),
			repeated(banner, bannerBytes), strings.NewReader(encoded(t, line{Report: &runner.Report{Task: 7}})),
		)}
		stderr := repeated(banner, bannerBytes)
		heap.Within(t, limitBytes, func() {
			_, _ = io.Copy(&d.said, stderr)
			if err := d.await("system", patience); err != nil || d.host["system"] != "Linux" {
				t.Errorf("%s: the host is %q, %v", name, d.host, err)
			}
			if report, err := linkOver(d.client).next(silence); err != nil || report.Task != 7 {
				t.Errorf("%s: got %+v, %v", name, report, err)
			}
		})
	}
}

func TestAMessageIsFoundWhereverTheBufferEnds(t *testing.T) {
	want := encoded(t, line{Report: &runner.Report{Lost: strings.Repeat("long ", 2*maxChatterBytes)}})
	for before := range len(opening) + 2 {
		got, err := newLineReader(strings.NewReader(strings.Repeat("x", 64<<10-before) + want)).next()
		if string(got)+"\n" != want || err != nil {
			t.Errorf("%d bytes before the end: got %d of %d bytes, %v", before, len(got), len(want), err)
		}
	}
}

func TestAnEndlessMessageIsRefusedOnBothSides(t *testing.T) {
	endless := func() io.Reader { return io.MultiReader(strings.NewReader(opening), repeated("1", 1<<30)) }
	for side, read := range map[string]func() error{
		"console": func() error { _, err := linkOver(hearing(endless())).next(silence); return err },
		"host":    func() error { _, err := newLineReader(endless()).message(); return err },
	} {
		heap.Within(t, 4*maxMessageBytes, func() {
			if err := read(); !errors.Is(err, errTooLong) {
				t.Errorf("%s: got %v", side, err)
			}
		})
	}
}

// FuzzStream gives any bytes to each reader of a link. Memory must grow only in step with them, what is
// taken for a message must survive being sent on, and nothing may hide a message that follows.
func FuzzStream(f *testing.F) {
	preset, err := presets.Load("mnist")
	if err != nil {
		f.Fatal(err)
	}
	preset.TOML = "[model]\n"
	sample := monitor.Sample{GPUs: []monitor.GPU{{Name: "T4", PowerWatts: new(70.5), ThrottleReasons: []string{"power"}}}}
	for _, l := range []line{
		{Stray: 12},
		{Request: &runner.Request{Task: 1, Start: &runner.Task{Job: engine.Job{Preset: preset}, GPUs: []string{"GPU-1"}}}},
		{Request: &runner.Request{Task: 1, Control: &engine.Control{}}},
		{Report: &runner.Report{Identity: &runner.Identity{Version: "1", Devices: []engine.Device{{}}}}},
		{Report: &runner.Report{Begin: &runner.Begin{Before: sample}}},
		{Report: &runner.Report{Sample: &sample}},
		{Report: &runner.Report{Event: &engine.Event{Setup: &engine.Setup{}, Interval: &engine.Interval{Loss: new(0.5)}, End: &engine.End{}}}},
		{Report: &runner.Report{Lost: "stopped"}},
	} {
		f.Add("Welcome\r\n$ " + encoded(f, l))
	}
	f.Add("motd\ngpubench-tui-says system Linux x86_64\ngpubench-tui-says libc glibc 2.35\ngpubench-tui-says version gpubench-tui 1\n" +
		"gpubench-tui-says cached ours\ngpubench-tui-says choose \n")
	last := line{Protocol: protocol, Report: &runner.Report{Task: 1 << 40}}
	lastText := "\n" + encoded(f, last)

	f.Fuzz(func(t *testing.T, stream string) {
		// Two bytes can stand for an element of a list, which is a struct of hundreds.
		const bytesPerByte = 2000
		var messages []line
		heap.Within(t, 2<<20+bytesPerByte*len(stream), func() {
			d := dialing{client: hearing(strings.NewReader(stream)), host: survey{}}
			if d.await("choose", patience) != nil {
				if cause := d.notConnected("vm", overrides).Error(); len(cause) > 1000 {
					t.Fatalf("the cause has %d bytes", len(cause))
				}
			} else if choice, err := (program{version: "1", digest: "ours", glibc: []int{2, 34}}).choose(d.host); (choice == "") == (err == nil) {
				t.Fatalf("the choice is %q, %v", choice, err)
			}
			if len(d.host) > len(surveyKeys) {
				t.Fatalf("the survey kept %q", d.host)
			}
			messages = messagesIn(t, stream+lastText)
		})
		if len(messages) == 0 || !reflect.DeepEqual(messages[len(messages)-1], last) {
			t.Fatalf("the last message is not among %+v", messages)
		}
		for _, message := range messages {
			once := encoded(t, message)
			if again := messagesIn(t, once); len(again) != 1 || encoded(t, again[0]) != once {
				t.Fatalf("%s arrived as %+v", once, again)
			}
		}
	})
}

// messagesIn returns those that are sound.
func messagesIn(t *testing.T, stream string) (messages []line) {
	for lines := newLineReader(strings.NewReader(stream)); ; {
		text, err := lines.next()
		if err != nil {
			return messages
		}
		message, ours, err := parse(text)
		switch {
		case bytes.ContainsRune(text, '\n'), !ours && len(text) > maxChatterBytes, ours && err == nil && message.Protocol != protocol:
			t.Fatalf("%.100q was read as %+v, %v", text, message, err)
		case ours && err == nil:
			messages = append(messages, message)
		}
	}
}
