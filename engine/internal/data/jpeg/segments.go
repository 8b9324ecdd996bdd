package jpeg

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"image"
	stdjpeg "image/jpeg"
	"io"
	"sync"
)

// The markers of ITU T.81, table B.1.
const (
	baselineFrame    = 0xc0
	extendedFrame    = 0xc1
	progressiveFrame = 0xc2
	huffmanTables    = 0xc4
	firstArithmetic  = 0xc9
	lastFrame        = 0xcf
	firstRestart     = 0xd0
	startOfImage     = 0xd8
	endOfImage       = 0xd9
	startOfScan      = 0xda
	quantTables      = 0xdb
	restartInterval  = 0xdd
	jfifHeader       = 0xe0
	adobeHeader      = 0xee
)

// nextMarker passes over padding and stray bytes.
func nextMarker(file []byte) (marker byte, rest []byte, err error) {
	for i := 1; i < len(file); i++ {
		if file[i-1] == 0xff && file[i] != 0 && file[i] != 0xff {
			return file[i], file[i+1:], nil
		}
	}
	return 0, nil, io.ErrUnexpectedEOF
}

// nextSegment returns the next marker that has a body, or else the end of the image.
func nextSegment(file []byte) (marker byte, body, rest []byte, err error) {
	for marker = startOfImage; firstRestart <= marker && marker <= startOfImage; {
		if marker, file, err = nextMarker(file); err != nil || marker == endOfImage {
			return marker, nil, file, err
		}
	}
	if len(file) < 2 || len(file) < int(binary.BigEndian.Uint16(file)) {
		return 0, nil, nil, io.ErrUnexpectedEOF
	}
	length := max(int(binary.BigEndian.Uint16(file)), 2)
	return marker, file[2:length], file[length:], nil
}

func (d *Decoder) readSegment() (ended bool, err error) {
	marker, body, rest, err := nextSegment(d.rest)
	if err != nil {
		return false, err
	}
	d.rest = rest
	switch {
	case marker == baselineFrame, marker == extendedFrame, marker == progressiveFrame:
		d.progressive = marker == progressiveFrame
		err = d.readFrame(body)
	case marker == huffmanTables:
		err = d.readHuffmanTables(body)
	case firstArithmetic <= marker && marker <= lastFrame:
		err = errors.New("arithmetic-coded JPEG is not supported")
	case baselineFrame < marker && marker < firstArithmetic:
		err = errors.New("lossless and hierarchical JPEG are not supported")
	case marker == quantTables:
		err = d.readQuantTables(body)
	case marker == startOfScan:
		err = d.readScan(body)
	case marker == restartInterval && len(body) == 2:
		d.restartInterval = int(binary.BigEndian.Uint16(body))
	case marker == jfifHeader && bytes.HasPrefix(body, []byte("JFIF\x00")):
		d.hasJFIF = true
	case marker == adobeHeader && bytes.HasPrefix(body, []byte("Adobe")) && len(body) >= 12:
		d.hasAdobe, d.adobeTransform = true, body[11]
	}
	return marker == endOfImage, err
}

func (f *frame) readFrame(body []byte) error {
	if f.components != nil || len(body) < 6 || len(body) != 6+3*int(body[5]) {
		return errDamaged
	}
	precision, count := body[0], int(body[5])
	f.height, f.width = int(binary.BigEndian.Uint16(body[1:])), int(binary.BigEndian.Uint16(body[3:]))
	switch {
	case precision != 8:
		return fmt.Errorf("%d-bit JPEG is not supported", precision)
	case count != 1 && count != 3 && count != 4:
		return fmt.Errorf("JPEG with %d components is not supported", count)
	}

	f.components = make([]component, count)
	mostX, mostY := 1, 1
	for i := range f.components {
		c, field := &f.components[i], body[6+3*i:]
		c.id, c.blocksX, c.blocksY, c.quantTable = field[0], int(field[1]>>4), int(field[1]&15), field[2]
		if min(c.blocksX, c.blocksY) < 1 || max(c.blocksX, c.blocksY) > 4 || c.quantTable > 3 {
			return errDamaged
		}
		mostX, mostY = max(mostX, c.blocksX), max(mostY, c.blocksY)
	}
	f.mcusX, f.mcusY = divideUp(f.width, mostX*blockSide), divideUp(f.height, mostY*blockSide)
	for i := range f.components {
		c := &f.components[i]
		c.Stride = f.mcusX * c.blocksX * blockSide
		c.Width, c.SpanX = divideUp(f.width*c.blocksX, mostX), float64(f.width*c.blocksX)/float64(mostX)
		c.Height, c.SpanY = divideUp(f.height*c.blocksY, mostY), float64(f.height*c.blocksY)/float64(mostY)
		c.across, c.down, c.side = divideUp(c.Width, blockSide), divideUp(c.Height, blockSide), blockSide
	}
	return nil
}

func divideUp(a, b int) int { return (a + b - 1) / b }

func (d *Decoder) readQuantTables(body []byte) error {
	for len(body) > 0 {
		valueBytes, table := 1+int(body[0]>>4), body[0]&15
		if valueBytes > 2 || table > 3 || len(body) < 1+valueBytes*blockLen {
			return errDamaged
		}
		for k, at := range zigzag {
			d.quant[table][at] = uint16(body[1+k])
			if valueBytes == 2 {
				d.quant[table][at] = binary.BigEndian.Uint16(body[1+2*k:])
			}
		}
		body = body[1+valueBytes*blockLen:]
	}
	return nil
}

func (d *Decoder) readHuffmanTables(body []byte) (err error) {
	d.hasHuffmanTables = true
	for len(body) > 0 && err == nil {
		class, table := body[0]>>4, body[0]&15
		if class > 1 || table > 3 {
			return errDamaged
		}
		tables := [...]*[4]huffman{&d.dc, &d.ac}[class]
		body, err = tables[table].read(body[1:])
	}
	return err
}

// standardHuffmanTables are those of T.81 annex K, which a webcam's frames use
// without saying so. The standard library writes them into every file.
var standardHuffmanTables = sync.OnceValue(func() []byte {
	var file bytes.Buffer
	_ = stdjpeg.Encode(&file, image.NewRGBA(image.Rect(0, 0, 1, 1)), nil) // to memory
	for rest := file.Bytes(); ; {
		marker, body, after, err := nextSegment(rest)
		if marker == huffmanTables || err != nil {
			return body
		}
		rest = after
	}
})
