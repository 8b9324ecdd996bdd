// Package foreign names files in formats that are not read, with the one command that converts each.
// It looks only at a file's first bytes and its name, and so never unpickles.
package foreign

import (
	"archive/zip"
	"cmp"
	"errors"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"
	"golang.org/x/text/encoding/charmap"
)

// format is told by a pattern of its first bytes, one character for each, and by its name or its members' if that is not enough.
type format struct {
	magic, name, member string
	what                string
	// The remedies, in which FILE stands for the path. Without one for weights, that for data serves.
	data, weights string
}

func python(code string) string { return `convert it with: python -c "import sys; ` + code + `" FILE` }

func viaPandas(function string) string {
	return python("import pandas; pandas." + function + "(sys.argv[1]).to_csv('data.csv', index=False)")
}

// toIDX writes the arrays x and y as IDX files in the current folder.
const toIDX = "import numpy as np; [open(f'train-{n}-ubyte', 'wb').write(np.array([2048 + a.ndim, *a.shape], '>u4').tobytes() + a.astype('u1').tobytes()) " +
	"for n, a in (('images-idx3', np.asarray(x)), ('labels-idx1', np.ravel(y)))]"

const (
	zipMagic   = `PK\x03\x04`
	imagesHint = "if it holds images of 0 to 255 and then labels, "
	exportHint = "save its images in a folder for each class, or its table as CSV"
)

var fromTorch = format{
	what: "a file of PyTorch's torch.save, which holds a pickle",
	data: imagesHint + python("import torch; x, y = torch.load(sys.argv[1], weights_only=True); "+toIDX),
	weights: python("import torch; from safetensors.torch import save_file; w = torch.load(sys.argv[1], 'cpu', weights_only=True); " +
		"w = next((w[k] for k in ('state_dict', 'model_state_dict', 'model') if k in w), w); " +
		"save_file({k: v.contiguous().clone() for k, v in w.items()}, 'weights.safetensors')"),
}

func (f format) told(magic, member string) format { f.magic, f.member = magic, member; return f }

func archive(magic, name, what, command string) format {
	return format{magic: magic, name: name, what: what, data: "unpack it with: " + command + " FILE"}
}

const tarName = `\.t(ar\.\w+|gz|bz2?|xz|zst)$`

