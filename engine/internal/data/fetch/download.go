package fetch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// transport leaves compression alone, as the checksums are of the packed files.
var transport = &http.Transport{Proxy: http.ProxyFromEnvironment, DisableCompression: true, DisableKeepAlives: true}

// download completes the sources' files in dir. It tries again for as long as each try gets further than the last.
func (c cache) download(ctx context.Context, sources []source, dir string, progress func(done, total int64)) error {
	for {
		before := savedBytes(dir, sources...)
		err := c.receive(ctx, sources, dir, progress)
		if errors.Is(err, errTooLarge) {
			_ = os.RemoveAll(dir) // what is left would only be refused again
		}
		if err == nil || ctx.Err() != nil || savedBytes(dir, sources...) <= before {
			return err
		}
	}
}

func savedBytes(dir string, sources ...source) (total int64) {
	for _, file := range sources {
		if info, err := os.Stat(filepath.Join(dir, file.fileName())); err == nil {
			total += info.Size()
		}
	}
	return total
}

// receive is one try. It asks for all the sources before it reads any, to know the total.
func (c cache) receive(ctx context.Context, sources []source, dir string, progress func(done, total int64)) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(c.patience, func() { cancel(fmt.Errorf("the connection stalled: nothing came for %v", c.patience)) })
	defer watchdog.Stop()

	var done, total int64
	sized := true
	parts := make([]part, len(sources))
	for i, file := range sources {
		rest, err := get(ctx, file, savedBytes(dir, file))
		if err != nil {
			return err
		}
		defer rest.body.Close()
		watchdog.Reset(c.patience)
		if rest.bytes > c.maxBytes-rest.offset {
			return fmt.Errorf("%s: %w", file, tooLarge(c.maxBytes))
		}
		parts[i] = rest
		done, total = done+rest.offset, total+rest.offset+rest.bytes
		sized = sized && rest.bytes >= 0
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
		mode := os.O_APPEND
		if parts[i].offset == 0 {
			mode = os.O_TRUNC
		}
		out, err := os.OpenFile(filepath.Join(dir, file.fileName()), os.O_WRONLY|os.O_CREATE|mode, 0o666)
		if err != nil {
			return err
		}
		if err := save(out, watched{parts[i].body, received}); err != nil {
			return fmt.Errorf("%s: %w", file, err)
		}
	}
	return nil
}

// part is a file from an offset to its end. Its bytes are -1 if the server does not say.
type part struct {
	body          io.ReadCloser
	offset, bytes int64
}

// get asks for a file from an offset on. A server that cannot resume sends the whole.
func get(ctx context.Context, file source, offset int64) (part, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, file.url, nil)
	if err != nil {
		return part{}, err
	}
	if offset > 0 {
		request.Header.Set("Range", fmt.Sprintf("bytes=%d-", offset))
	}
	response, err := (&http.Client{Transport: transport}).Do(request)
	if err != nil {
		return part{}, err
	}
	status, sent := response.StatusCode, response.Header.Get("Content-Range")
	switch {
	case status == http.StatusOK:
		return part{response.Body, 0, response.ContentLength}, nil
	case status == http.StatusPartialContent && strings.HasPrefix(sent, fmt.Sprintf("bytes %d-", offset)):
		return part{response.Body, offset, response.ContentLength}, nil
	}
	_ = response.Body.Close()
	switch pastEnd := status == http.StatusRequestedRangeNotSatisfiable; {
	case pastEnd && sent == fmt.Sprint("bytes */", offset): // the file is whole already
		return part{http.NoBody, offset, 0}, nil
	case offset > 0 && (pastEnd || status == http.StatusPartialContent): // what was saved does not fit what is there
		return get(ctx, file, 0)
	}
	return part{}, fmt.Errorf("%s: the server answered %d %s", file, status, http.StatusText(status))
}

var errTooLarge = errors.New("it is larger than the limit")

func tooLarge(maxBytes int64) error {
	return fmt.Errorf("%w of %d bytes, so it is not the published file", errTooLarge, maxBytes)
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
