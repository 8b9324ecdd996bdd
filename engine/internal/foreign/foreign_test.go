package foreign

import (
	"archive/zip"
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func zipped(member string) string {
	var file bytes.Buffer
	archive := zip.NewWriter(&file)
	_, _ = archive.Create(member)
	_ = archive.Close()
	return file.String()
}

func TestFormatsAreNamedWithTheirCommand(t *testing.T) {
	for _, c := range []struct{ name, content, data, weights string }{
		{"a b.zip", zipped("cats/1.png"), `unzip '`, "unzip"},
		{"$(x).gz", "\x1f\x8b\x08\x00", `\$\(x\).gz`, "gunzip"},
		{"a.TAR.GZ", "\x1f\x8b\x08\x00", "tar -xf", "tar -xf"},
		{"a", strings.Repeat("\xff", 257) + "ustar\x00", "tar -xf", "tar -xf"},
		{"a.bin", zipped("archive/data.pkl"), "torch.load(sys.argv[1], weights_only=True)", "save_file"},
		{"old.pth", "\x80\x02\x8a\x0a\x6c\xfc\x9c", "PyTorch", "weights_only=True"},
		{"a.npz", zipped("x_train.npy"), "NumPy", "safetensors.numpy"},
		{"a.csv", zipped("xl/workbook.xml"), "read_excel", "--load takes"},
		{"a.parquet", "PAR1\x15\x04", "read_parquet", "Parquet"},
		{"a.pkl", "\x80\x04\x95", "pickle", "if you trust it"},
		{"tokens.bin", "\x80\x02\x05\x00", "<nil>", "<nil>"},
		{"a.csv", "PAR1,PAR2\n1,2\n", "<nil>", "<nil>"},
		{"a.txt", "{Enter HAMLET}", "<nil>", "<nil>"},
	} {
		path := filepath.Join(t.TempDir(), c.name)
		if err := os.WriteFile(path, []byte(c.content), 0o600); err != nil {
			t.Fatal(err)
		}
		if data, weights := fmt.Sprint(Data(path)), fmt.Sprint(Weights(path)); !strings.Contains(data, c.data) || !strings.Contains(weights, c.weights) {
			t.Errorf("%s gave %q and %q", c.name, data, weights)
		}
	}
}
