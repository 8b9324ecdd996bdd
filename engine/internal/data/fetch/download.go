package fetch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"time"
)

// transport leaves compression alone, as the checksums are of the packed files.
var transport = &http.Transport{Proxy: http.ProxyFromEnvironment, DisableCompression: true, DisableKeepAlives: true}

// download saves the sources in dir. It asks for all of them before it reads any, to know the total.
func (c cache) download(ctx context.Context, sources []source, dir string, progress func(done, total int64)) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(c.patience, func() { cancel(fmt.Errorf("the connection stalled: nothing came for %v", c.patience)) })
	defer watchdog.Stop()

	var done, total int64
	sized := true
	bodies := make([]io.Reader, len(sources))
	for i, file := range sources {
		response, err := get(ctx, file.url)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		watchdog.Reset(c.patience)
		if response.ContentLength > c.maxBytes {
			return fmt.Errorf("%s: %w", file.url, tooLarge(c.maxBytes))
		}
		bodies[i] = response.Body
		total += response.ContentLength
		sized = sized && response.ContentLength >= 0
	}
	if !sized {
		total = 0
	}
	received := func(count int) error {
		if done += int64(count); done > c.maxBytes {
			return tooLarge(c.maxBytes)
		}
		if progress != nil {
			progress(done, total)
		}
		watchdog.Reset(c.patience)
		return nil
	}
	for i, file := range sources {
		out, err := os.Create(filepath.Join(dir, file.fileName()))
		if err != nil {
			return err
		}
		if err := save(out, watched{bodies[i], received}); err != nil {
			return fmt.Errorf("%s: %w", file.url, err)
		}
	}
	return nil
}

func get(ctx context.Context, url string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	response, err := (&http.Client{Transport: transport}).Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK {
		_ = response.Body.Close()
		return nil, fmt.Errorf("%s: the server answered %d %s", url, response.StatusCode, http.StatusText(response.StatusCode))
	}
	return response, nil
}

func tooLarge(maxBytes int64) error {
	return fmt.Errorf("it is larger than the limit of %d bytes, so it is not the published file", maxBytes)
}

// save copies in to out, and closes out.
func save(out *os.File, in io.Reader) error {
	_, err := io.Copy(out, in)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = errors.New("it is cut off")
	}
	return errors.Join(err, out.Close())
}

// watched is a reader that reports each read, and fails if the report does.
type watched struct {
	in     io.Reader
	report func(count int) error
}

func (w watched) Read(buffer []byte) (int, error) {
	count, err := w.in.Read(buffer)
	if refusal := w.report(count); refusal != nil {
		return count, refusal
	}
	return count, err
}
