package index

import (
	"encoding/binary"

	"fedq/globalqueue/internal/scratch"
)

// Order returns the indexes of up to 16 million paths in the order of their text, whose first bytes, up to shared,
// must not matter. It sorts five bytes at a time, packed with the index into one integer, which is several times
// faster than comparing paths that share long prefixes.
func Order[Path ~string](space *scratch.Space, paths []Path, shared int) []int32 {
	keys := scratch.Unset[uint64](space, len(paths))
	for i := range keys {
		keys[i] = uint64(i)
	}
	sortFrom(paths, keys, scratch.Unset[uint64](space, len(paths)), shared)
	order := scratch.Unset[int32](space, len(keys))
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

func sortFrom[Path ~string](paths []Path, keys, buffer []uint64, offset int) {
	for i, key := range keys {
		keys[i] = wordAt(string(paths[key&indexMask]), offset)&^indexMask | key&indexMask
	}
	mergeRuns(keys, buffer, len(keys))
	for len(keys) > 1 {
		text, tied := keys[0]>>indexBits, 1
		for tied < len(keys) && keys[tied]>>indexBits == text {
			tied++
		}
		// A last byte of zero is padding: these paths have ended.
		if tied > 1 && byte(text) != 0 {
			sortFrom(paths, keys[:tied], buffer, offset+keyBytes)
		}
		keys = keys[tied:]
	}
}

// wordAt returns eight bytes of a text, padded with zeros.
func wordAt(text string, offset int) uint64 {
	if len(text) < 8 {
		text += "\x00\x00\x00\x00\x00\x00\x00\x00"
	}
	at := min(offset, len(text)-8)
	return binary.BigEndian.Uint64([]byte(text[at:at+8])) << uint(8*(offset-at))
}

// mergeRuns sorts the keys at the front, at least as many as wanted, and returns how many. People and programs list
// queues in a few rising runs, which this takes in linear time, and the library's sort does not.
func mergeRuns(keys, buffer []uint64, wanted int) (sorted int) {
	for sorted = min(1, len(keys)); sorted < len(keys) && keys[sorted-1] < keys[sorted]; {
		sorted++
	}
	for sorted < min(wanted, len(keys)) {
		end := sorted + mergeRuns(keys[sorted:], buffer, sorted)
		left, right := buffer[:copy(buffer, keys[:sorted])], keys[sorted:end]
		for at := 0; len(left) > 0; at++ {
			if len(right) > 0 && right[0] < left[0] {
				keys[at], right = right[0], right[1:]
			} else {
				keys[at], left = left[0], left[1:]
			}
		}
		sorted = end
	}
	return sorted
}