var formats = []format{
	fromTorch.told(zipMagic, `/data\.pkl$`),
	fromTorch.told(`\x80\x02\x8a\x0a\x6c\xfc`, ""),
	{
		magic: zipMagic, member: `\.npy$`, what: "a NumPy .npz archive",
		data: imagesHint + python("import numpy; f = numpy.load(sys.argv[1]); k = [k for k in f if 'train' in k] or list(f); "+
			"x, y = sorted((f[n] for n in k[:2]), key=lambda a: -a.size); "+toIDX),
		weights: python("import numpy; from safetensors.numpy import save_file; save_file(dict(numpy.load(sys.argv[1])), 'weights.safetensors')"),
	},
	{magic: zipMagic, member: `^xl/|^content\.xml$`, what: "a spreadsheet", data: viaPandas("read_excel")},
	{magic: zipMagic, name: `\.keras$`, what: "a Keras model", data: exportHint, weights: "its layers have other names than PyTorch's, so train with --save instead"},
	archive(zipMagic, "", "a zip archive", "unzip"),
	archive(`\x1f\x8b\x08|BZh[1-9]|\xfd7zXZ|\x28\xb5\x2f\xfd`, tarName, "a tar archive", "tar -xf"),
	archive(`.{257}ustar[\x00 ]`, "", "a tar archive", "tar -xf"),
	archive(`\x1f\x8b\x08`, "", "compressed with gzip", "gunzip -k"),
	archive(`BZh[1-9]1AY`, "", "compressed with bzip2", "bunzip2 -k"),
	archive(`\xfd7zXZ`, "", "compressed with xz", "unxz -k"),
	archive(`\x28\xb5\x2f\xfd`, "", "compressed with zstd", "unzstd"),
	archive(`7z\xbc\xaf`, "", "a 7z archive", "7z x"),
	archive(`Rar!\x1a`, "", "a RAR archive", "unrar x"),
	{magic: `\x93NUMPY`, what: "a NumPy .npy array", data: "if it is a table, " + python("import numpy; numpy.savetxt('data.csv', numpy.load(sys.argv[1]), delimiter=',')")},
	{magic: `\xd0\xcf\x11\xe0`, what: "an Excel workbook, or another old Office file", data: viaPandas("read_excel")},
	{magic: `PAR1[\x00-\x1f]`, what: "a Parquet file", data: viaPandas("read_parquet")},
	{magic: `ARROW1\x00`, what: "an Arrow or Feather file", data: viaPandas("read_feather")},
	{magic: `\x89HDF`, what: "an HDF5 file", data: "if pandas wrote it, " + viaPandas("read_hdf") + "; otherwise " + exportHint,
		weights: "Keras's layers have other names than PyTorch's, so train with --save instead"},
	{magic: `MATLAB \d\.\d MAT`, what: "a MATLAB file", data: "in MATLAB, write its table with: writematrix(M, 'data.csv')"},
	{magic: `SQLite format 3`, what: "an SQLite database", data: "export a table with: sqlite3 -header -csv FILE 'select * from TABLE' > data.csv"},
	{magic: `\s*\{`, name: `\.(jsonl|ndjson)$`, what: "JSON lines", data: python("import pandas; pandas.read_json(sys.argv[1], lines=True).to_csv('data.csv', index=False)")},
	{magic: `\s*[\[{]`, name: `\.json$`, what: "JSON", data: viaPandas("read_json"), weights: "name the .safetensors file beside it"},
	{magic: `GGUF[\x00-\x09]`, what: "a GGUF model", data: exportHint, weights: "use the model.safetensors that it was made from"},
	{name: `\.onnx$`, what: "an ONNX model", data: exportHint, weights: "use the weights that it was exported from, saved with safetensors.torch.save_file"},
	{name: `\.tfrecords?(-\d+-of-\d+)?$`, what: "a TFRecord file", data: exportHint},
	{magic: `\x80[\x02-\x05]`, name: `\.(p|pkl|pickle|pth?|ckpt)$|^[^.]*$`, what: "a Python pickle, which can run any code when it is read",
		data: "if you trust it and it holds a table, " + viaPandas("read_pickle"), weights: "if you trust it, load it in Python and write it with safetensors.torch.save_file"},
}

// Data returns nil unless a file given as a dataset is in such a format. Its error starts with "it is".
func Data(path string) error {
	return explain(path, func(f format) string { return f.data })
}

// Weights is Data for a file given as weights.
func Weights(path string) error {
	return explain(path, func(f format) string {
		if f.weights == "" && !strings.HasPrefix(f.data, "unpack") {
			return "--load takes a .safetensors file"
		}
		return cmp.Or(f.weights, f.data)
	})
}

func explain(path string, remedy func(format) string) error {
	start := firstBytes(path)
	matches := func(pattern, text string) bool { return regexp.MustCompile("(?s)" + pattern).MatchString(text) }
	for _, f := range formats {
		if start == "" || !matches("^(?:"+f.magic+")", start) || !matches(f.name, strings.ToLower(filepath.Base(path))) {
			continue
		}
		if f.member == "" || slices.ContainsFunc(members(path), func(name string) bool { return matches(f.member, name) }) {
			argument := shellquote.Join(path)
			if strings.HasPrefix(path, "-") {
				argument = "./" + argument
			}
			return errors.New("it is " + f.what + "; " + strings.ReplaceAll(remedy(f), "FILE", argument))
		}
	}
	return nil
}

// firstBytes returns a character for each byte. It returns none of a pipe, which cannot be read twice.
func firstBytes(path string) string {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	start, _ := io.ReadAll(charmap.ISO8859_1.NewDecoder().Reader(io.LimitReader(file, 512))) // its reader will report any fault
	return string(start)
}

// members returns the first names in a zip archive.
func members(path string) (names []string) {
	archive, err := zip.OpenReader(path)
	if err != nil {
		return nil
	}
	defer archive.Close()
	for _, file := range archive.File[:min(len(archive.File), 16)] {
		names = append(names, file.Name)
	}
	return names
}
