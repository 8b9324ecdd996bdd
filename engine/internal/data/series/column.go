package series

import (
	"fmt"
	"math"
	"regexp"
	"strings"
)

// A column with a few numbers is still text if they are rarer than this, among more than this many different words.
const (
	strayNumberShare = 0.1
	freeTextWords    = 20
)

// quantity matches a number with a unit or a currency sign.
var quantity = regexp.MustCompile(`^([-+]?\p{Sc} ?[-+]?\d[\d.,]*|[-+]?\d[\d.,]*\s?[^\d.,]{1,8}\d?)$`)

// place is a cell, for a message. Its line is 0 where there is none.
type place struct {
	line int
	text string
}

func (p *place) keepFirst(line int, text string) {
	if p.line == 0 {
		*p = place{line, strings.Clone(text)}
	}
}

// column gathers one column's cells.
type column struct {
	position int    // in the file, from 0
	header   string // "" if there is none

	values []float64 // of the cells that are numbers, with every doubtful mark read as a decimal one
	other  place     // the first cell that is not a number
	word   place     // the first of those that is not empty
	words  map[string]bool

	written  [noMark + 1]place // the first number that is certainly in each convention, and the first without a mark
	doubt    [noMark]place     // the first doubtful number with each mark
	doubtful [noMark][]int32   // all of those, as indices of values
}

// name is the column's printable name.
func (c *column) name() string {
	if c.header == "" {
		return fmt.Sprintf("column %d", c.position+1)
	}
	return printable(c.header)
}

// at begins a message about a line of the column.
func (c *column) at(line int) string {
	if c.header == "" {
		return fmt.Sprintf("line %d, column %d", line, c.position+1)
	}
	return fmt.Sprintf("line %d, column %d (%s)", line, c.position+1, c.name())
}

func (c *column) add(line int, cell string) {
	n, ok := parseNumber(cell)
	switch {
	case !ok:
		c.other.keepFirst(line, cell)
		if cell != "" && len(c.words) <= freeTextWords && !c.words[cell] {
			c.word.keepFirst(line, cell)
			c.words[strings.Clone(cell)] = true
		}
		return
	case n.doubtful:
		c.doubt[n.mark].keepFirst(line, cell)
		c.doubtful[n.mark] = append(c.doubtful[n.mark], int32(len(c.values)))
	default:
		c.written[n.mark].keepFirst(line, cell)
	}
	c.values = append(c.values, n.value)
}

// reasonToLeaveOut returns "" for a numeric column, be it whole or faulty.
func (c *column) reasonToLeaveOut(l layout, rows int) string {
	clock := ""
	if len(c.values) > 0 && len(c.values) >= rows-rows/10 { // a few gaps in it do no harm
		clock = c.clockReason(l.hasHeader)
	}
	switch {
	case c.position == 0 && l.rowNames:
		return "row names"
	case clock != "":
		return clock
	case len(c.values) > 0 && (len(c.words) <= freeTextWords || float64(len(c.values)) >= strayNumberShare*float64(rows)):
		return ""
	case c.word.line == 0:
		return "empty"
	case dateOrTime.MatchString(c.word.text):
		return "dates or times"
	case isGap(c.word.text) && len(c.words) == 1:
		return fmt.Sprintf("no values, only %s from line %d on", quote(c.word.text), c.word.line)
	}
	return fmt.Sprintf("text, such as %s on line %d", quote(c.word.text), c.word.line)
}

// mayBeMeantAsInput says that a column that is left out has the look of readings: some numbers, numbers with
// units, or gaps under a name.
func (c *column) mayBeMeantAsInput() bool {
	if c.other.line == 0 || c.header == "" && c.word.line == 0 {
		return false
	}
	word := strings.TrimSuffix(c.word.text, ",") // as in "Heat: 20.5, Light: 7"
	return len(c.values) > 0 || quantity.MatchString(word) || isNumber(word) || len(c.words) <= 1 && isGap(c.word.text)
}

func countsByOne(values []float64) bool {
	for i, value := range values {
		if value != values[0]+float64(i) {
			return false
		}
	}
	return isWhole(values[0])
}

func isWhole(value float64) bool { return value == math.Trunc(value) }

// notANumber reports the first cell of a numeric column that is not a number.
func (c *column) notANumber(rows int) error {
	what := quote(c.other.text) + " is not a finite number"
	if c.other.text == "" {
		what = "the cell is empty"
	}
	return fmt.Errorf("%s: %s, in a column with numbers in %d of %d rows: write the number, or delete the line or the column",
		c.at(c.other.line), what, len(c.values), rows)
}
