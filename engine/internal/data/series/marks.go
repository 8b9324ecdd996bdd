package series

import (
	"fmt"
	"math"
)

// settleMarks decides whether numbers like 1.234 and 1,234 have decimals or thousands: by the other numbers in
// their column, else by those in the file, else by the separator. It returns a note if it had to assume.
func settleMarks(columns []*column, separator byte) (note string, err error) {
	var inFile [noMark]bool
	for _, c := range columns {
		withPoint, withComma := c.written[point], c.written[comma]
		if withPoint.line > 0 && withComma.line > 0 {
			return "", fmt.Errorf("%s: %s has a decimal comma, but %s on line %d has a decimal point: write them the same way",
				c.at(withComma.line), quote(withComma.text), quote(withPoint.text), withPoint.line)
		}
		inFile[point] = inFile[point] || withPoint.line > 0
		inFile[comma] = inFile[comma] || withComma.line > 0
	}
	for _, c := range columns {
		shown := [noMark]bool{point: c.written[point].line > 0, comma: c.written[comma].line > 0}
		if !shown[point] && !shown[comma] {
			shown = inFile
		}
		for m, doubt := range c.doubt {
			other := comma - mark(m)
			switch {
			case doubt.line == 0, shown[m] && !shown[other]:
			case shown[other] && !shown[m] && c.written[other].line+c.doubt[other].line > 0 && !c.plausibleAsThousands(mark(m)):
				return "", c.ambiguous(doubt)
			case shown[other] && !shown[m]:
				c.readAsThousands(mark(m))
			case mark(m) == point && separator == ',':
			case c.written[noMark].line > 0, c.doubt[other].line > 0, separator == ',':
				return "", c.ambiguous(doubt)
			case note == "":
				note = fmt.Sprintf("%s: %s is read as a number with decimals; if its mark groups thousands, save the file without such marks.",
					c.at(doubt.line), quote(doubt.text))
			}
		}
	}
	return note, nil
}

// plausibleAsThousands tells 1,234 among 987.5 from a mistyped 23,125 among 23.5: the column's other numbers
// must reach a tenth of the smallest such number of thousands.
func (c *column) plausibleAsThousands(m mark) bool {
	smallest, largestOther := math.Inf(1), 0.0
	doubtful := c.doubtful[m]
	for i, value := range c.values {
		if len(doubtful) > 0 && int(doubtful[0]) == i {
			smallest, doubtful = min(smallest, math.Abs(value)*1000), doubtful[1:]
		} else {
			largestOther = max(largestOther, math.Abs(value))
		}
	}
	return largestOther >= smallest/10
}

func (c *column) readAsThousands(m mark) {
	for _, i := range c.doubtful[m] {
		c.values[i] = math.Round(c.values[i] * 1000)
	}
}

func (c *column) ambiguous(doubt place) error {
	return fmt.Errorf("%s: %s is ambiguous, as its mark may set off decimals or thousands: "+
		"save the file with one kind of decimal mark and no thousands separators", c.at(doubt.line), quote(doubt.text))
}
