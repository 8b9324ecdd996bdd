package series

import (
	"fmt"
	"regexp"
	"slices"
)

var summaryName = regexp.MustCompile(`(?i)^((grand )?totals?|sum|summe|gesamt|average|mean):?$`)

// sheet is the columns of a file, before it is known which are inputs.
type sheet struct {
	layout
	columns     []*column
	labelColumn int // -1 without one
	labels      *labels
	rows        int
	// The first row and the last two tell a header and totals from faulty data.
	first, beforeLast, last record
}

func newSheet(found layout, label labelChoice) (*sheet, error) {
	s := &sheet{layout: found}
	for position, name := range found.names {
		s.columns = append(s.columns, &column{position: position, header: name, words: map[string]bool{}})
	}
	var err error
	if s.labelColumn, err = label.find(s.columns, found.hasHeader); err != nil {
		return nil, err
	}
	if s.labelColumn >= 0 {
		s.labels = &labels{column: s.columns[s.labelColumn].name(), spellings: map[string]int32{}}
	}
	return s, nil
}

// isCutShort says whether the last row ends before a value that every other has or, if no line end follows it, within one.
func (s *sheet) isCutShort(row record, open bool) bool {
	end := row.filled()
	for position := end - 1; position < len(s.columns) && s.rows > 0; position++ {
		c, cell := s.columns[position], row.cell(position)
		lacking, isLabel := position >= end && (open || position >= len(row.cells)), position == s.labelColumn
		switch {
		case lacking && (isLabel || len(c.values) == s.rows):
			return true
		case open && isLabel && s.labels.isStartOfOne(cell), open && len(c.values) == s.rows && !isNumber(cell) && isNumber(cell+"1"):
			return true
		}
	}
	return false
}

func (s *sheet) add(row record) error {
	if s.rows++; s.rows*len(s.columns) > maxCells {
		return fmt.Errorf("line %d takes it past the limit of 100 million cells: use fewer rows or columns", row.line)
	}
	if s.rows == 1 {
		s.first = record{row.line, slices.Clone(row.cells)}
	}
	s.beforeLast, s.last = s.last, record{row.line, append(s.beforeLast.cells[:0], row.cells...)}
	for position, c := range s.columns {
		if position != s.labelColumn {
			c.add(row.line, row.cell(position))
		} else if err := s.labels.add(row.line, row.cell(position)); err != nil {
			return err
		}
	}
	return nil
}

// sortColumns gives t the inputs, the labels and the list of what is left out.
func (s *sheet) sortColumns(t *table) error {
	var inputs []*column
	for _, c := range s.columns {
		switch reason := c.reasonToLeaveOut(s.layout, s.rows); {
		case c.position == s.labelColumn:
			t.leftOut = append(t.leftOut, LeftOut{c.name(), "the label"})
		case reason == "":
			inputs = append(inputs, c)
		case c.header != "" || c.word.line > 0 || len(c.values) > 0: // else it is only a trailing separator
			t.leftOut = append(t.leftOut, LeftOut{c.name(), reason})
			if c.mayBeMeantAsInput() {
				t.notes = append(t.notes, fmt.Sprintf("%s: %s is left out (%s); to use it, give it a plain number in every row.", t.source, c.name(), reason))
			}
		}
	}
	if err := s.checkRows(inputs); err != nil {
		return err
	}
	if len(inputs) == 0 {
		return fmt.Errorf("it has no numeric column to learn from, only %s: add one, or %s", list(t.allNames()), saveAsCSV)
	}
	note, err := settleMarks(inputs, s.separator)
	if err != nil {
		return err
	}
	if note != "" {
		t.notes = append(t.notes, t.source+": "+note)
	}
	for _, c := range inputs {
		t.inputs = append(t.inputs, input{c.name(), c.values})
	}
	t.rows, t.hasHeader, t.labels, t.label.position = s.rows, s.hasHeader, s.labels, s.labelColumn+1
	if s.labels == nil {
		return nil
	}
	err = s.labels.settle(s.columns[s.labelColumn])
	if lone := slices.IndexFunc(s.labels.classes, func(c class) bool { return c.rows == 1 }); lone >= 0 && float64(s.rows)*rareWordShare >= 1 {
		first := s.labels.classes[lone].first
		t.notes = append(t.notes, fmt.Sprintf("%s: line %d alone has the class %s; correct it if it is a slip.", t.source, first.line, quote(first.text)))
	}
	return err
}

// checkRows reports a row of totals, or else the earliest cell of the inputs that is not a number.
func (s *sheet) checkRows(inputs []*column) error {
	if name := s.last.cell(0); s.labelColumn != 0 && summaryName.MatchString(name) && !summaryName.MatchString(s.beforeLast.cell(0)) {
		return fmt.Errorf("line %d begins with %s, so it is a row of totals, not a reading: delete it", s.last.line, quote(name))
	}
	var earliest *column
	for _, c := range inputs {
		if c.other.line > 0 && (earliest == nil || c.other.line < earliest.other.line) {
			earliest = c
		}
	}
	if earliest == nil {
		return nil
	}
	err := earliest.notANumber(s.rows)
	if earliest.other.line == s.first.line && !s.hasHeader {
		return fmt.Errorf("%w. If the line is the header, give its columns names that are not numbers", err)
	}
	return err
}
