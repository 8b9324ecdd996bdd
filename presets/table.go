package presets

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// document is a preset file being read. It keeps the first fault found, so
// that reading is a plain list of fields.
type document struct {
	file    string
	text    []byte
	offsets keyOffsets
	err     error
}

// table reads typed, bounded values from one TOML table, whatever the letter case of its keys.
type table struct {
	*document
	path   string // dotted, for finding lines
	label  string // for messages: "[train]", "layer 3"
	values map[string]any
}

func (d *document) table(path, label string, raw any) table {
	t := table{document: d, path: path, label: label, values: map[string]any{}}
	values, ok := raw.(map[string]any)
	if raw != nil && !ok {
		t.fail("", "it must be a table of keys and values, not %s", show(raw))
	}
	for key, value := range values {
		key = strings.ToLower(key)
		if t.has(key) {
			t.fail(key, "%s is given twice; remove one", key)
		}
		t.values[key] = value
	}
	return t
}

func (t table) child(key, label string) table {
	return t.table(join(t.path, key), label, t.values[key])
}

func (t table) line(key string) int { return t.offsets.line(t.text, join(t.path, key)) }

func (t table) fail(key, format string, args ...any) {
	if t.err == nil {
		t.err = fmt.Errorf("%s: line %d: %s: %s", t.file, t.line(key), t.label, fmt.Sprintf(format, args...))
	}
}

func (t table) has(key string) bool { return t.values[key] != nil }

// allow refuses any other key. Call it before require, so that a misspelt key is reported as unknown and not as missing.
func (t table) allow(keys ...string) {
	for _, key := range slices.Sorted(maps.Keys(t.values)) {
		if !slices.Contains(keys, key) {
			t.fail(key, "unknown key %q; the keys here are %s", key, strings.Join(keys, ", "))
		}
	}
}

func (t table) require(keys ...string) {
	for _, key := range keys {
		if !t.has(key) {
			t.fail("", "%s is missing; add it", key)
		}
	}
}

func get[T any](t table, key, kind string, fallback T) T {
	value, ok := t.values[key].(T)
	if ok {
		return value
	}
	if t.has(key) {
		t.fail(key, "%s must be %s, not %s", key, kind, show(t.values[key]))
	}
	return fallback
}

func (t table) boolean(key string, fallback bool) bool { return get(t, key, "true or false", fallback) }

func (t table) string(key, fallback string) string { return get(t, key, "text in quotes", fallback) }

// choice returns one of the options, the first if the key is absent.
func (t table) choice(key string, options ...string) string {
	written := t.string(key, options[0])
	value := strings.NewReplacer("_", "-", " ", "-").Replace(strings.ToLower(strings.TrimSpace(written)))
	if !slices.Contains(options, value) {
		t.fail(key, "unknown %s %q; use %s", key, written, strings.Join(options, ", "))
		return options[0]
	}
	return value
}

// bounds is the numbers that a key takes.
type bounds struct {
	least, most float64
	whole       bool
}

func between(least, most float64) bounds  { return bounds{least: least, most: most} }
func counting(least, most float64) bounds { return bounds{least: least, most: most, whole: true} }

func (t table) check(key string, raw any, b bounds) float64 {
	value, ok := raw.(float64)
	if integer, isInteger := raw.(int64); isInteger {
		value, ok = float64(integer), true
	}
	if ok && value >= b.least && value <= b.most && (!b.whole || value == float64(int64(value))) {
		return value
	}
	if b.whole {
		t.fail(key, "%s must be a whole number from %.0f to %.0f, not %s", key, b.least, b.most, show(raw))
	} else {
		t.fail(key, "%s must be a number from %g to %g, not %s", key, b.least, b.most, show(raw))
	}
	return b.least
}

func (t table) number(key string, fallback float64, b bounds) float64 {
	if !t.has(key) {
		return fallback
	}
	return t.check(key, t.values[key], b)
}

func (t table) integer(key string, fallback int, b bounds) int {
	return int(t.number(key, float64(fallback), b))
}

// numbers returns a list as long as the fallback. One number stands for them all.
func (t table) numbers(key string, fallback []float64, b bounds) []float64 {
	if !t.has(key) {
		return fallback
	}
	list, isList := t.values[key].([]any)
	if !isList {
		list = []any{t.values[key]}
	}
	if len(list) != 1 && len(list) != len(fallback) {
		t.fail(key, "%s has %d numbers; give %d", key, len(list), len(fallback))
		return fallback
	}
	values := make([]float64, len(fallback))
	for i := range values {
		values[i] = t.check(key, list[i%len(list)], b)
	}
	return values
}

// pair returns a height and a width.
func (t table) pair(key string, fallback [2]int, b bounds) [2]int {
	values := t.numbers(key, []float64{float64(fallback[0]), float64(fallback[1])}, b)
	return [2]int{int(values[0]), int(values[1])}
}

func show(value any) string {
	switch value := value.(type) {
	case string:
		return "the text " + strconv.Quote(value)
	case []any:
		return "a list"
	case map[string]any:
		return "a table"
	}
	return fmt.Sprint(value)
}
