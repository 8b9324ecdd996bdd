package jpeg

import (
	"bytes"
	"encoding/binary"
)

const (
	longestCode = 16
	quickBits   = 10
	// noCode is the length of what no code matches: enough to run past any data.
	noCode = 1 << 40
)

// huffman is a canonical code.
type huffman struct {
	defined bool
	// quick has length<<8 | symbol under every quickBits bits that start with a code, and else 0.
	quick [1 << quickBits]uint16
	// A code of some length is below end[length], and its symbol is at code + offset[length].
	end, offset [longestCode + 1]int
	symbols     []byte
}

// read takes one table from the start of body, and returns what follows.
func (h *huffman) read(body []byte) ([]byte, error) {
	if len(body) < longestCode {
		return nil, errDamaged
	}
	*h = huffman{defined: true, symbols: body[longestCode:]}
	code, index := 0, 0
	for length := 1; length <= longestCode; length++ {
		count := int(body[length-1])
		if code+count > 1<<length || index+count > len(h.symbols) {
			return nil, errDamaged
		}
		h.end[length], h.offset[length] = code+count, index-code
		if spare := quickBits - length; spare >= 0 {
			for i := range count << spare {
				h.quick[code<<spare+i] = uint16(length)<<8 | uint16(h.symbols[index+i>>spare])
			}
		}
		code, index = (code+count)<<1, index+count
	}
	return h.symbols[index:], nil
}

// decode returns the symbol whose code starts window, and that code's length.
func (h *huffman) decode(window uint64) (symbol, length uint) {
	if entry := uint(h.quick[window>>(64-quickBits)]); entry != 0 {
		return entry & 0xff, entry >> 8
	}
	return h.decodeLong(window)
}

func (h *huffman) decodeLong(window uint64) (symbol, length uint) {
	for length = quickBits + 1; length <= longestCode; length++ {
		if code := int(window >> (64 - length)); code < h.end[length] {
			return uint(h.symbols[code+h.offset[length]]), length
		}
	}
	return 0, noCode
}

// bitReader reads the coded data between two markers. It reads zeros past the
// end, so that needs checking only once for each block.
type bitReader struct {
	data    []byte
	at, end uint // in bits
}

// load takes the data that starts file, without its stuffed bytes, and returns the file from the next marker on.
func (r *bitReader) load(file []byte) (rest []byte) {
	r.data = r.data[:0]
	for {
		i := bytes.IndexByte(file, 0xff)
		if i < 0 {
			i = len(file)
		}
		r.data, file = append(r.data, file[:i]...), file[i:]
		if len(file) < 2 || file[1] != 0 {
			break
		}
		r.data, file = append(r.data, 0xff), file[2:]
	}
	r.at, r.end = 0, uint(len(r.data))*8
	r.data = append(r.data, make([]byte, 8)...)
	return file
}

// window returns at least 57 bits from a position on, in the high end of a word.
func window(data []byte, at uint) uint64 {
	if start := at >> 3; start+8 <= uint(len(data)) {
		return binary.BigEndian.Uint64(data[start:start+8]) << (at & 7)
	}
	return 0
}

func (r *bitReader) take(count uint) uint {
	bits := window(r.data, r.at) >> (64 - count)
	r.at += count
	return uint(bits)
}

func (r *bitReader) symbol(h *huffman) uint {
	symbol, length := h.decode(window(r.data, r.at))
	r.at += length
	return symbol
}

// signed reads a number of 1 to 15 bits from the high end of a word. A leading 0 makes it negative.
func signed(bits uint64, size uint) int16 {
	negative := ^(int64(bits) >> 63)
	return int16(int64(bits>>((64-size)&63)) - negative&(1<<(size&63)-1))
}
