package presets

import (
	"errors"
	"fmt"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

// Parse reads the text of a preset file. Its errors name the file, the line and the cause.
func Parse(file string, text []byte) (Preset, error) {
	if len(text) > maxFileBytes {
		return Preset{}, fmt.Errorf("%s: it is over 1 MiB, the limit for a preset; is it the right file?", file)
	}
	offsets, err := findKeys(text)
	if err != nil {
		return Preset{}, fmt.Errorf("%s: %w", file, err)
	}
	var values map[string]any
	if err := toml.Unmarshal(text, &values); err != nil {
		if decode, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ := decode.Position()
			file = fmt.Sprintf("%s: line %d", file, line)
		}
		return Preset{}, fmt.Errorf("%s: %w", file, notTOML(err))
	}

	doc := &document{file: file, text: text, offsets: offsets}
	top := doc.table("", "top level", values)
	top.allow("description", "model", "data", "train")
	top.require("model")
	p := Preset{Name: nameOf(file), File: file, TOML: string(text), Description: top.string("description", "")}
	p.Model = parseModel(top.child("model", "[model]"))
	if data := top.child("data", "[data]"); p.IsTransformer() {
		p.Data = parseTokenData(data, p.Model.Transformer)
	} else {
		p.Data = parseData(data, p.Model)
	}
	p.Train = parseTrain(top.child("train", "[train]"))
	if doc.err != nil {
		return Preset{}, doc.err
	}
	return p, nil
}

func notTOML(cause error) error {
	return fmt.Errorf("not valid TOML: %s; `gpubench-tui presets mnist --toml` prints an example", strings.TrimPrefix(cause.Error(), "toml: "))
}
