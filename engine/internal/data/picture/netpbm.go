package picture

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"image"
	"io"
	"strings"
)

// netpbm is a PBM, PGM, PPM or PAM file, from its first value on.
type netpbm struct {
	*bufio.Reader
	kind                          byte // the digit after the P
	width, height, depth, largest int
}

var errDamagedNetpbm = errors.New("damaged Netpbm data")

func netpbmSignatures() (signatures []string) {
	for kind := '1'; kind <= '7'; kind++ {
		for _, next := range "\n\r\t" {
			signatures = append(signatures, "P"+string(kind)+string(next))
		}
		for _, digit := range "#123456789 \n\r" {
			signatures = append(signatures, "P"+string(kind)+" "+string(digit))
		}
	}
	return signatures
}

// word passes over spaces and comments, and returns up to most characters. It takes the one space after them too.
func (n *netpbm) word(most int) (string, error) {
	var word []byte
	for inComment := false; len(word) < most; {
		c, err := n.ReadByte()
		switch {
		case err != nil && len(word) == 0:
			return "", err
		case inComment || c == '#':
			inComment = err == nil && c != '\n' && c != '\r'
		case c > ' ':
			word = append(word, c)
		case len(word) > 0:
			return string(word), nil
		}
	}
	return string(word), nil
}

func (n *netpbm) number(mostDigits int) (value int, err error) {
	word, err := n.word(mostDigits)
	for _, digit := range []byte(word) {
		if digit < '0' || digit > '9' {
			return 0, errDamagedNetpbm
		}
		value = 10*value + int(digit-'0')
	}
	return value, err
}

func openNetpbm(file io.Reader) (*netpbm, error) {
	const longest = 18
	n := &netpbm{Reader: bufio.NewReader(file), depth: 1, largest: 1}
	magic, err := n.word(2)
	if err != nil {
		return nil, err
	}
	n.kind = magic[1]
	fields := map[string]*int{"WIDTH": &n.width, "HEIGHT": &n.height, "DEPTH": &n.depth, "MAXVAL": &n.largest}
	for word := ""; n.kind == '7' && word != "ENDHDR" && err == nil; {
		if word, err = n.word(2 * longest); fields[word] != nil {
			*fields[word], err = n.number(longest)
		}
	}
	order := map[byte]string{'1': "WIDTH HEIGHT", '4': "WIDTH HEIGHT", '7': ""}
	names, fixed := order[n.kind]
	if !fixed {
		names = "WIDTH HEIGHT MAXVAL"
	}
	for name := range strings.FieldsSeq(names) {
		if err == nil {
			*fields[name], err = n.number(longest)
		}
	}
	if n.kind == '3' || n.kind == '6' {
		n.depth = 3
	}
	if err == nil && (n.depth < 1 || n.depth > 4 || n.largest < 1 || n.largest > 0xffff || max(n.width, n.height) > 1<<30) {
		err = errDamagedNetpbm
	}
	return n, err
}

func netpbmConfig(file io.Reader) (image.Config, error) {
	n, err := openNetpbm(file)
	if err != nil {
		return image.Config{}, err
	}
	return image.Config{Width: n.width, Height: n.height}, nil
}

// row reads a row's values. In PBM, 1 is black.
func (n *netpbm) row(values []int, buffer []byte) (err error) {
	switch {
	case n.kind == '4':
		_, err = io.ReadFull(n, buffer[:(len(values)+7)/8])
	case n.kind > '4' && n.largest > 0xff:
		_, err = io.ReadFull(n, buffer)
	case n.kind > '4':
		_, err = io.ReadFull(n, buffer[:len(values)])
	}
	for i := 0; i < len(values) && err == nil; i++ {
		switch {
		case n.kind == '1':
			values[i], err = n.number(1)
			values[i] ^= 1
		case n.kind < '4':
			values[i], err = n.number(8)
		case n.kind == '4':
			values[i] = int(^buffer[i/8] >> (7 - i%8) & 1)
		case n.largest > 0xff:
			values[i] = int(buffer[2*i])<<8 | int(buffer[2*i+1])
		default:
			values[i] = int(buffer[i])
		}
		if values[i] > n.largest {
			err = fmt.Errorf("%w: a value is above the header's largest", errDamagedNetpbm)
		}
	}
	return err
}

func decodeNetpbm(file io.Reader) (image.Image, error) {
	n, err := openNetpbm(file)
	if err != nil {
		return nil, err
	}
	// A header alone must not claim memory. A value takes at least a bit in a raw PBM file, and a byte in any other.
	least := int64(n.width) * int64(n.height) * int64(n.depth)
	if n.kind == '4' {
		least /= 8
	}
	if file.(*bytes.Reader).Size() < least {
		return nil, io.ErrUnexpectedEOF
	}
	decoded := image.NewNRGBA64(image.Rect(0, 0, n.width, n.height))
	// These say which value is red, green, blue and alpha. One past the pixel's is opaque.
	sources := [...][4]int{1: {0, 0, 0, 1}, 2: {0, 0, 0, 1}, 3: {0, 1, 2, 3}, 4: {0, 1, 2, 3}}[n.depth]
	values, buffer, to := make([]int, n.width*n.depth), make([]byte, 2*n.width*n.depth), decoded.Pix
	for range n.height {
		if err := n.row(values, buffer); err != nil {
			return nil, err
		}
		for x := range n.width {
			for _, source := range sources {
				level := 0xffff
				if source < n.depth {
					level = values[x*n.depth+source] * 0xffff / n.largest
				}
				to[0], to[1], to = byte(level>>8), byte(level), to[2:]
			}
		}
	}
	return decoded, nil
}
