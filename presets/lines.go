package presets

import (
	"bytes"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"
)

// keyOffsets maps each dotted path of a valid TOML text, in lower case, to
// where it is written. Array elements count from 0: "model.layers.2.kernel".
type keyOffsets map[string]uint32

func findKeys(text []byte) keyOffsets {
	offsets := keyOffsets{}
	elements := map[string]int{}
	var parser unstable.Parser
	parser.Reset(text)
	for section := ""; parser.NextExpression(); {
		switch node := parser.Expression(); node.Kind {
		case unstable.Table:
			section = offsets.addKey("", node)
		case unstable.ArrayTable:
			array := offsets.addKey("", node)
			section = join(array, strconv.Itoa(elements[array]))
			offsets[section] = offsets[array]
			elements[array]++
		default:
			offsets.addValue(section, node)
		}
	}
	return offsets
}

func (o keyOffsets) addKey(path string, node *unstable.Node) string {
	for parts := node.Key(); parts.Next(); {
		path = join(path, strings.ToLower(string(parts.Node().Data)))
		o[path] = parts.Node().Raw.Offset
	}
	return path
}

func (o keyOffsets) addValue(path string, node *unstable.Node) {
	switch node.Kind {
	case unstable.KeyValue:
		o.addValue(o.addKey(path, node), node.Value())
	case unstable.InlineTable:
		o[path] = node.Raw.Offset
		for fields := node.Children(); fields.Next(); {
			o.addValue(path, fields.Node())
		}
	case unstable.Array:
		for i, elements := 0, node.Children(); elements.Next(); i++ {
			o.addValue(join(path, strconv.Itoa(i)), elements.Node())
		}
	}
}

// line returns the line of a path or, if it is not written, of the nearest one above it.
func (o keyOffsets) line(text []byte, path string) int {
	for {
		if offset, ok := o[path]; ok {
			return 1 + bytes.Count(text[:offset], []byte("\n"))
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
