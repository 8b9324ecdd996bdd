package hostprobe

import (
	"context"
	"fmt"
	"runtime"
	"time"

	"golang.org/x/sys/unix"

	"gpubench-tui/internal/interrupt"
	"gpubench-tui/internal/text"
)

const (
	maxFileBytes = 256 << 20
	// freeSpaceParts is how many files of ours the free space must hold.
	freeSpaceParts = 20
	// zfsMagic is the type of a file system whose own cache serves even direct reads.
	zfsMagic = 0x2fc12fc1
)

// FreeBytes returns the space that a user other than root can still fill in a folder's file system.
func FreeBytes(folder string) (int64, error) {
	volume, err := volumeOf(folder)
	return freeBytes(volume), err
}

func volumeOf(folder string) (volume unix.Statfs_t, err error) {
	if err := unix.Statfs(folder, &volume); err != nil {
		return volume, fmt.Errorf("cannot read the free space of %q: %w; name a folder that exists and can be read", folder, err)
	}
	return volume, nil
}

func freeBytes(volume unix.Statfs_t) int64 { return int64(volume.Bavail) * volume.Frsize }

// DiskRead returns the rate of sequential reads under a folder, past the page cache.
//
// It writes random data to a file without a name, which vanishes however the program ends. The writing
// stops at 256 MiB, a twentieth of the free space or half of the budget. The file is then read round and
// round, one 4 MiB block at a time, with O_DIRECT or else after its pages are dropped from the cache, and a
// word of every page is checked. There is no figure unless the kernel counts those bytes as fetched
// from storage. A cache beneath the kernel, in a hypervisor or a drive, cannot be bypassed.
func DiskRead(ctx context.Context, budget time.Duration, folder string) (bytesPerSecond float64, err error) {
	// A read or write cannot be cancelled, and on a stalled disk it may never return.
	return interrupt.Call(ctx, func() (float64, error) {
		start := time.Now()
		volume, err := volumeOf(folder)
		if err != nil {
			return 0, err
		}
		blocks, err := mostBlocks(folder, volume)
		if err != nil {
			return 0, err
		}
		file, err := newScratchFile(folder)
		if err != nil {
			return 0, err
		}
		defer file.close()
		if err := file.fill(ctx, blocks, start.Add(budget/2)); err != nil {
			return 0, err
		}
		return readRate(ctx, file, max(budget-time.Since(start), budget/4))
	})
}

// mostBlocks returns how large a file may be written to a volume, if that can be measured at all.
func mostBlocks(folder string, volume unix.Statfs_t) (int, error) {
	switch volume.Type {
	case unix.TMPFS_MAGIC, unix.RAMFS_MAGIC:
		return 0, fmt.Errorf("%q is kept in RAM; name a folder on a disk", folder)
	case zfsMagic:
		return 0, fmt.Errorf("%q is on ZFS, whose cache cannot be bypassed; name a folder on another file system", folder)
	}
	free := freeBytes(volume)
	if least := int64(freeSpaceParts * blockBytes); free < least {
		return 0, fmt.Errorf("%q has %s free, and measuring it safely needs %s; free some space, or name another folder",
			folder, text.Bytes(float64(free)), text.Bytes(float64(least)))
	}
	return int(min(free/freeSpaceParts, maxFileBytes) / blockBytes), nil
}

// readRate reads at least one block, and goes on for the given time.
func readRate(ctx context.Context, file *scratchFile, window time.Duration) (float64, error) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	blocks, fetchedBefore, start := 0, fetchedBytes(), time.Now()
	for ; blocks == 0 || time.Since(start) < window; blocks++ {
		if err := ctx.Err(); err != nil {
			return 0, err
		}
		if err := file.read(blocks % file.blocks); err != nil {
			return 0, err
		}
	}
	elapsed, bytes := time.Since(start), float64(blocks)*blockBytes
	if fetched := float64(fetchedBytes() - fetchedBefore); fetched < 0.99*bytes {
		return 0, fmt.Errorf("the kernel counts only %s of the reads under %q as fetched from storage, "+
			"so the rest may have come from a cache; name a folder on a local disk", text.Percent(fetched/bytes, 0), file.folder)
	}
	return bytes / elapsed.Seconds(), nil
}

// fetchedBytes returns what this thread has read from storage, or 0 if the kernel keeps no such count.
func fetchedBytes() int64 {
	const sectorBytes = 512
	var usage unix.Rusage
	_ = unix.Getrusage(unix.RUSAGE_THREAD, &usage)
	return usage.Inblock * sectorBytes
}
