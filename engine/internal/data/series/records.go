package series

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

const (
	maxRecordBytes = 1 << 20
	// maxRowBytes is for a row whose quoted cells take it over several lines.
	maxRowBytes = 4 << 20
	saveAsCSV   = "save the data as CSV in UTF-8, with commas, semicolons, tabs or spaces between the columns"
)

// record is a row that has something in it. Its cells are unquoted and trimmed.
type record struct {
	line  int
	cells []string
}

// cell returns "" for a cell that the row is too short to have.
func (r record) cell(i int) string {
	if i < len(r.cells) {
		return r.cells[i]
	}
	return ""
}

// filled is the number of cells up to the last that is not empty.
func (r record) filled() int {
	count := len(r.cells)
	for count > 0 && r.cells[count-1] == "" {
		count--
	}
	return count
}

// dialect is how a file's lines are cut up. A space as the separator stands for any run of spaces and tabs.
type dialect struct {
	separator byte
	endMark   byte // ends each row, or is 0
}

// records splits text into rows. encoding/csv cannot serve: it takes neither a bare CR as a line end nor
// padding after a quote, and its lazy mode lets a stray quote swallow rows without an error.
type records struct {
	lines *bufio.Scanner
	dialect
	// ended says that the last line so far has a line end.
	ended    bool
	width    int // of the last row
	line     int
	rowBytes int // in the lines of the row being read
	cells    []string
}

func newRecords(text io.Reader, d dialect) *records {
	r := &records{lines: bufio.NewScanner(text), dialect: d}
	r.lines.Buffer(make([]byte, 64<<10), maxRecordBytes)
	r.lines.Split(func(data []byte, atEOF bool) (advance int, line []byte, _ error) {
		if advance, line = splitLine(data, atEOF); advance > 0 {
			r.ended = advance > len(line)
		}
		return advance, line, nil
	})
	return r
}

// splitLine ends a line at LF, CRLF or CR.
func splitLine(data []byte, atEOF bool) (advance int, line []byte) {
	end := bytes.IndexAny(data, "\r\n")
	switch {
	case end < 0 && atEOF && len(data) > 0:
		return len(data), data
	case end < 0, data[end] == '\r' && end == len(data)-1 && !atEOF:
		return 0, nil
	case bytes.HasPrefix(data[end:], []byte("\r\n")):
		return end + 2, data[:end]
	}
	return end + 1, data[:end]
}

func (r *records) nextLine() (string, error) {
	r.line++
	switch {
	case r.lines.Scan():
		r.rowBytes += len(r.lines.Bytes()) + 1
		line := r.lines.Text()
		if r.separator == ' ' {
			line = strings.TrimSpace(strings.ReplaceAll(line, "\t", " "))
		}
		if r.endMark != 0 {
			line = strings.TrimRight(strings.TrimSuffix(strings.TrimRight(line, " "), string(r.endMark)), " ")
		}
		return line, nil
	case errors.Is(r.lines.Err(), bufio.ErrTooLong):
		return "", fmt.Errorf("line %d is longer than the limit of 1 MiB: %s", r.line, saveAsCSV)
	case r.lines.Err() != nil:
		return "", r.lines.Err()
	}
	return "", io.EOF
}

// next returns the next record, whose cells last until the following call, or io.EOF.
func (r *records) next() (record, error) {
	for {
		r.rowBytes = 0
		rest, err := r.nextLine()
		if err != nil {
			return record{}, err
		}
		row := record{line: r.line, cells: r.cells[:0]}
		for more := true; more; {
			var cell string
			if cell, rest, more, err = r.cutCell(rest); err != nil {
				return record{}, err
			}
			if r.rowBytes > maxRowBytes {
				return record{}, fmt.Errorf("the row that begins on line %d is longer than the limit of 4 MiB: %s", row.line, saveAsCSV)
			}
			row.cells = append(row.cells, strings.TrimSpace(strings.TrimRight(cell, "\x00"))) // fixed-width exports pad with NUL
		}
		if r.cells = row.cells; row.filled() > 0 {
			r.width = len(row.cells)
			return row, nil
		}
	}
}

// cutCell takes the first cell off a line. more says that a separator follows it.
func (r *records) cutCell(line string) (cell, rest string, more bool, err error) {
	padding := 0
	for padding < len(line) && line[padding] == ' ' {
		padding++
	}
	if padding == len(line) || line[padding] != '"' {
		cell, rest, more = r.cut(line[padding:])
		return cell, rest, more, nil
	}
	opened := r.line
	cell, rest, err = r.unquote(line[padding+1:])
	if errors.Is(err, io.EOF) && r.line == opened+1 && !r.ended { // the file is cut short within this line's cell
		return line[padding+1:], "", false, nil
	}
	after, rest, more := r.cut(rest)
	if errors.Is(err, io.EOF) || r.line > opened && (strings.TrimSpace(after) != "" || r.holdsRows(cell)) {
		return "", "", false, fmt.Errorf("line %d opens a quote that is not closed: close or remove it, or %s", opened, saveAsCSV)
	}
	return cell + after, rest, more, err
}

// holdsRows says that a cell of several lines has a whole row in it, as when two stray quotes pair up.
func (r *records) holdsRows(cell string) bool {
	cells := strings.FieldsFunc(cell, func(c rune) bool { return c == rune(r.separator) || c == '\n' })
	return r.width > 1 && strings.Count(cell, string(r.separator)) >= r.width-1 && slices.ContainsFunc(cells, isNumber)
}

func (r *records) cut(line string) (before, after string, found bool) {
	if i := strings.IndexByte(line, r.separator); i >= 0 {
		return line[:i], line[i+1:], true
	}
	return line, "", false
}

// unquote reads up to the closing quote, on this line or a later one. It gives io.EOF if none comes in time.
func (r *records) unquote(text string) (cell, rest string, err error) {
	var whole strings.Builder
	for whole.Len() < maxRecordBytes {
		before, after, closed := strings.Cut(text, `"`)
		switch {
		case !closed:
			whole.WriteString(before + "\n")
			if text, err = r.nextLine(); err != nil {
				return "", "", err
			}
		case strings.HasPrefix(after, `"`):
			whole.WriteString(before + `"`)
			text = after[1:]
		default:
			return whole.String() + before, after, nil
		}
	}
	return "", "", io.EOF
}
