package index

import (
	"hash/maphash"
	"math/bits"
)

// Table finds a path's index in a list. It takes a fraction of the memory and time of a map, because it stores
// no keys and never grows.
type Table[Path ~string] struct {
	paths []Path
	slots []int32 // an index plus one, or 0
	seed  maphash.Seed
}

// NewTable returns an empty table for a list, which may be filled in later.
func NewTable[Path ~string](paths []Path) Table[Path] {
	return Table[Path]{paths, make([]int32, 2<<bits.Len(uint(len(paths)))), maphash.MakeSeed()}
}

// Add enters the path at an index, which no earlier one may equal.
func (t *Table[Path]) Add(index int32) {
	at := t.firstSlot(t.paths[index])
	for t.slots[at] != 0 {
		at = (at + 1) & (len(t.slots) - 1)
	}
	t.slots[at] = index + 1
}

// Find returns a path's index.
func (t *Table[Path]) Find(path Path) (index int32, found bool) {
	for at := t.firstSlot(path); t.slots[at] != 0; at = (at + 1) & (len(t.slots) - 1) {
		if index = t.slots[at] - 1; t.paths[index] == path {
			return index, true
		}
	}
	return -1, false
}

func (t *Table[Path]) firstSlot(path Path) int {
	return int(maphash.String(t.seed, string(path)) & uint64(len(t.slots)-1))
}
