package fetch

import (
	"archive/tar"
	"bufio"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func TestCatalog(t *testing.T) {
	if got := Names(); !slices.Equal(got, []string{"fashion-mnist", "cifar-10", "cats-dogs", "imagenette", "shakespeare"}) {
		t.Errorf("got %q", got)
	}
	if got := Classes("fashion-mnist"); len(got) != 10 || Classes("cifar-10") != nil {
		t.Errorf("got classes %q", got)
	}
	for _, set := range catalog {
		for _, file := range set.sources {
			if file.hash == 0 && set.images == nil || file.hash != 0 && len(file.sum) != 2*file.hash.New().Size() {
				t.Errorf("%s cannot be verified", file.url)
			}
		}
	}
	if _, err := Folder(t.Context(), "../pets", nil); err == nil || errors.Is(err, ErrDownload) {
		t.Errorf("got %v for an unknown name", err)
	}
}

// Go never sends a request for loopback through a proxy, so only the wiring can be checked.
func TestProxyComesFromTheEnvironment(t *testing.T) {
	if reflect.ValueOf(transport.Proxy).Pointer() != reflect.ValueOf(http.ProxyFromEnvironment).Pointer() {
		t.Error("the transport ignores the proxy variables")
	}
}

func TestRivalsDownloadOnce(t *testing.T) {
	var downloads atomic.Int32
	mirror := serve(t, func(w http.ResponseWriter, r *http.Request) {
		downloads.Add(1)
		w.Header().Set("Content-Encoding", "gzip") // as some stores label packed files
		send(sound)(w, r)
	})
	set := published(serve(t, http.RedirectHandler(mirror, http.StatusFound).ServeHTTP)+"/pets.tar.gz", sound)
	c := newCache(t)
	var rivals sync.WaitGroup
	for range 4 {
		rivals.Go(func() {
			if _, err := c.folder(t.Context(), set, nil); err != nil {
				t.Error(err)
			}
		})
	}
	rivals.Wait()
	wantPhoto(t, c, set)
	if downloads.Load() != 1 {
		t.Errorf("downloaded %d times", downloads.Load())
	}
}

func TestProgressSpansAllFiles(t *testing.T) {
	url := serve(t, send([]byte(photo)))
	set := dataset{name: "pets", sources: []source{{url: url + "/a.gz"}, {url: url + "/b.gz"}}}
	var reports [][2]int64
	folder, err := newCache(t).folder(t.Context(), set, func(done, total int64) { reports = append(reports, [2]int64{done, total}) })
	if err != nil {
		t.Fatal(err)
	}
	entries, _ := os.ReadDir(folder)
	if len(entries) != 2 || reports[0][1] != 14 || reports[len(reports)-1] != [2]int64{14, 14} {
		t.Errorf("got %v after %v", entries, reports)
	}
}

func TestBadDownloads(t *testing.T) {
	announce := func(length string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Length", length) }
	}
	for reason, handler := range map[string]http.HandlerFunc{
		"404 Not Found":         http.NotFound,
		"SHA-256 checksum":      send([]byte("<html>Sign in</html>")),
		"cut off":               announce("100"),
		"larger than the limit": announce("100000"),
		"limit of 65536 bytes":  send(make([]byte, 1<<17)),
		"EOF":                   func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
	} {
		wantRefusal(t, newCache(t), published(serve(t, handler)+"/pets.tgz", sound), reason)
	}
}

func TestStalls(t *testing.T) {
	c := newCache(t)
	c.patience = 100 * time.Millisecond
	silent := func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }
	for _, handler := range []http.HandlerFunc{silent, stall} {
		wantRefusal(t, c, published(serve(t, handler)+"/pets.tgz", sound), "stalled")
	}
}

