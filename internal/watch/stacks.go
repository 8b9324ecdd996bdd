package watch

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"gpubench-tui/internal/result"
)

const (
	mostHotLines   = 3
	leastHotShare  = 0.05
	leastHotSample = 20
)

// frame is a line of Python.
type frame struct {
	function, file string
	line           int
}

// stacks counts py-spy's samples of a main thread.
type stacks struct {
	samples, loading int
	lines            map[frame]int
}

var (
	// In py-spy's raw format, a line is a thread, its frames from the outermost in, and a count.
	rawStack = regexp.MustCompile(`^thread \(\w+\)(?:: MainThread)?;(.+) (\d{1,6})$`)
	rawFrame = regexp.MustCompile(`^(\S+) \((.+):(\d{1,9})\)$`)
	library  = regexp.MustCompile(`/(site|dist)-packages/|/lib(64)?/python\d|^<frozen `)
)

// add takes in py-spy's output.
func (s *stacks) add(raw string) {
	for line := range strings.SplitSeq(raw, "\n") {
		match := rawStack.FindStringSubmatch(line)
		if match == nil {
			continue
		}
		frames := framesOf(match[1])
		if len(frames) == 0 {
			continue
		}
		if s.lines == nil {
			s.lines = map[frame]int{}
		}
		count, _ := strconv.Atoi(match[2])
		s.samples += count
		s.lines[blamed(frames)] += count
		if slices.ContainsFunc(frames, func(f frame) bool { return strings.HasSuffix(f.file, "/torch/utils/data/dataloader.py") }) {
			s.loading += count
		}
	}
}

// framesOf leaves out the frames that a forked process has from its parent.
func framesOf(stack string) (frames []frame) {
	for spelled := range strings.SplitSeq(stack, ";") {
		match := rawFrame.FindStringSubmatch(spelled)
		if match == nil {
			continue
		}
		if match[1] == "_bootstrap" && strings.HasSuffix(match[2], "/multiprocessing/process.py") {
			frames = nil
		}
		line, _ := strconv.Atoi(match[3])
		frames = append(frames, frame{match[1], match[2], line})
	}
	return frames
}

// blamed is the innermost of the user's own lines or, if there is none, of all.
func blamed(frames []frame) frame {
	for _, f := range slices.Backward(frames) {
		if !library.MatchString(f.file) {
			return f
		}
	}
	return frames[len(frames)-1]
}

func (s stacks) sum() *result.Stacks {
	if s.samples < leastHotSample {
		return nil
	}
	share := func(count int) float64 { return float64(count) / float64(s.samples) }
	sum := &result.Stacks{Samples: s.samples, LoadingPercent: 100 * share(s.loading), HotLines: []result.HotLine{}}
	hottest := slices.SortedFunc(maps.Keys(s.lines), func(a, b frame) int {
		return cmp.Or(cmp.Compare(s.lines[b], s.lines[a]), cmp.Compare(a.file, b.file), cmp.Compare(a.line, b.line))
	})
	for _, f := range hottest[:min(len(hottest), mostHotLines)] {
		if share(s.lines[f]) >= leastHotShare {
			sum.HotLines = append(sum.HotLines, result.HotLine{File: f.file, Line: f.line, Function: f.function, Percent: 100 * share(s.lines[f])})
		}
	}
	return sum
}
