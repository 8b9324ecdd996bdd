package fetch

import (
	"bytes"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// store serves the sound archive with ranges, and notes those that it is asked for.
type store struct {
	mutex sync.Mutex
	asked []string
	// cuts are the bytes after which the first answers break off.
	cuts []int
}

func (s *store) serve(w http.ResponseWriter, r *http.Request) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.asked = append(s.asked, r.Header.Get("Range")); len(s.cuts) > 0 {
		w, s.cuts = cutOff{w, s.cuts[0]}, s.cuts[1:]
	}
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(sound))
}

func (s *store) wantAsked(t *testing.T, ranges ...string) {
	t.Helper()
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if !slices.Equal(s.asked, ranges) {
		t.Errorf("asked for %q, want %q", s.asked, ranges)
	}
}

type cutOff struct {
	http.ResponseWriter
	bytes int
}

func (c cutOff) Write(body []byte) (int, error) { return c.ResponseWriter.Write(body[:c.bytes]) }

func TestABrokenDownloadResumes(t *testing.T) {
	s := &store{cuts: []int{10, 20, 0}}
	c, set := newCache(t), published(serve(t, s.serve)+"/pets.tgz", sound)
	wantRefusal(t, c, set, "cut off")
	s.wantAsked(t, "", "bytes=10-", "bytes=30-")

	var done, total int64
	if _, err := c.folder(t.Context(), set, func(d, t int64) { done, total = d, t }); err != nil || done != total || total != int64(len(sound)) {
		t.Errorf("it ended at %d of %d bytes: %v", done, total, err)
	}
	wantPhoto(t, c, set)
	s.wantAsked(t, "", "bytes=10-", "bytes=30-", "bytes=30-")
}

func TestWhatWasSavedIsUsedOnlyIfItFits(t *testing.T) {
	begin := func(saved []byte, handler http.HandlerFunc) (cache, dataset) {
		c := newCache(t)
		put(t, filepath.Join(c.root, ".pets.download", "pets.tgz"), saved)
		return c, published(serve(t, handler)+"/pets.tgz", sound)
	}
	whole, longer, wrong := &store{}, &store{}, &store{}
	c, set := begin(sound, whole.serve)
	wantPhoto(t, c, set)
	whole.wantAsked(t, fmt.Sprintf("bytes=%d-", len(sound)))

	c, set = begin(make([]byte, 1000), longer.serve)
	wantPhoto(t, c, set)
	longer.wantAsked(t, "bytes=1000-", "")

	c, set = begin([]byte("<html>"), wrong.serve)
	wantRefusal(t, c, set, "download it anew")
	wantPhoto(t, c, set)
	wrong.wantAsked(t, "bytes=6-", "")

	c, set = begin(sound[:10], send(sound)) // a server that knows no ranges
	wantPhoto(t, c, set)
}

func TestAMirrorStandsInForThePublisher(t *testing.T) {
	set := published(serve(t, func(http.ResponseWriter, *http.Request) { t.Error("the publisher was asked") })+"/v1/pets.tgz", sound)
	mirror := strings.Replace(serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch _, password, _ := r.BasicAuth(); {
		case r.URL.Path == "/sound/pets.tgz" && password == "secret":
			send(sound)(w, r)
		case r.URL.Path == "/stale/pets.tgz":
			send(sound[1:])(w, r)
		default:
			http.NotFound(w, r)
		}
	}), "//", "//me:secret@", 1)
	through := func(address string) cache {
		t.Setenv("GPUBENCH_MIRROR", address)
		c := userCache()
		c.root = t.TempDir()
		return c
	}
	for _, folder := range []string{"/sound", "/sound/", "/sound?token=a/b"} {
		wantPhoto(t, through(mirror+folder), set)
	}
	for address, reason := range map[string]string{
		mirror + "/stale": "checksum", mirror: "/pets.tgz: the server answered 404", "/mnt/datasets": "GPUBENCH_MIRROR is not an address",
	} {
		c := through(address)
		wantRefusal(t, c, set, reason)
		if _, err := c.folder(t.Context(), set, nil); strings.Contains(fmt.Sprint(err), "secret") {
			t.Errorf("the password is in %v", err)
		}
	}
}
