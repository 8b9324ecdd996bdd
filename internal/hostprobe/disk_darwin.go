package hostprobe

import (
	"context"
	"errors"
	"time"
)

var errNotLinux = errors.New("disks are measured only on Linux; check such a machine with --host")

// FreeBytes always fails.
func FreeBytes(string) (int64, error) { return 0, errNotLinux }

// DiskRead always fails.
func DiskRead(context.Context, time.Duration, string) (float64, error) { return 0, errNotLinux }
