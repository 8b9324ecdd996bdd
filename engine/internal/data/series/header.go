package series

import (
	"fmt"
	"slices"
	"strings"
)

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
	first, countsUp := numberRun(s.rows[i].cells)
	_, nextCountsUp := numberRun(s.rows[i+1].cells)
	return countsUp && first == 0 && !nextCountsUp
}

// numberRun says whether the numbers among the cells are three or more that count up by one, and returns the first.
func numberRun(cells []string) (first float64, countsUp bool) {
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
