package series

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"regexp"
	"slices"
	"strings"
)

// Pictures is a table with a square image in each row, as Kaggle's MNIST is.
type Pictures struct {
	Side, Channels int
	Pixels         []byte // one image after another, each with its channels side by side
	Labels         []int32
	Classes        []string
	// Understood says how the file was read.
	Understood string
	Notes      []string
	File       File
}

// Without names that say so, a table's columns are taken for pixels only if they are as many as MNIST's.
const leastNamedSide, leastUnnamedSide = 4, 28

var (
	pixelName = regexp.MustCompile(`(?i)^(pixel|pix|px)[ _.]?\d+([_.,x]\d+)?$|^\d+x\d+$`)
	className = regexp.MustCompile(`(?i)^(labels?|class(es)?|target|digit|category|emotion|y)$`)
)

// square returns the side and the channels of an image of so many values, or zeros.
func square(values, leastSide int) (side, channels int) {
	for _, channels := range []int{1, 3} {
		if side := int(math.Sqrt(float64(values / channels))); side*side*channels == values && side >= leastSide {
			return side, channels
		}
	}
	return 0, 0
}

// namedPixels returns the columns whose names say that they are an image's, or nil.
func (l layout) namedPixels() (columns []int) {
	for c, name := range l.names {
		if pixelName.MatchString(name) {
			columns = append(columns, c)
		}
	}
	if side, _ := square(len(columns), leastNamedSide); side == 0 {
		return nil
	}
	return columns
}

// packedPixels returns the column whose cells each hold a whole image, with spaces between the values, as FER2013's do, or -1.
func (l layout) packedPixels() int {
	return slices.IndexFunc(l.example.cells[:min(len(l.example.cells), len(l.names))], func(cell string) bool {
		values := strings.Fields(cell)
		side, _ := square(len(values), leastUnnamedSide)
		return side > 0 && !slices.ContainsFunc(values, func(value string) bool { return !isNumber(value) })
	})
}

// firstColumn is the first after any row names.
func (l layout) firstColumn() int {
	if l.rowNames {
		return 1
	}
	return 0
}

func (l layout) holdsPixels() bool {
	side, _ := square(len(l.names)-l.firstColumn()-1, leastUnnamedSide)
	return l.namedPixels() != nil || l.packedPixels() >= 0 || side > 0 && l.bytes
}

// HoldsPictures says whether a regular file starts as a table of Pictures does.
func HoldsPictures(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	in, err := openRows(file, "")
	return err == nil && in.holdsPixels()
}

// ReadPictures reads a table of Pictures. If labelColumn is empty, it guesses the column from the names and values.
func ReadPictures(ctx context.Context, path, labelColumn string) (*Pictures, error) {
	p := &Pictures{}
	var err error
	p.File, err = readFile(ctx, path, func(file io.Reader) error { return p.parse(file, labelChoice{name: strings.TrimSpace(labelColumn)}) })
	return p, err
}

func (p *Pictures) parse(file io.Reader, label labelChoice) error {
	in, err := openRows(file, label.name)
	if err != nil {
		return err
	}
	if label.name == "" {
		if label.name, err = in.guessLabel(); err != nil {
			return err
		}
	}
	s, err := newSheet(in.layout, label)
	if err != nil {
		return err
	}
	columns, each := in.pixelColumns()
	columns = slices.DeleteFunc(columns, func(c int) bool { return c == s.labelColumn })
	if p.Side, p.Channels = square(len(columns)*each, leastNamedSide); p.Side == 0 {
		return errors.New("--label-column names one of the pixels: name the column of the classes")
	}

	err = in.each(func(row record, last bool) error {
		if last && row.filled() <= max(columns[len(columns)-1], s.labelColumn) {
			p.Notes = append(p.Notes, cutShortNote(row))
			return nil
		}
		for _, c := range columns {
			if err := p.add(row.cell(c), each, in.fractions); err != nil {
				return fmt.Errorf("%s: %w", s.columns[c].at(row.line), err)
			}
		}
		return s.labels.add(row.line, row.cell(s.labelColumn))
	})
	if err == nil {
		err = s.labels.settle(s.columns[s.labelColumn])
	}
	if err != nil {
		return err
	}
	if slices.Max(p.Pixels) == 1 { // black and white
		for i := range p.Pixels {
			p.Pixels[i] *= 255
		}
	}
	p.Labels, p.Classes = s.labels.rows, s.labels.names()
	p.Understood = fmt.Sprintf("an image of %d x %d%s in each row, %s, with its class in %s", p.Side, p.Side, p.interleave(), in.describe(), s.labels.column)
	return nil
}

