package presets

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"
)

// The limits of a file's structure, each well above what a valid preset needs. Without
// them, the memory of the paths and the decoder's time grow with the square of the text.
const (
	maxDepth    = 16
	maxKeyBytes = 100
	maxEntries  = 20_000 // keys, tables and lists
)

// keyOffsets maps each dotted path of a TOML text, in lower case, to where it is
// written. Array elements count from 0: "model.layers.2.kernel".
type keyOffsets map[string]uint32

// keyFinder walks a text's expressions, and stops at the first that is past a limit.
type keyFinder struct {
	text    []byte
	offsets keyOffsets
	entries int
	offset  uint32 // of the latest key
	err     error
}

// keyPath is a dotted path, with the number of its parts.
type keyPath struct {
	dotted string
	depth  int
}

// findKeys refuses a text that has bad syntax or is past a limit. The decoder is safe on any other.
func findKeys(text []byte) (keyOffsets, error) {
	f := keyFinder{text: text, offsets: keyOffsets{}}
	elements := map[keyPath]int{}
	var parser unstable.Parser
	parser.Reset(text)
	for section := (keyPath{}); f.err == nil && parser.NextExpression(); {
		switch node := parser.Expression(); node.Kind {
		case unstable.Table:
			section = f.addKey(keyPath{}, node)
		case unstable.ArrayTable:
			array := f.addKey(keyPath{}, node)
			section = keyPath{join(array.dotted, strconv.Itoa(elements[array])), array.depth + 1}
			f.offsets[section.dotted] = f.offset
			elements[array]++
		default:
			f.addValue(section, node)
		}
	}
	if syntax, ok := errors.AsType[*unstable.ParserError](parser.Error()); ok {
		offset := min(cap(text)-cap(syntax.Highlight), len(text)) // it is a slice of the text, or nil at its end
		return nil, fmt.Errorf("line %d: %w", lineAt(text, max(offset, 0)), notTOML(syntax))
	}
	return f.offsets, cmp.Or(f.err, parser.Error())
}

// enter returns the path of one more entry, and checks the limits.
func (f *keyFinder) enter(parent keyPath, name string) keyPath {
	path := keyPath{join(parent.dotted, name), parent.depth + 1}
	f.entries++
	switch {
	case len(name) > maxKeyBytes:
		f.refuse("the key that begins %.20q is longer than %d bytes", name, maxKeyBytes)
	case path.depth > maxDepth:
		f.refuse("the key that begins %.20q is nested deeper than %d levels", path.dotted, maxDepth)
	case f.entries > maxEntries:
		f.refuse("it has more than %d keys, tables and lists", maxEntries)
	}
	return path
}

func (f *keyFinder) refuse(format string, args ...any) {
	f.err = fmt.Errorf("line %d: %s, the limit for a preset; is it the right file?", lineAt(f.text, int(f.offset)), fmt.Sprintf(format, args...))
}

func (f *keyFinder) addKey(path keyPath, node *unstable.Node) keyPath {
	for parts := node.Key(); f.err == nil && parts.Next(); {
		f.offset = parts.Node().Raw.Offset
		path = f.enter(path, strings.ToLower(string(parts.Node().Data)))
		f.offsets[path.dotted] = f.offset
	}
	return path
}

func (f *keyFinder) addValue(path keyPath, node *unstable.Node) {
	switch node.Kind {
	case unstable.KeyValue:
		f.addValue(f.addKey(path, node), node.Value())
	case unstable.InlineTable:
		f.offsets[path.dotted] = node.Raw.Offset
		for fields := node.Children(); f.err == nil && fields.Next(); {
			f.addValue(path, fields.Node())
		}
	case unstable.Array:
		for i, elements := 0, node.Children(); f.err == nil && elements.Next(); i++ {
			if element := elements.Node(); element.Kind == unstable.InlineTable || element.Kind == unstable.Array {
				f.addValue(f.enter(path, strconv.Itoa(i)), element)
			}
		}
	}
}

func lineAt(text []byte, offset int) int { return 1 + bytes.Count(text[:offset], []byte("\n")) }

// line returns the line of a path or, if it is not written, of the nearest one above it.
func (o keyOffsets) line(text []byte, path string) int {
	for {
		if offset, ok := o[path]; ok {
			return lineAt(text, int(offset))
		}
		dot := strings.LastIndexByte(path, '.')
		if dot < 0 {
			return 1
		}
		path = path[:dot]
	}
}

func join(path, key string) string {
	if path == "" {
		return key
	}
	return path + "." + key
}
