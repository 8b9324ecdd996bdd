package series

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// rows reads a file's rows of data: not its titles and headers, be they at its top or where two logs were joined.
type rows struct {
	layout
	in    *records
	above []record // the titles and headers above the data
	// repeated counts the later rows that repeat one of those.
	repeated int
}

func openRows(file io.Reader, labelName string) (*rows, error) {
	text := bufio.NewReaderSize(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), sampleBytes)
	start, err := text.Peek(sampleBytes)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	found, err := findLayout(start, len(start) < sampleBytes, labelName)
	if err != nil {
		return nil, err
	}
	return &rows{layout: found, in: newRecords(text, found.dialect)}, nil
}

// each visits the rows in order. Their cells last only for the visit. It says which is the last.
func (r *rows) each(visit func(row record, last bool) error) error {
	var held record
	for {
		row, err := r.in.next()
		ended := errors.Is(err, io.EOF)
		switch {
		case err != nil && !ended:
			return err
		case !ended && row.line < r.firstLine:
			if slices.ContainsFunc(row.cells, isName) {
				r.above = append(r.above, record{row.line, slices.Clone(row.cells[:row.filled()])})
			}
			continue
		case !ended && slices.ContainsFunc(r.above, row.repeats):
			r.repeated++
			continue
		case held.filled() > len(r.names):
			return fmt.Errorf("line %d has %d fields, but the table has %d columns: quote cells that contain %q, or delete the line",
				held.line, held.filled(), len(r.names), r.separator)
		}
		if held.line > 0 {
			if err := visit(held, ended); err != nil {
				return err
			}
		}
		if ended {
			return nil
		}
		held = record{row.line, append(held.cells[:0], row.cells...)}
	}
}

func (r record) repeats(header record) bool {
	return slices.EqualFunc(r.cells[:r.filled()], header.cells, func(a, b string) bool {
		return strings.EqualFold(strings.Trim(a, "\ufeff\""), b) // the second log's byte order mark is still there
	})
}

// describe says how the file was read.
func (r *rows) describe() string {
	how := "separated by " + separatorNames[r.separator]
	if separatorNames[r.separator] == "" {
		how = fmt.Sprintf("separated by %q", r.separator)
	}
	if r.endMark != 0 {
		how += fmt.Sprintf(" and ending in %q", r.endMark)
	}
	if !r.hasHeader {
		return how + ", with no header"
	}
	how += fmt.Sprintf(", from line %d on, under the header on line %d", r.firstLine, r.headerLine)
	if r.repeated > 0 {
		how += " (which is passed over where it comes again)"
	}
	return how
}

var separatorNames = map[byte]string{',': "commas", ';': "semicolons", '\t': "tabs", ' ': "spaces"}

func cutShortNote(row record) string {
	return fmt.Sprintf("the last line, %d, is cut short, and is left out", row.line)
}
