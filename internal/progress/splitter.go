package progress

import "bytes"

// A line longer than longestLine is not read at all, since cutting it could cut a number.
const longestLine = 8 << 10

const escape = 0x1b

// splitter cuts a stream into lines without escape sequences. A line ends wherever the cursor leaves it or goes back.
type splitter struct {
	line []byte
	// seconds is when the line's latest text came, which for a bar is well before its end.
	seconds float64
	// broken marks a line of which a part is missing.
	broken bool
	// sequence is 0 in text, escape just after one, and '[' in a control sequence.
	sequence byte
}

func (s *splitter) add(output []byte, seconds float64, read func(string, float64)) {
	for i := 0; i < len(output); i++ {
		switch b := output[i]; {
		case b == '\n' || b == '\r' || b == '\b':
			s.sequence = 0
			s.end(read)
		case b == escape, s.sequence == escape && b == '[':
			s.sequence = b
		case s.sequence == '[' && b < '@': // a parameter
		case s.sequence != 0:
			if s.sequence == '[' && bytes.IndexByte([]byte("ABEFGH"), b) >= 0 {
				s.end(read)
			}
			s.sequence = 0
		default:
			start := i
			for i+1 < len(output) && output[i+1] >= ' ' {
				i++
			}
			if s.broken = s.broken || len(s.line)+i-start >= longestLine; !s.broken {
				s.line, s.seconds = append(s.line, output[start:i+1]...), seconds
			}
		}
	}
	// tqdm leaves its line open until the next step, which may be minutes away.
	if line := bytes.TrimRight(s.line, " "); bytes.HasSuffix(line, []byte("]")) && bytes.Contains(line, []byte("%|")) {
		s.end(read)
	}
}

func (s *splitter) end(read func(string, float64)) {
	if line := bytes.TrimRight(s.line, " "); len(line) > 0 && !s.broken {
		read(string(line), s.seconds)
	}
	s.line, s.broken = s.line[:0], false
}