func TestBadArchives(t *testing.T) {
	for _, bad := range []struct {
		name    string
		content []byte
		reason  string
	}{
		{"a.tgz", tarOf(file("top/../../../escaped")), `"top/../../../escaped" is refused`},
		{"a.tgz", tarOf(tar.Header{Name: "soft", Typeflag: tar.TypeSymlink, Linkname: "../.."}, file("soft/escaped")), `"soft" is refused`},
		{"a.tgz", tarOf(tar.Header{Name: "hard", Typeflag: tar.TypeLink, Linkname: "other"}), `"hard" is refused`},
		{"a.zip", zipOf(0o644, "../../escaped"), `"../../escaped" is refused`},
		{"a.zip", zipOf(fs.ModeSymlink, "soft"), `"soft" is refused`},
		{"a.zip", []byte("<html>"), "not a valid zip"},
		{"a.zip", zipOf(0o644, "top/train/cats/1.jpg", "top/train/cats/._2.jpg"), "1 images in train, not 2"},
	} {
		set := dataset{name: "pets", sources: []source{{url: serve(t, send(bad.content)) + "/" + bad.name}}, images: map[string]int{"train": 2}}
		wantRefusal(t, newCache(t), set, bad.reason)
	}
	c := newCache(t)
	absolute := tarOf(file(filepath.Join(c.root, "escaped")))
	wantRefusal(t, c, published(serve(t, send(absolute))+"/a.tgz", absolute), "outside the archive's folder")

	c.maxBytes = int64(len(photo)) - 1
	put(t, filepath.Join(c.archives(), "a.tgz"), sound)
	wantRefusal(t, c, published(serve(t, http.NotFound)+"/a.tgz", sound), "larger than the limit")
}

func TestFilesBroughtByHand(t *testing.T) {
	content := zipOf(0o644, "top/train/cats/1.jpg", "top/vectorize.py", "__MACOSX/top/._train")
	set := published(serve(t, func(http.ResponseWriter, *http.Request) { t.Error("the network was used") })+"/pets.zip", content)
	set.images = map[string]int{"train": 1}
	c := newCache(t)
	own := filepath.Join(c.archives(), "pets.zip")
	put(t, own, content[1:])
	wantRefusal(t, c, set, "replace or remove that file")
	put(t, own, content)
	wantPhoto(t, c, set)
	if _, err := os.Stat(own); err != nil {
		t.Error(err)
	}
}

func TestCancel(t *testing.T) {
	c, set := newCache(t), published(serve(t, stall)+"/pets.tgz", sound)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err := c.folder(ctx, set, func(int64, int64) {
		cancel()
		if _, err := c.folder(ctx, set, nil); !errors.Is(err, context.Canceled) {
			t.Errorf("got %v while waiting for the lock", err)
		}
	})
	if !errors.Is(err, context.Canceled) || errors.Is(err, ErrDownload) {
		t.Errorf("got %v", err)
	}
	wantAbsent(t, c, "pets", ".pets.partial")
}

func TestKilledProcess(t *testing.T) {
	if url, root, isChild := strings.Cut(os.Getenv("FETCH_TEST_CHILD"), " "); isChild {
		c := cache{root: root, patience: time.Minute, maxBytes: 1 << 16}
		_, err := c.folder(t.Context(), published(url, sound), func(int64, int64) { fmt.Println("receiving") })
		t.Fatalf("not killed: %v", err)
	}
	c := newCache(t)
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestKilledProcess$")
	child.Env = append(os.Environ(), "FETCH_TEST_CHILD="+serve(t, stall)+"/pets.tgz "+c.root)
	output, err := child.StdoutPipe()
	if err := errors.Join(err, child.Start()); err != nil {
		t.Fatal(err)
	}
	line, _ := bufio.NewReader(output).ReadString('\n')
	_, _ = child.Process.Kill(), child.Wait()
	if line != "receiving\n" || !hasEntries(filepath.Join(c.root, ".pets.partial")) {
		t.Fatalf("the child was not killed in a download: it said %q", line)
	}
	wantAbsent(t, c, "pets")
	wantPhoto(t, c, published(serve(t, send(sound))+"/pets.tgz", sound))
}
