package index

import (
	"hash/maphash"
	"math/bits"

	"fedq/globalqueue/internal/scratch"
)

// Table finds a path's index in a list. It takes a fraction of the memory and time of a map, because it stores
// no keys and never grows.
type Table[Path ~string] struct {
	paths []Path
	// A slot is 0, or holds an index plus one under the mask and the rest of its path's hash above it.
	slots []uint32
	mask  uint32
	seed  maphash.Seed
}

// Missing is the index of a path that is not in the list.
const Missing = -1

// NewTable returns the table of a list.
func NewTable[Path ~string](space *scratch.Space, paths []Path) Table[Path] {
	size := 2 << bits.Len(uint(len(paths)))
	t := Table[Path]{paths, scratch.Make[uint32](space, size), uint32(size - 1), maphash.MakeSeed()}
	for i, path := range paths {
		hash := t.hash(path)
		at := hash & t.mask
		for t.slots[at] != 0 {
			at = (at + 1) & t.mask
		}
		t.slots[at] = hash&^t.mask | uint32(i+1)
	}
	return t
}

// Find returns a path's index.
func (t *Table[Path]) Find(path Path) (index int32, found bool) {
	hash := t.hash(path)
	for at := hash & t.mask; t.slots[at] != 0; at = (at + 1) & t.mask {
		if index = int32(t.slots[at]&t.mask) - 1; t.slots[at]^hash <= t.mask && t.paths[index] == path {
			return index, true
		}
	}
	return Missing, false
}

// FindAll sets the index of each of some paths. Finding one takes three reads from distant memory, each of which
// waits for the last. Short loops over all paths let the reads for different ones overlap.
func (t *Table[Path]) FindAll(paths []Path, indexes []int32) {
	for i, path := range paths {
		indexes[i] = int32(t.hash(path))
	}
	for i, hash := range indexes {
		at := uint32(hash) & t.mask
		for t.slots[at]^uint32(hash) > t.mask && t.slots[at] != 0 {
			at = (at + 1) & t.mask
		}
		indexes[i] = int32(t.slots[at]&t.mask) - 1
	}
	for i, index := range indexes {
		if index != Missing && t.paths[index] != paths[i] {
			indexes[i], _ = t.Find(paths[i])
		}
	}
}

func (t *Table[Path]) hash(path Path) uint32 { return uint32(maphash.String(t.seed, string(path))) }
