package globalqueue

import "slices"

// pathOrder returns the indexes of paths in the order of their text. It sorts five bytes at a time, packed with
// the index into one integer, which is several times faster than comparing paths that share long prefixes.
func pathOrder(paths []QueuePath) []int32 {
	keys := make([]uint64, len(paths))
	for i := range keys {
		keys[i] = uint64(i)
	}
	sortFrom(paths, keys, 0)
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

func sortFrom(paths []QueuePath, keys []uint64, offset int) {
	for i, key := range keys {
		path, text := paths[key&indexMask], uint64(0)
		for at := offset; at < offset+keyBytes; at++ {
			text <<= 8
			if at < len(path) {
				text |= uint64(path[at])
			}
		}
		keys[i] = text<<indexBits | key&indexMask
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

// groups lists numbers by group, in one array.
type groups struct {
	start   []int32
	members []int32
}

// groupBy puts each i into group keys[i], in rising order, and leaves out those whose key is negative.
func groupBy(keys []int32, count int) groups {
	start := make([]int32, count+2)
	for _, key := range keys {
		if key >= 0 {
			start[key+2]++
		}
	}
	for g := 2; g < len(start); g++ {
		start[g] += start[g-1]
	}
	members := make([]int32, start[count+1])
	for i, key := range keys {
		if key >= 0 {
			members[start[key+1]] = int32(i)
			start[key+1]++
		}
	}
	return groups{start[:count+1], members}
}

func (g groups) of(group int32) []int32 { return g.members[g.start[group]:g.start[group+1]] }