// pixelColumns returns the columns that may hold pixels, and how many values each of their cells has.
func (l layout) pixelColumns() (columns []int, each int) {
	if packed := l.packedPixels(); packed >= 0 {
		return []int{packed}, len(strings.Fields(l.example.cells[packed]))
	}
	if named := l.namedPixels(); named != nil {
		return named, 1
	}
	for c := l.firstColumn(); c < len(l.names); c++ {
		columns = append(columns, c)
	}
	return columns, 1
}

// add appends the values in a cell, which must have so many.
func (p *Pictures) add(cell string, count int, fractions bool) error {
	values := []string{cell}
	if count > 1 {
		values = strings.Fields(cell)
	}
	if len(values) != count {
		return fmt.Errorf("it has %d values, and other images have %d: correct it, or delete the line", len(values), count)
	}
	for _, value := range values {
		level, ok := parseLevel(value, fractions)
		if !ok {
			return fmt.Errorf("%s is no pixel: give whole numbers from 0 to 255, or fractions from 0 to 1", quote(value))
		}
		p.Pixels = append(p.Pixels, level)
	}
	return nil
}

func parseLevel(cell string, fractions bool) (byte, bool) {
	if len(cell) == 1 && cell[0] == '0' { // a shortcut for the commonest value
		return 0, true
	}
	n, ok := parsePlain(cell)
	if fractions {
		return byte(math.Round(n.value * 255)), ok && n.value >= 0 && n.value <= 1
	}
	return byte(n.value), ok && isLevel(n.value)
}

func isLevel(value float64) bool { return isWhole(value) && value >= 0 && value <= 255 }

// guessLabel returns the name or the number of the column that holds the classes.
func (l layout) guessLabel() (string, error) {
	var others []int
	packed := l.packedPixels()
	for c, name := range l.names {
		if className.MatchString(name) {
			return name, nil
		}
		if c != packed && !pixelName.MatchString(name) && !counterName.MatchString(wordsOf(name)) {
			others = append(others, c)
		}
	}
	if l.namedPixels() == nil && packed < 0 { // a corner pixel is either mostly blank or very varied
		others = slices.DeleteFunc([]int{l.firstColumn(), len(l.names) - 1}, func(c int) bool { return !l.fewValues[c] })
	}
	if len(others) != 1 {
		return "", errors.New("its rows are images, but no one column is plainly their class: name it with --label-column, or use a file that has one")
	}
	return fmt.Sprint("column ", others[0]+1), nil
}

// interleave puts colours side by side if they come plane after plane, as CIFAR's do, and says which it was.
// The order is the one in which pixels differ less from those below them.
func (p *Pictures) interleave() string {
	if p.Channels == 1 {
		return ""
	}
	roughness := func(lag int) (sum int) {
		for i := lag; i < min(len(p.Pixels), 1<<20); i++ {
			sum += int(max(p.Pixels[i], p.Pixels[i-lag]) - min(p.Pixels[i], p.Pixels[i-lag]))
		}
		return sum
	}
	if roughness(3*p.Side) <= roughness(p.Side) {
		return " RGB pixels"
	}
	pixels := p.Side * p.Side
	planes := make([]byte, 3*pixels)
	for image := range slices.Chunk(p.Pixels, len(planes)) {
		copy(planes, image)
		for i, level := range planes {
			image[i%pixels*3+i/pixels] = level
		}
	}
	return " pixels in three planes"
}
