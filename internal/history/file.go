package history

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"io"
	"os"

	"gpubench-tui/internal/result"
)

// A saved run is an ordinary result file on two lines. The second has the
// curves, which are most of its bytes. The first has the rest, and the second's
// checksum, so that a listing knows the file to be whole while parsing a tenth of it.

const opening = `{"schema":%d,"curves_crc32":%d,`

type curves struct {
	FirstLosses []*float64     `json:"first_losses"`
	Epochs      []result.Epoch `json:"epochs"`
	Series      result.Series  `json:"series"`
}

// brief hides a run's curves behind fields that are never written.
type brief struct {
	result.Run
	FirstLosses struct{} `json:"first_losses,omitzero"`
	Epochs      struct{} `json:"epochs,omitzero"`
	Series      struct{} `json:"series,omitzero"`
}

func encode(run result.Run) ([]byte, error) {
	first, err := json.Marshal(brief{Run: run})
	if err != nil {
		return nil, err
	}
	second, err := json.Marshal(curves{run.FirstLosses, run.Epochs, run.Series})
	if err != nil {
		return nil, err
	}
	second = fmt.Appendf(nil, ",%s]}\n", second[1:])
	return fmt.Appendf(nil, opening+`"runs":[%s`+"\n%s", result.Schema, crc32.ChecksumIEEE(second), first[:len(first)-1], second), nil
}

// readBrief reads a file whole only if it is not as encode left it.
func readBrief(path string) ([]result.Run, error) {
	if first, ok := firstLine(path); ok {
		if runs, err := result.Decode(append(first, "}]}"...)); err == nil {
			return runs, nil
		}
	}
	return result.ReadFile(path)
}

// firstLine returns a file's first line if its checksum is that of the rest.
func firstLine(path string) (line []byte, ok bool) {
	file, err := os.Open(path)
	if err != nil {
		return nil, false
	}
	defer file.Close()
	const largestBytes = 16 << 20
	reader, sum := bufio.NewReaderSize(io.LimitReader(file, largestBytes), 16<<10), crc32.NewIEEE()
	if line, err = reader.ReadBytes('\n'); err != nil {
		return nil, false
	}
	if _, err := reader.WriteTo(sum); err != nil {
		return nil, false
	}
	return line, bytes.HasPrefix(line, fmt.Appendf(nil, opening, result.Schema, sum.Sum32()))
}
