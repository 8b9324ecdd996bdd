package jpeg

import (
	"fmt"
	"io"
)

// maxScans keeps a small file from costing a pass over a large image without end. Encoders write about ten.
const maxScans = 100

// scan is one pass over some components. It codes the coefficients from first
// to last in zigzag order, less their lowest shift bits.
type scan struct {
	bits        *bitReader
	parts       []part
	first, last uint
	shift       uint
	refines     bool // adds one bit to what earlier scans gave
	emptyRun    uint // further blocks that have no new coefficient
}

// part is a component's share in a scan.
type part struct {
	*component
	dc, ac     *huffman
	previousDC int16
	// across and down count its blocks in each unit of the scan.
	across, down int
}

func (d *Decoder) readScan(header []byte) error {
	if d.scans++; d.scans > maxScans {
		return fmt.Errorf("the JPEG has more than %d scans", maxScans)
	}
	if !d.hasHuffmanTables {
		if err := d.readHuffmanTables(standardHuffmanTables()); err != nil {
			return err
		}
	}
	s, err := d.parseScan(header)
	if err != nil {
		return err
	}

	unitsX, unitsY := d.mcusX, d.mcusY
	if only := &s.parts[0]; len(s.parts) == 1 {
		only.across, only.down = 1, 1
		unitsX, unitsY = only.component.across, only.component.down
	}
	d.rest = d.bits.load(d.rest)
	for unit := range unitsX * unitsY {
		if d.restartInterval > 0 && unit > 0 && unit%d.restartInterval == 0 {
			if err := d.restart(&s, unit/d.restartInterval-1); err != nil {
				return err
			}
		}
		s.readUnit(unit%unitsX, unit/unitsX)
		if d.bits.at > d.bits.end {
			if d.bits.at >= noCode && len(d.rest) > 1 {
				return errDamaged
			}
			return io.ErrUnexpectedEOF
		}
	}
	return nil
}

func (d *Decoder) parseScan(header []byte) (scan, error) {
	if len(header) < 6 || len(header) != 4+2*int(header[0]) {
		return scan{}, errDamaged
	}
	s := scan{bits: &d.bits, last: blockLen - 1}
	if band := header[len(header)-3:]; d.progressive {
		s.first, s.last, s.refines, s.shift = uint(band[0]), uint(band[1]), band[2]>>4 != 0, uint(band[2]&15)
		if s.first > s.last || s.last >= blockLen || (s.first == 0) != (s.last == 0) {
			return scan{}, errDamaged
		}
	}
	// Components come in the frame's order, which also tells apart those that share an id.
	next := 0
	for field := header[1 : len(header)-3]; len(field) > 0; field = field[2:] {
		for next < len(d.components) && d.components[next].id != field[0] {
			next++
		}
		if next == len(d.components) {
			return scan{}, errDamaged
		}
		c := &d.components[next]
		next++
		p := part{component: c, dc: &d.dc[field[1]>>4&3], ac: &d.ac[field[1]&3], across: c.blocksX, down: c.blocksY}
		needsDC, needsAC := s.first == 0 && !s.refines, s.last > 0
		if needsDC && !p.dc.defined || needsAC && !p.ac.defined || d.quant[c.quantTable] == [blockLen]uint16{} {
			return scan{}, errDamaged
		}
		if !c.scanned {
			c.scanned, c.scales = true, scalesFor(&d.quant[c.quantTable])
		}
		s.parts = append(s.parts, p)
	}
	return s, nil
}

func (d *Decoder) restart(s *scan, count int) error {
	marker, rest, err := nextMarker(d.rest)
	if err != nil {
		return err
	}
	if int(marker) != firstRestart+count%8 {
		return errDamaged
	}
	d.rest = d.bits.load(rest)
	s.emptyRun = 0
	for i := range s.parts {
		s.parts[i].previousDC = 0
	}
	return nil
}

func (s *scan) readUnit(unitX, unitY int) {
	for i := range s.parts {
		p := &s.parts[i]
		for y := unitY * p.down; y < (unitY+1)*p.down; y++ {
			for x := unitX * p.across; x < (unitX+1)*p.across; x++ {
				if p.coefficients != nil {
					s.readProgressive(p, &p.coefficients[y*(p.Stride/p.side)+x])
					continue
				}
				var b block
				s.readDC(p, &b)
				s.readAC(p.ac, &b)
				p.reconstruct(&b, x, y)
			}
		}
	}
}

func (s *scan) readProgressive(p *part, b *block) {
	switch {
	case s.first == 0 && s.refines:
		b[0] |= int16(s.bits.take(1) << s.shift)
	case s.first == 0:
		s.readDC(p, b)
	case s.refines:
		s.refineAC(p.ac, b)
	default:
		s.readAC(p.ac, b)
	}
}

func (s *scan) readDC(p *part, b *block) {
	if size := s.bits.symbol(p.dc) & 15; size > 0 {
		p.previousDC += signed(window(s.bits.data, s.bits.at), size)
		s.bits.at += size
	}
	b[0] = p.previousDC << s.shift
}

// readAC reads pairs of a run of zeros and a value (T.81, F.2.2.2 and G.1.2.2).
func (s *scan) readAC(table *huffman, b *block) {
	if s.emptyRun > 0 {
		s.emptyRun--
		return
	}
	data, at := s.bits.data, s.bits.at
	// A code is looked up in what is left of the last window, so that the lookup need not wait for the next.
	left := window(data, at)
	for k, last := max(s.first, 1), s.last; k <= last; k++ {
		bits := window(data, at)
		// This is table.decode, which the compiler finds too long to inline.
		entry := uint(table.quick[left>>(64-quickBits)])
		symbol, length := entry&0xff, entry>>8
		if entry == 0 {
			symbol, length = table.decodeLong(bits)
		}
		zeros, size := symbol>>4, symbol&15
		at, left = at+length+size, bits<<((length+size)&63)
		if size == 0 && zeros < 15 {
			s.bits.at = at
			s.emptyRun = 1<<zeros + s.bits.take(zeros) - 1
			return
		}
		if k += zeros; size > 0 {
			b[zigzag[k%blockLen]%blockLen] = signed(bits<<(length&63), size) << (s.shift & 15)
		}
	}
	s.bits.at = at
}

// refineAC adds one bit to the known coefficients, and places new ones of that size among them (G.1.2.3).
func (s *scan) refineAC(table *huffman, b *block) {
	k := s.first
	for ; s.emptyRun == 0 && k <= s.last; k++ {
		symbol := s.bits.symbol(table)
		zeros, value := symbol>>4, int16(0)
		if symbol&15 != 0 {
			value = (int16(s.bits.take(1))*2 - 1) << s.shift
		} else if zeros < 15 {
			s.emptyRun = 1<<zeros + s.bits.take(zeros)
			break
		}
		if k = s.refineUntilZero(b, k, zeros); k <= s.last {
			b[zigzag[k]] = value
		}
	}
	if s.emptyRun > 0 {
		s.emptyRun--
		s.refineUntilZero(b, k, blockLen)
	}
}

// refineUntilZero refines coefficients from k on, passes over some zeros, and returns the place of the next zero.
func (s *scan) refineUntilZero(b *block, k, zeros uint) uint {
	for ; k <= s.last; k++ {
		switch c := &b[zigzag[k]]; {
		case *c > 0:
			*c += int16(s.bits.take(1) << s.shift)
		case *c < 0:
			*c -= int16(s.bits.take(1) << s.shift)
		case zeros == 0:
			return k
		default:
			zeros--
		}
	}
	return k
}
