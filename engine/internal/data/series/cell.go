package series

import (
	"math"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
	"golang.org/x/text/width"
)

// mark is a decimal mark.
type mark int

const (
	point mark = iota
	comma
	noMark
)

// number is a cell read as a number.
type number struct {
	value float64
	// mark is the decimal mark of the convention that the cell is written in.
	mark mark
	// doubtful says that the mark might instead group thousands, as in 1.234.
	doubtful bool
}

var (
	// groupedBy captures the whole part, and the decimal mark with what follows it, under each convention.
	// In India, only the last group has three digits.
	groupedBy = [...]*regexp.Regexp{
		point: regexp.MustCompile(`^([-+]?[1-9]\d{0,2}(?:[,_ '’\x{a0}\x{2009}\x{202f}]\d{3})+|[-+]?[1-9]\d?(?:,\d\d)+,\d{3})(\.\d*)?$`),
		comma: regexp.MustCompile(`^([-+]?[1-9]\d{0,2}(?:[. '’\x{a0}\x{2009}\x{202f}]\d{3})+)(,\d*)?$`),
	}
	dateOrTime = regexp.MustCompile(`^(\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}|\d{4}[-/]\d\d$|\d{1,3}:\d\d|\d{1,2}[- ]\pL{3,9}\.?[- ]\d\d|\pL{3,9}\.? \d{1,2},? \d{4})`)
	missing    = regexp.MustCompile(`(?i)^([-+]?(nan|inf|infinity)|na|n/a|<na>|null|\?|#[a-z/0]+[!?]|#n/a|#nv)$`)
	filler     = regexp.MustCompile(`(?i)^(none|nil|missing|err|error|[-–—.]+)$`)
)

// parseNumber reads a finite number that float32 can hold, with a decimal point or comma and any grouping.
func parseNumber(cell string) (number, bool) {
	if n, ok := parsePlain(cell); ok {
		return n, true
	}
	ascii := true
	for i := range len(cell) {
		if c := cell[i]; c >= utf8.RuneSelf {
			ascii = false
		} else if c > '9' && c != 'e' && c != 'E' && c != '_' || c == '/' {
			return number{}, false
		}
	}
	if !ascii {
		cell = strings.ReplaceAll(width.Fold.String(cell), "−", "-")
		if n, ok := parsePlain(cell); ok {
			return n, true
		}
	}
	return parseGrouped(cell)
}

// parsePlain reads a number that has at most one mark.
func parsePlain(cell string) (number, bool) {
	at, exponent := -1, false
	for i := range len(cell) {
		switch c := cell[i]; {
		case c >= '0' && c <= '9':
		case (c == '.' || c == ',') && at < 0:
			at = i
		case (c == 'e' || c == 'E') && i > 0:
			exponent = true
		case (c == '-' || c == '+') && (i == 0 || exponent):
		default:
			return number{}, false
		}
	}
	n := number{mark: noMark}
	if at >= 0 {
		whole := strings.TrimLeft(cell[:at], "+-")
		n.mark = point
		n.doubtful = !exponent && len(cell)-at == 4 && whole != "" && len(whole) <= 3 && whole[0] != '0'
		if cell[at] == ',' {
			n.mark, cell = comma, cell[:at]+"."+cell[at+1:]
		}
	}
	value, err := strconv.ParseFloat(cell, 64)
	if value != 0 { // leaves -0 as 0
		n.value = value
	}
	return n, err == nil && math.Abs(value) <= math.MaxFloat32
}

func parseGrouped(cell string) (number, bool) {
	for convention, pattern := range groupedBy {
		parts := pattern.FindStringSubmatch(cell)
		if parts == nil {
			continue
		}
		digits := strings.Map(func(r rune) rune {
			if r == '-' || unicode.IsDigit(r) {
				return r
			}
			return -1
		}, parts[1])
		n, ok := parsePlain(digits + parts[2])
		if strings.ContainsAny(cell, ".,") {
			n.mark = mark(convention)
		}
		return n, ok
	}
	return number{}, false
}

func isNumber(cell string) bool {
	_, ok := parseNumber(cell)
	return ok
}

// isGap says that a cell is empty, or is a usual way to write that it has no value.
func isGap(cell string) bool {
	return cell == "" || missing.MatchString(cell) || filler.MatchString(cell)
}

// isName says that a cell could name a column.
func isName(cell string) bool {
	return !isGap(cell) && !isNumber(cell) && !dateOrTime.MatchString(cell)
}

// fold returns what the spellings of a name have in common.
func fold(name string) string {
	return strings.Join(strings.Fields(cases.Fold().String(norm.NFKC.String(name))), " ")
}
