package series

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"unicode"
	"unicode/utf8"
)

const (
	sampleBytes = 2 * maxRecordBytes
	sampleRows  = 400
	maxColumns  = 4096
)

var (
	separatorLine = regexp.MustCompile(`(?i)^"?sep=([\t -~])"?[,;\t]*[\r\n]`)
	// twoHalves is what lies between the decimal commas of numbers that spaces separate.
	twoHalves = regexp.MustCompile(`^\d+ +[-+]?\d+$`)
)

// layout is where the table lies in a file.
type layout struct {
	dialect
	firstLine  int // of the data
	headerLine int
	// names has one entry for each column, "" where the header has none.
	names     []string
	hasHeader bool
	rowNames  bool // the header says that the first column holds them
	// These describe the first rows of data: all their numbers could be pixels, some are
	// fractions between 0 and 1, and each column is shared among a few values or not.
	bytes, fractions bool
	fewValues        []bool
	example          record // one of those rows
}

// sample is the first rows of a file. Its later half is taken to be data, and tells what data looks like.
type sample struct {
	dialect
	rows    []record
	fault   error  // what ended the sample early
	width   int    // the usual number of cells in a row of data
	numeric []bool // for each column, whether it has numbers
	numbers int    // in rows of the usual width
}

// findLayout examines the start of a file, which is all of it if whole is set.
func findLayout(start []byte, whole bool, labelName string) (layout, error) {
	separators := []byte("\t;,| ") // on a tie the earlier wins, as commas may be decimal ones
	if match := separatorLine.FindSubmatch(start); match != nil {
		separators = match[1]
	}
	var best sample
	for i, separator := range separators {
		// Other separators have spaces beside them too. If none gives numbers, a fault may be why.
		if separator == ' ' && best.numbers > 0 && best.width > 1 && !best.cutsNumbers() {
			break
		}
		s := takeSample(start, whole, dialect{separator, endMark(start, separator)})
		if i == 0 || s.numbers > best.numbers || best.numbers == 0 && best.fault == nil && (s.fault != nil || separator == ',') {
			best = s
		}
	}
	switch {
	case best.fault != nil && (len(best.rows) < 2 || best.numbers == 0):
		return layout{}, best.fault
	case len(best.rows) == 0:
		return layout{}, errors.New("it is empty: export the data again")
	case best.width > maxColumns:
		return layout{}, fmt.Errorf("it has %d columns, and the limit is %d: keep fewer, with one row for each moment", best.width, maxColumns)
	case best.numbers == 0:
		return layout{}, fmt.Errorf("it has no rows of numbers (line %d begins with %s): %s",
			best.rows[0].line, quote(best.rows[0].cells[0]), saveAsCSV)
	}
	found, err := best.layout(labelName)
	best.describeValues(&found)
	return found, err
}

// cutsNumbers says that the separator seems to be the decimal comma.
func (s sample) cutsNumbers() bool {
	halves := func(cell string) bool { return twoHalves.MatchString(cell) && !isNumber(cell) }
	return s.separator == ',' && slices.ContainsFunc(s.body()[0].cells, halves)
}

// endMark returns the mark that most of the first lines end with, unless that is the separator, or part of a word as in C#.
func endMark(start []byte, separator byte) byte {
	lines := bytes.FieldsFunc(start[:min(len(start), 1<<16)], func(c rune) bool { return c == '\n' || c == '\r' })
	for _, mark := range []byte(`;|#*\`) {
		marked := 0
		for _, line := range lines {
			before, found := bytes.CutSuffix(bytes.TrimSpace(line), []byte{mark})
			if last, _ := utf8.DecodeLastRune(before); found && (mark != '#' && mark != '*' || !unicode.IsLetter(last)) {
				marked++
			}
		}
		if mark != separator && 2*marked > len(lines) {
			return mark
		}
	}
	return 0
}

func (s sample) describeValues(l *layout) {
	l.bytes, l.fewValues, l.example = true, make([]bool, max(s.width, len(l.names))), s.body()[0]
	for c := range s.width {
		if c == 0 && l.rowNames {
			continue
		}
		counts := map[string]int{}
		for _, row := range s.body() {
			n, numeric := parsePlain(row.cell(c))
			fraction := numeric && n.value > 0 && n.value < 1
			l.bytes = l.bytes && (fraction || numeric && isLevel(n.value) || !numeric && !dateOrTime.MatchString(row.cell(c)))
			l.fractions = l.fractions || fraction
			counts[row.cell(c)]++
		}
		commonest := slices.Max(slices.Collect(maps.Values(counts)))
		l.fewValues[c] = len(counts) <= max(len(s.body())/3, 10) && 4*commonest <= 3*len(s.body())
	}
}

func takeSample(start []byte, whole bool, d dialect) sample {
	s := sample{dialect: d}
	in := newRecords(bytes.NewReader(start), d)
	for len(s.rows) < sampleRows {
		row, err := in.next()
		if err != nil {
			if !errors.Is(err, io.EOF) {
				s.fault = err
			} else if !whole && len(s.rows) > 0 {
				s.rows = s.rows[:len(s.rows)-1] // it may be cut off
			}
			break
		}
		s.rows = append(s.rows, record{row.line, slices.Clone(row.cells)})
	}
	widths := map[int]int{}
	for _, row := range s.body() {
		if widths[len(row.cells)]++; widths[len(row.cells)] > widths[s.width] {
			s.width = len(row.cells)
		}
	}
	s.numeric = make([]bool, s.width)
	for _, row := range s.body() {
		for c, cell := range row.cells {
			if len(row.cells) == s.width && isNumber(cell) {
				s.numeric[c] = true
				s.numbers++
			}
		}
	}
	return s
}

func (s sample) body() []record { return s.rows[len(s.rows)/2:] }

// count returns how many of a row's cells in numeric columns pass a test.
func (s sample) count(row record, test func(string) bool) int {
	count := 0
	for c, numeric := range s.numeric {
		if numeric && test(row.cell(c)) {
			count++
		}
	}
	return count
}

// mostly says that a test holds for at least half of a row's cells in numeric columns.
func (s sample) mostly(row record, test func(string) bool) bool {
	return 2*s.count(row, test) >= s.count(row, func(string) bool { return true })
}

// usually says that a test holds for more than half of the body's cells in a column.
func (s sample) usually(column int, test func(string) bool) bool {
	count := 0
	for _, row := range s.body() {
		if test(row.cell(column)) {
			count++
		}
	}
	return 2*count > len(s.body())
}
