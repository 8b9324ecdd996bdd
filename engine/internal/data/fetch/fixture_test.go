package fetch

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

const photo = "a photo"

func file(name string) tar.Header { return tar.Header{Name: name, Size: int64(len(photo))} }

func tarOf(entries ...tar.Header) []byte {
	var out bytes.Buffer
	packed := gzip.NewWriter(&out)
	archive := tar.NewWriter(packed)
	for _, entry := range entries {
		_ = archive.WriteHeader(&entry)
		_, _ = archive.Write([]byte(photo)[:entry.Size])
	}
	_, _ = archive.Close(), packed.Close()
	return out.Bytes()
}

func zipOf(mode fs.FileMode, names ...string) []byte {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	for _, name := range names {
		header := &zip.FileHeader{Name: name}
		header.SetMode(mode)
		entry, _ := archive.CreateHeader(header)
		_, _ = entry.Write([]byte(photo))
	}
	_ = archive.Close()
	return out.Bytes()
}

var sound = tarOf(file("top/train/cats/1.jpg"))

func newCache(t *testing.T) cache {
	return cache{root: t.TempDir(), patience: time.Minute, maxBytes: 1 << 16}
}

// serve returns the address of a server on loopback.
func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func send(content []byte) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(content) }
}

// stall sends the start of an archive, and then nothing.
func stall(w http.ResponseWriter, r *http.Request) {
	_, _ = w.Write(sound[:10])
	_ = http.NewResponseController(w).Flush()
	<-r.Context().Done()
}

func published(url string, content []byte) dataset {
	return dataset{name: "pets", sources: []source{{url, crypto.SHA256, fmt.Sprintf("%x", sha256.Sum256(content))}}}
}

func put(t *testing.T, path string, content []byte) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, content, 0o644)); err != nil {
		t.Fatal(err)
	}
}

func wantPhoto(t *testing.T, c cache, set dataset) {
	t.Helper()
	folder, err := c.folder(t.Context(), set, nil)
	content, _ := os.ReadFile(filepath.Join(folder, "train/cats/1.jpg"))
	if err != nil || string(content) != photo {
		t.Errorf("got %q, %v", content, err)
	}
	wantAbsent(t, c, ".pets.partial", ".pets.download")
}

func wantAbsent(t *testing.T, c cache, names ...string) {
	t.Helper()
	for _, name := range names {
		if _, err := os.Lstat(filepath.Join(c.root, name)); err == nil {
			t.Errorf("%s was left behind", name)
		}
	}
}

func wantRefusal(t *testing.T, c cache, set dataset, reason string) {
	t.Helper()
	_, err := c.folder(t.Context(), set, nil)
	for _, want := range []string{reason, set.sources[0].url, c.archives(), "--data synthetic"} {
		if !errors.Is(err, ErrDownload) || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
	if strings.Contains(err.Error(), "\n") {
		t.Errorf("errors are shown on one line, and this has several: %v", err)
	}
	wantAbsent(t, c, "pets", ".pets.partial", "escaped")
}
