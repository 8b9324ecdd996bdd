package series

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"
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

// layout finds the header, if any, and the first row of data. What is above them is titles.
func (s sample) layout(labelName string) (layout, error) {
	// A row that is cut short is faulty data, but one that is short and has words is a title.
	data := slices.IndexFunc(s.rows, func(row record) bool {
		return s.mostly(row, isNumber) && (len(row.cells) >= s.width || !slices.ContainsFunc(row.cells, isName))
	})
	if data < 0 {
		data = len(s.rows) / 2
	}
	header, most := -1, 0
	for i, row := range s.rows[:data] {
		// A logger's title may have more words than a narrow table has columns.
		if names := distinctNames(row); names > most && s.couldBeHeader(row) && (row.filled() <= s.width+1 || header < 0 && i == data-1) {
			header, most = i, names
		}
	}
	if header < 0 && s.isHeaderOfNumbers(data, labelName) {
		header = data
	}
	if header >= 0 {
		rows := s.rows[header+1:]
		for len(rows) > 1 && !slices.ContainsFunc(rows[0].cells, isNumber) && s.isUnits(rows[0]) {
			rows = rows[1:]
		}
		return s.underHeader(s.rows[header], rows)
	}
	for i, row := range s.rows[:data] {
		valueOrGap := func(cell string) bool { return cell != "" && !isName(cell) }
		if len(row.cells) >= s.width && (s.count(row, valueOrGap) > 0 || !slices.ContainsFunc(row.cells, isName)) {
			data = i
			break
		}
	}
	return layout{dialect: s.dialect, firstLine: s.rows[data].line, names: make([]string, s.width)}, nil
}

// isUnits says that a row without numbers is more of the header: it has words or dashes where the data has numbers, and no date.
func (s sample) isUnits(row record) bool {
	unit := func(cell string) bool { return isName(cell) || cell == "-" }
	return s.count(row, unit) > 0 && !slices.ContainsFunc(row.cells, dateOrTime.MatchString)
}

func distinctNames(row record) int {
	names := slices.DeleteFunc(slices.Clone(row.cells), func(cell string) bool { return !isName(cell) })
	slices.Sort(names)
	return len(slices.Compact(names))
}

// couldBeHeader passes over the title of Campbell Scientific's loggers, TOA5.
func (s sample) couldBeHeader(row record) bool {
	if row.cells[0] == "TOA5" || dateOrTime.MatchString(row.cells[0]) || row.filled() == 1 && s.width > 1 {
		return false
	}
	behindRowNames := record{cells: append([]string{""}, row.cells...)}
	return s.mostly(row, isName) || s.mostly(behindRowNames, isName)
}

// isHeaderOfNumbers recognises a header in a row of mostly numbers: by the label column's name, by a name above
// dates, or as the 0, 1, 2 that pandas gives to columns without names.
func (s sample) isHeaderOfNumbers(i int, labelName string) bool {
	if i+1 == len(s.rows) {
		return false
	}
	for c, cell := range s.rows[i].cells {
		if isName(cell) && (fold(cell) == fold(labelName) || timeName.MatchString(cell) || s.usually(c, dateOrTime.MatchString)) {
			return true
		}
	}
	first, countsUp := run(s.rows[i].cells)
	_, nextCountsUp := run(s.rows[i+1].cells)
	return countsUp && first == 0 && !nextCountsUp
}

// run says whether the numbers among the cells are three or more that count up by one, and returns the first.
func run(cells []string) (first float64, countsUp bool) {
	var values []float64
	for _, cell := range cells {
		if n, ok := parseNumber(cell); ok {
			values = append(values, n.value)
		}
	}
	if len(values) < 3 {
		return 0, false
	}
	return values[0], countsByOne(values)
}

func (s sample) underHeader(header record, rows []record) (layout, error) {
	names := slices.Clone(header.cells[:header.filled()])
	names[0] = strings.TrimPrefix(names[0], "# ") // as NumPy writes it
	if names[0] == "#" && s.separator == ' ' && len(names) > s.width {
		names = names[1:]
	}
	if s.separator == ' ' && len(names) > s.width {
		return layout{}, fmt.Errorf("the header on line %d has %d words, but the rows below it have %d fields: "+
			"write each name without spaces, or in quotes", header.line, len(names), s.width)
	}
	if s.width > len(names) {
		// R leaves the name of its row names out, and a spreadsheet that saves such a file pads the header's end.
		oneOver := s.usually(len(names), func(cell string) bool { return cell != "" })
		short := len(header.cells) == len(names)
		shifted := timeName.MatchString(names[0]) && s.usually(0, isNumber) && s.usually(1, dateOrTime.MatchString)
		twoOver := s.usually(len(names)+1, func(cell string) bool { return cell != "" })
		switch {
		case names[0] != "" && !twoOver && (shifted || oneOver && couldBeRowNames(rows, short)):
			names = slices.Insert(names, 0, "")
		case oneOver && short:
			return layout{}, fmt.Errorf("the header on line %d has %d names, but the rows below it have %d fields: "+
				"name every column, and quote numbers that contain the separator", header.line, len(names), s.width)
		}
	}
	if len(names) > maxColumns {
		return layout{}, fmt.Errorf("the header on line %d has %d names, and the limit is %d: keep fewer", header.line, len(names), maxColumns)
	}
	names = append(names, make([]string, max(s.width-len(names), 0))...)
	firstLine := header.line + 1
	if len(rows) > 0 {
		firstLine = rows[0].line
	}
	return layout{dialect: s.dialect, firstLine: firstLine, headerLine: header.line, names: names, hasHeader: true, rowNames: names[0] == ""}, nil
}

// couldBeRowNames says that the rows' first cells all differ, and are whole numbers or, if allowed, text.
func couldBeRowNames(rows []record, textAllowed bool) bool {
	seen := map[string]bool{}
	for _, row := range rows {
		name := row.cells[0]
		n, numeric := parseNumber(name)
		if seen[name] || numeric && !n.doubtful && !isWhole(n.value) || !numeric && !textAllowed {
			return false
		}
		seen[name] = true
	}
	return true
}
