// Package jpeg decodes 8-bit Huffman-coded JPEG files, sequential or
// progressive, into their planes. It is here because image/jpeg refuses several
// legal subsamplings, and allocates for every image.
package jpeg

import (
	"errors"
	"io"
)

// Colour says what an image's planes hold.
type Colour int

// The colour spaces. CMYK and YCCK are stored inverted, as Adobe writes them.
const (
	Gray Colour = iota
	YCbCr
	RGB
	CMYK
	YCCK
)

// Plane is one component, at its own resolution.
type Plane struct {
	Pix                   []byte
	Stride, Width, Height int
	// SpanX and SpanY are the image's size in this plane's pixels, of which the last may be partly outside.
	SpanX, SpanY float64
}

// Decoder decodes one file after another in the same memory. The zero value is ready.
type Decoder struct {
	frame
	rest     []byte // the file, from the next segment on
	quant    [4][blockLen]uint16
	dc, ac   [4]huffman
	bits     bitReader
	storage  [4]storage
	planeSet [4]Plane
}

// frame is what the headers say about one file.
type frame struct {
	width, height    int
	progressive      bool
	components       []component
	mcusX, mcusY     int
	restartInterval  int
	scans            int
	hasJFIF          bool
	hasAdobe         bool
	adobeTransform   byte
	hasHuffmanTables bool
}

type component struct {
	Plane
	id, quantTable byte
	// blocksX and blocksY count its blocks in a minimum coded unit (MCU).
	blocksX, blocksY int
	// across and down count the blocks that hold its pixels, and side is that of a decoded block.
	across, down, side int
	coefficients       []block // of a progressive image
	scales             [blockLen]float32
	scanned            bool
}

type storage struct {
	pixels []byte
	blocks []block
}

var errDamaged = errors.New("damaged JPEG data")

// Begin reads a file up to its frame header, and returns the image's size. The
// file must not change until Finish returns.
func (d *Decoder) Begin(file []byte) (width, height int, err error) {
	d.frame, d.rest = frame{}, file
	d.quant = [4][blockLen]uint16{}
	for i := range d.dc {
		d.dc[i].defined, d.ac[i].defined = false, false
	}
	for d.components == nil {
		ended, err := d.readSegment()
		if err != nil {
			return 0, 0, err
		}
		if ended {
			return 0, 0, errDamaged
		}
	}
	return d.width, d.height, nil
}

// Reduce has each plane decoded at a half, a quarter or an eighth of its size, as far as that
// leaves it so many pixels on its shorter side. It comes between Begin and Finish.
func (d *Decoder) Reduce(leastSide int) {
	for i := range d.components {
		for c := &d.components[i]; c.side > 1 && min(c.SpanX, c.SpanY) >= 2*float64(leastSide); c.side /= 2 {
			c.Plane = Plane{Stride: c.Stride / 2, Width: divideUp(c.Width, 2), Height: divideUp(c.Height, 2), SpanX: c.SpanX / 2, SpanY: c.SpanY / 2}
		}
	}
}

// Bytes is the memory that Finish needs for the image that Begin started.
func (d *Decoder) Bytes() (total int64) {
	for i := range d.components {
		c := &d.components[i]
		if total += int64(d.blocks(c) * c.side * c.side); d.progressive {
			total += int64(d.blocks(c)) * 2 * blockLen // 16 bits for each coefficient
		}
	}
	return total
}

func (f *frame) blocks(c *component) int { return f.mcusX * c.blocksX * f.mcusY * c.blocksY }

// Finish decodes the image that Begin started. The planes are valid until the
// next Begin. A file that is cut off gives io.ErrUnexpectedEOF.
func (d *Decoder) Finish() ([]Plane, Colour, error) {
	d.allocate()
	for ended := false; !ended && (d.progressive || !d.allScanned()); {
		var err error
		if ended, err = d.readSegment(); err != nil {
			return nil, 0, err
		}
	}
	if !d.allScanned() {
		return nil, 0, io.ErrUnexpectedEOF
	}
	for i := range d.components {
		c := &d.components[i]
		across := c.Stride / c.side
		for at := range c.coefficients {
			c.reconstruct(&c.coefficients[at], at%across, at/across)
		}
		d.planeSet[i] = c.Plane
	}
	return d.planeSet[:len(d.components)], d.colour(), nil
}

func (d *Decoder) allocate() {
	for i := range d.components {
		c, kept := &d.components[i], &d.storage[i]
		blocks := d.blocks(c)
		size := blocks * c.side * c.side
		if len(kept.pixels) < size {
			kept.pixels = make([]byte, size)
		}
		c.Pix = kept.pixels[:size]
		if !d.progressive {
			continue
		}
		if len(kept.blocks) < blocks {
			kept.blocks = make([]block, blocks)
		}
		c.coefficients = kept.blocks[:blocks]
		clear(c.coefficients)
	}
}

func (f *frame) allScanned() bool {
	for i := range f.components {
		if !f.components[i].scanned {
			return false
		}
	}
	return true
}

func (f *frame) colour() Colour {
	switch c := f.components; {
	case len(c) == 1:
		return Gray
	case len(c) == 4 && f.hasAdobe && f.adobeTransform != 0:
		return YCCK
	case len(c) == 4:
		return CMYK
	case f.hasJFIF:
		return YCbCr
	case f.hasAdobe && f.adobeTransform == 0, c[0].id == 'R' && c[1].id == 'G' && c[2].id == 'B':
		return RGB
	}
	return YCbCr
}
