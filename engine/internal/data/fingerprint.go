package data

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash"
)

// fingerprint hashes names and sizes, in the order given.
type fingerprint struct{ hash hash.Hash }

func newFingerprint() fingerprint { return fingerprint{sha256.New()} }

func (f fingerprint) add(name string, size int64) { fmt.Fprintf(f.hash, "%s\x00%d\n", name, size) }

func (f fingerprint) String() string { return hex.EncodeToString(f.hash.Sum(nil)[:8]) }

// fingerprintOf is the fingerprint of data that has a recipe in place of files.
func fingerprintOf(recipe string) string {
	f := newFingerprint()
	f.add(recipe, 0)
	return f.String()
}
