package index

import (
	"encoding/binary"
	"slices"
)

// Order returns the indexes of up to 16 million paths in the order of their text, whose first bytes, up to shared,
// must not matter. It sorts five bytes at a time, packed with the index into one integer, which is several times
// faster than comparing paths that share long prefixes.
func Order[Path ~string](paths []Path, shared int) []int32 {
	keys := make([]uint64, len(paths))
	for i := range keys {
		keys[i] = uint64(i)
	}
	sortFrom(paths, keys, shared)
	order := make([]int32, len(keys))
	for i, key := range keys {
		order[i] = int32(key & indexMask)
	}
	return order
}

const (
	keyBytes  = 5
	indexBits = 64 - 8*keyBytes
	indexMask = 1<<indexBits - 1
)

func sortFrom[Path ~string](paths []Path, keys []uint64, offset int) {
	for i, key := range keys {
		var text [8]byte
		path := paths[key&indexMask]
		copy(text[:], path[min(offset, len(path)):])
		keys[i] = binary.BigEndian.Uint64(text[:])&^indexMask | key&indexMask
	}
	slices.Sort(keys)
	for len(keys) > 1 {
		text, tied := keys[0]>>indexBits, 1
		for tied < len(keys) && keys[tied]>>indexBits == text {
			tied++
		}
		// A last byte of zero is padding: these paths have ended.
		if tied > 1 && byte(text) != 0 {
			sortFrom(paths, keys[:tied], offset+keyBytes)
		}
		keys = keys[tied:]
	}
}
