package idx

import (
	"bufio"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
)

const (
	maxValues      = 4 << 30
	unsignedByte   = 0x08 // the header's code for the type of the values
	gzipMagic      = "\x1f\x8b"
	maxDeflateGain = 1032 // no deflate stream unpacks to more than this many times its size
	bufferBytes    = 64 << 10
)

var errNotIDX = errors.New("it does not begin with an IDX header")

// array is the content of one IDX file.
type array struct {
	dims   []int
	values []byte
}

func readArray(fsys fs.FS, file File) (array, error) {
	content, err := decode(fsys, file)
	if err != nil {
		return array{}, fmt.Errorf("%q: %w; get a new copy of the file", file.Name, err)
	}
	return content, nil
}

func decode(fsys fs.FS, file File) (array, error) {
	in, err := open(fsys, file)
	if err != nil {
		return array{}, err
	}
	defer in.close()
	dims, err := readHeader(in)
	if err != nil {
		return array{}, err
	}
	headerBytes := int64(4 + 4*len(dims))
	claimed := 1.0 // a float cannot overflow, and is exact below the limit
	for _, dim := range dims {
		claimed *= float64(dim)
	}
	held := in.statedBytes - headerBytes
	if in.gzipped && float64(held) != claimed && claimed <= maxValues {
		// The trailer is wrong for a cut-off file and for one of several members, so count.
		if held, err = countBytes(fsys, file, headerBytes+int64(claimed)+1); err != nil {
			return array{}, err
		}
		held -= headerBytes
	}
	switch {
	case claimed == 0:
		return array{}, fmt.Errorf("its header gives the dimensions %v, which hold nothing", dims)
	case claimed > maxValues:
		return array{}, fmt.Errorf("its header claims %v, more than the file holds or than the limit of 4 GiB", dims)
	case claimed > float64(held):
		return array{}, fmt.Errorf("its header claims %v, or %.0f bytes, more than the file holds (%d)", dims, claimed, held)
	case claimed < float64(held):
		return array{}, fmt.Errorf("its header claims %v, or %.0f bytes, less than the file holds", dims, claimed)
	}
	values := make([]byte, held)
	if _, err := io.ReadFull(in, values); err != nil {
		return array{}, err
	}
	// gzip compares its checksum only at the end of the stream.
	if _, err := io.CopyN(io.Discard, in, 1); err == nil {
		return array{}, fmt.Errorf("its header claims %v, or %.0f bytes, less than the file unpacks to", dims, claimed)
	} else if !errors.Is(err, io.EOF) {
		return array{}, err
	}
	return array{dims: dims, values: values}, nil
}

func readHeader(in io.Reader) ([]int, error) {
	var magic [4]byte
	if _, err := io.ReadFull(in, magic[:]); err != nil || magic[0] != 0 || magic[1] != 0 {
		return nil, errNotIDX
	}
	if magic[2] != unsignedByte {
		return nil, fmt.Errorf("its values are of type 0x%02x, and only unsigned bytes (0x08) are read", magic[2])
	}
	sizes := make([]uint32, magic[3])
	if len(sizes) == 0 || len(sizes) > 4 || binary.Read(in, binary.BigEndian, sizes) != nil {
		return nil, errNotIDX
	}
	dims := make([]int, len(sizes))
	for i, size := range sizes {
		dims[i] = int(size)
	}
	return dims, nil
}

// stream is the unpacked content of a file.
type stream struct {
	io.Reader
	file        fs.File
	gzipped     bool
	statedBytes int64 // the length of the content by the file's size or gzip trailer; 0 when unknown
}

func (s *stream) close() { _ = s.file.Close() }

func open(fsys fs.FS, file File) (*stream, error) {
	if file.Bytes == 0 {
		return nil, errors.New("it is empty, a broken link or not a file")
	}
	handle, err := fsys.Open(file.Name)
	if err != nil {
		return nil, err
	}
	buffered := bufio.NewReaderSize(handle, bufferBytes)
	in := &stream{Reader: buffered, file: handle, statedBytes: file.Bytes}
	if magic, _ := buffered.Peek(len(gzipMagic)); string(magic) != gzipMagic {
		return in, nil
	}
	if in.Reader, err = gzip.NewReader(buffered); err != nil {
		in.close()
		return nil, err
	}
	in.gzipped, in.statedBytes = true, trailerBytes(handle, file.Bytes)
	return in, nil
}

// trailerBytes returns the unpacked length that a gzip file states at its end, or 0 if that is impossible.
func trailerBytes(file fs.File, size int64) int64 {
	var trailer [4]byte
	seekable, ok := file.(io.ReaderAt)
	if !ok {
		return 0
	}
	if n, _ := seekable.ReadAt(trailer[:], size-4); n != len(trailer) {
		return 0
	}
	if stated := int64(binary.LittleEndian.Uint32(trailer[:])); stated <= size*maxDeflateGain {
		return stated
	}
	return 0
}

// countBytes unpacks up to limit bytes of a file without keeping them.
func countBytes(fsys fs.FS, file File, limit int64) (int64, error) {
	in, err := open(fsys, file)
	if err != nil {
		return 0, err
	}
	defer in.close()
	count, err := io.Copy(io.Discard, io.LimitReader(in, limit))
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return count, nil
	}
	return count, err
}
