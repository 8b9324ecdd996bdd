package hostprobe

import (
	"bytes"
	"compress/flate"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// diskFolder returns an empty folder on a disk.
func diskFolder(tb testing.TB) string {
	folder := tb.TempDir()
	volume, err := volumeOf(folder)
	if err != nil {
		tb.Fatal(err)
	}
	if _, err := mostBlocks(folder, volume); err != nil {
		tb.Skipf("set TMPDIR: %v", err)
	}
	return folder
}

// filledFile returns a file of two blocks, which uses the page cache unless it is direct.
func filledFile(t *testing.T, folder string, direct bool) *scratchFile {
	file, err := newScratchFile(folder)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(file.close)
	if !direct {
		file.direct = false
		if _, err := unix.FcntlInt(file.file.Fd(), unix.F_SETFL, 0); err != nil {
			t.Fatal(err)
		}
	}
	if err := file.fill(t.Context(), 2, time.Now().Add(time.Hour)); err != nil || file.blocks != 2 {
		t.Fatal(file.blocks, err)
	}
	return file
}

func TestTheFileHasNoNameWhileItIsOpen(t *testing.T) {
	folder := diskFolder(t)
	filledFile(t, folder, true)
	unlinked, err := createUnlinked(folder)
	if err != nil {
		t.Fatal(err)
	}
	defer unlinked.Close()
	if names, err := os.ReadDir(folder); len(names) > 0 || err != nil {
		t.Error(names, err)
	}
}

func TestTheDataCannotBeCompressedOrDeduplicated(t *testing.T) {
	file, pages := filledFile(t, diskFolder(t), true), map[uint64]bool{}
	for block := range file.blocks {
		if err := file.read(block); err != nil {
			t.Fatal(err)
		}
		for page := range blockPages {
			pages[words[uint64](file.buffer)[page*pageWords]] = true
		}
	}
	if len(pages) != file.blocks*blockPages {
		t.Errorf("only %d pages differ", len(pages))
	}
	var packed bytes.Buffer
	packer, _ := flate.NewWriter(&packed, flate.DefaultCompression)
	sample := file.buffer[:256<<10]
	if _, err := packer.Write(sample); errors.Join(err, packer.Close()) != nil || packed.Len() < len(sample) {
		t.Errorf("%d bytes pack into %d: %v", len(sample), packed.Len(), err)
	}
}

func TestASlowDiskGetsOneBlock(t *testing.T) {
	file, err := newScratchFile(diskFolder(t))
	if err != nil {
		t.Fatal(err)
	}
	defer file.close()
	if err := file.fill(t.Context(), 64, time.Now()); err != nil || file.blocks != 1 {
		t.Error(file.blocks, err)
	}
}

func TestReadsReachTheDiskWithoutODirect(t *testing.T) {
	if rate, err := readRate(t.Context(), filledFile(t, diskFolder(t), false), 50*time.Millisecond); err != nil || !(rate > 0) {
		t.Error(rate, err)
	}
}

func TestCachedReadsGiveNoFigure(t *testing.T) {
	if volume, err := volumeOf("/dev/shm"); err != nil || volume.Type != unix.TMPFS_MAGIC || freeBytes(volume) < 4*blockBytes {
		t.Skip("needs a tmpfs at /dev/shm")
	}
	_, err := DiskRead(t.Context(), 0, "/dev/shm")
	wantError(t, err, "is kept in RAM")
	// Under an overlay, a tmpfs does not show its type.
	_, err = readRate(t.Context(), filledFile(t, "/dev/shm", true), 0)
	wantError(t, err, "may have come from a cache")
}

func TestChangedDataIsCaught(t *testing.T) {
	file := filledFile(t, diskFolder(t), false)
	if _, err := file.file.WriteAt([]byte("changed!"), blockBytes-4096); err != nil {
		t.Fatal(err)
	}
	if _, err := readRate(t.Context(), file, 0); !errors.Is(err, ErrWrongResult) {
		t.Error(err)
	}
}

func TestTheFileTakesLittleOfTheFreeSpace(t *testing.T) {
	withFree := func(mebibytes uint64) unix.Statfs_t { return unix.Statfs_t{Bavail: mebibytes << 8, Frsize: 4096} }
	for freeMiB, wantMiB := range map[uint64]int{80: 4, 1000: 48, 1 << 30: 256} {
		if blocks, err := mostBlocks("data", withFree(freeMiB)); blocks*blockBytes != wantMiB<<20 || err != nil {
			t.Errorf("of %d MiB it takes %d blocks, want %d MiB: %v", freeMiB, blocks, wantMiB, err)
		}
	}
	_, err := mostBlocks("data", withFree(79))
	wantError(t, err, "free some space")
}

func TestBadFolders(t *testing.T) {
	folder := diskFolder(t)
	missing, file := filepath.Join(folder, "missing"), filepath.Join(folder, "file")
	if err := os.WriteFile(file, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	_, err := FreeBytes(missing)
	wantError(t, err, "name a folder that exists")
	_, err = DiskRead(t.Context(), 0, missing)
	wantError(t, err, "name a folder that exists")
	_, err = DiskRead(t.Context(), 0, file)
	wantError(t, err, "not a directory; name a folder that you can write to")
}

func TestFreeBytesAgreesWithDf(t *testing.T) {
	folder := t.TempDir()
	output, err := exec.Command("df", "-Pk", folder).Output()
	if err != nil {
		t.Fatal(err)
	}
	_, row, _ := strings.Cut(string(output), "\n")
	kibibytes, _ := strconv.ParseFloat(strings.Fields(row)[3], 64)
	// Other tests write meanwhile.
	free, err := FreeBytes(folder)
	if difference := float64(free) - kibibytes*1024; err != nil || max(difference, -difference) > 512<<20 {
		t.Errorf("%d bytes, and df says %.0f KiB: %v", free, kibibytes, err)
	}
}
