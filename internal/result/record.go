package result

import (
	"encoding/json"
	"io"
)

// Schema is the version of the format that this build writes.
const Schema = 1

// Record is the contents of a result file.
type Record struct {
	Schema int   `json:"schema"`
	Runs   []Run `json:"runs"`
}

// Encode writes runs as a record.
func Encode(to io.Writer, runs []Run) error {
	encoder := json.NewEncoder(to)
	encoder.SetIndent("", " ")
	return encoder.Encode(Record{Schema: Schema, Runs: append([]Run{}, runs...)})
}
