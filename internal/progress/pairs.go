package progress

import (
	"math"
	"strconv"
	"strings"
)

// A pair is a number in a line, with the words that name it: "train loss: 0.52", "step [10/600]", "time=45ms".
type pair struct {
	// name is the last word before the number, and qualifier the one before that. Both are in lower case.
	name, qualifier string
	value           float64
	// total follows a slash, or is 0. unit is the letters or the percent sign just after the number.
	total float64
	unit  string
	// bracketed marks a number that opens a bracket.
	bracketed  bool
	evaluation bool
}

// A phrase is the pairs of a line, and what its other words say.
type phrase struct {
	pairs []pair
	// evaluation marks a line that speaks of one anywhere, and saving one that speaks of a checkpoint.
	evaluation, saving bool
}

func isDigit(b byte) bool  { return b >= '0' && b <= '9' }
func isLetter(b byte) bool { return b >= 'a' && b <= 'z' }

func isInWord(b byte) bool {
	return isLetter(b) || isDigit(b) || b == '_' || b == '/' || b == '.' || b == '@' || b == '-'
}

// read takes a line apart in one pass, as it must keep up with a script that prints at every step.
func (p *phrase) read(line string) {
	*p, line = phrase{pairs: p.pairs[:0]}, strings.ToLower(line)
	var next pair
	for i := 0; i < len(line); {
		if length := next.readNumber(line[i:]); length > 0 {
			evaluating := next.evaluation // which holds for the rest of the line, as in "Test: loss 0.3, accuracy 0.9"
			next.evaluation = evaluating || hasPart(next.name, isEvaluation)
			p.pairs, p.evaluation = append(p.pairs, next), p.evaluation || next.evaluation
			next, i = pair{evaluation: evaluating}, i+length
			continue
		}
		start := i
		switch b := line[i]; {
		case isLetter(b) || b == '_':
			for i < len(line) && isInWord(line[i]) {
				i++
			}
			p.readWord(strings.TrimRight(line[start:i], ".-"), &next)
			continue
		case b == '[' || b == '(':
			next.bracketed = true
		case b == ',' || b == '|' || b == ';' || b == '-':
			next = pair{evaluation: next.evaluation}
		}
		i++
	}
	if isSplit(next.name) || next.name == "set" && isSplit(next.qualifier) { // as in "loss 0.3 (val)"
		for i := range p.pairs {
			p.pairs[i].evaluation = true
		}
	}
}

func (p *phrase) readWord(word string, next *pair) {
	switch word {
	case "tensor", "np.float32", "np.float64": // which only wrap the number
		return
	case "train", "training":
		next.evaluation = false
	case "saving", "saved", "checkpoint":
		p.saving = true
	}
	if isEvaluation(word) || countsEvaluation(word) {
		next.evaluation, p.evaluation = true, true
	}
	next.qualifier, next.name, next.bracketed = next.name, word, false
}

// readNumber returns the length of the number that begins a text, with its total and unit, or 0 if none does.
func (p *pair) readNumber(text string) (length int) {
	if p.value, length = leadingNumber(text); length == 0 {
		return 0
	}
	if rest := strings.TrimLeft(text[length:], " "); strings.HasPrefix(rest, "/") {
		rest = strings.TrimLeft(rest[1:], " ")
		if total, digits := leadingNumber(rest); digits > 0 {
			p.total, length = total, len(text)-len(rest)+digits
		}
	}
	start := length
	if strings.HasPrefix(text[length:], " ms") {
		start, length = start+1, length+1
	}
	for length < len(text) && (isLetter(text[length]) || text[length] == '%') {
		length++
	}
	if strings.HasPrefix(text[length:], "…") { // the number was cut, and so is no plain one
		length += len("…")
	}
	p.unit = text[start:length]
	return length
}

func leadingNumber(text string) (value float64, length int) {
	at := func(i int) byte {
		if i < len(text) {
			return text[i]
		}
		return 0
	}
	digits := func(i int) int {
		for isDigit(at(i)) {
			i++
		}
		return i
	}
	start := 0
	if at(0) == '-' {
		start++
	}
	if rest := text[start:]; (strings.HasPrefix(rest, "nan") || strings.HasPrefix(rest, "inf")) && !isInWord(at(start+3)) {
		return math.NaN(), start + 3
	}
	if length = digits(start); length == start && (at(start) != '.' || !isDigit(at(start+1))) {
		return 0, 0
	}
	if length-start <= 3 && at(start) != '0' {
		for at(length) == ',' && digits(length+1) == length+4 {
			length += 4
		}
	}
	if at(length) == '.' {
		length = digits(length + 1)
	}
	if sign := at(length + 1); at(length) == 'e' && (isDigit(sign) || (sign == '-' || sign == '+') && isDigit(at(length+2))) {
		length = digits(length + 2)
	}
	value, _ = strconv.ParseFloat(strings.ReplaceAll(text[:length], ",", ""), 64) // too large a number is infinite
	return value, length
}

// hasPart says whether any part of a name such as val/loss_step is of a kind.
func hasPart(name string, is func(string) bool) bool {
	for part := range strings.FieldsFuncSeq(name, func(r rune) bool { return r < 'a' || r > 'z' }) {
		if is(part) {
			return true
		}
	}
	return false
}

// whole says whether the pair could count something.
func (p pair) whole() bool { return p.unit == "" && isCount(p.value) }

const largestCount = 1e12

func isCount(value float64) bool {
	return value >= 0 && value <= largestCount && value == math.Trunc(value)
}
