package e2e

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	account "os/user"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gpubench-tui/internal/test/emulator"
	"gpubench-tui/internal/version"
)

// reader is a user who has the files, programs and hosts that the manual names. Every machine has two emulated GPUs.
type reader struct{ network }

func newReader(t *testing.T, p page) reader {
	noDownloads := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(noDownloads.Close)
	// A card with no tensor cores has no kernels to check at the model's full size, which would take the emulator hours.
	env := append(emulator.Env(t, 2, "GPUBENCH_EMULATED_COMPUTE=61", "GPUBENCH_EMULATED_MEMORY=80000000000"), "GPUBENCH_MIRROR="+noDownloads.URL)

	r := reader{newNetwork(t)}
	r.env = append(slices.DeleteFunc(r.env, func(v string) bool { return v == "CUDA_VISIBLE_DEVICES=" }), env...)
	r.must(os.Symlink(binary, filepath.Join(r.home, "bin", "gpubench-tui")))
	r.furnish()
	r.tool("go", `[ "$*" = "run ." ] && exec gpubench-tui`)
	r.tool("pgrep", `sleep 2 >/dev/null 2>&1 & echo $!`)
	if strings.Contains(p.text, ".tar.gz") {
		release, _, _ := strings.Cut(version.String(), "+")
		pack := exec.Command("sh", "-ec", `mkdir "$0"; cp "$1" "$0"; tar -c "$0" | gzip -1 >"$0.tar.gz"; rm -r "$0"`,
			"gpubench-tui-"+release+"-linux-amd64", binary)
		pack.Dir = r.home
		r.must(pack.Run())
	}

	var rented machine
	for _, name := range []string{"t4", "v100", "10.0.0.5"} {
		rented = r.add(name, machineOptions{env: env, client: "ProxyCommand none"})
		rented.furnish()
		rented.write(".profile", `PATH="$HOME/bin:$PATH"`)
	}
	// Any other name leads nowhere. Of two ports or users ssh takes the first, so a rental site's line reaches its host.
	r.write("ssh_config", r.read("ssh_config")+"Host *\nProxyCommand false\n")
	me, err := account.Current()
	r.must(err)
	r.must(os.Rename(filepath.Join(r.home, "bin", "ssh"), filepath.Join(r.home, "bin", "known-ssh")))
	r.tool("ssh", fmt.Sprintf(`case "$*" in *10.0.0.5*) set -- -p %d -l '%s' "$@" ;; esac; exec known-ssh "$@"`, rented.port, me.Username))
	return r
}

// furnish gives a machine small stand-ins for the reader's data and script, and for the datasets that are downloaded.
func (u user) furnish() {
	random := rand.New(rand.NewPCG(1, 2))
	for i := range 20 {
		picture := image.NewGray(image.Rect(0, 0, 8, 8))
		for p := range picture.Pix {
			picture.Pix[p] = uint8(random.Uint32())
		}
		var file bytes.Buffer
		u.must(png.Encode(&file, picture))
		name := fmt.Sprintf("%s/%d.png", []string{"cats", "dogs"}[i%2], i)
		u.write("photos/"+name, file.String())
		u.write(".cache/gpubench-tui/cats-dogs/"+name, file.String())
	}
	play := strings.Repeat("ROMEO: I have been given a line to say, and I say it again.\n", 60)
	u.write("novel.txt", play)
	u.write(".cache/gpubench-tui/shakespeare/input.txt", play)
	table := "Temperature,Light,Occupancy\n"
	for i := range 300 {
		table += fmt.Sprintf("%.2f,%d,%d\n", 20+random.Float64(), random.IntN(500), i/10%2)
	}
	u.write("room.csv", table)
	u.write("data/empty", "")

	u.write("tiny-cnn.toml", strings.Replace(tinyPreset, `"mnist"`, `"photos"`, 1))
	u.write("tiny-gpt.toml", `model.transformer = { family = "gpt2", depth = 1, heads = 1, width = 8, context = 16 }
data.source = "shakespeare"
train.batch = 2
`)
	u.tool("python", `exec sh "$@"`)
	u.write("train.py", trainer(20, "0.02"))
	u.write("project/train.py", trainer(20, "0.02"))
}
