// Package index sorts and groups by number, in flat arrays.
package index

import "fedq/globalqueue/internal/scratch"

// Groups lists numbers by group, in one array.
type Groups struct {
	Start   []int32 // where each group begins in Members, and where the last one ends
	Members []int32
}

// GroupBy puts each i into group keys[i], in rising order, and leaves out those whose key is negative.
func GroupBy(space *scratch.Space, keys []int32, count int) Groups {
	start := scratch.Make[int32](space, count+2)
	for _, key := range keys {
		if key >= 0 {
			start[key+2]++
		}
	}
	for g := 2; g < len(start); g++ {
		start[g] += start[g-1]
	}
	members := scratch.Make[int32](space, int(start[count+1]))
	for i, key := range keys {
		if key >= 0 {
			members[start[key+1]] = int32(i)
			start[key+1]++
		}
	}
	return Groups{start[:count+1], members}
}

// Of returns the members of one group.
func (g Groups) Of(group int32) []int32 { return g.Members[g.Start[group]:g.Start[group+1]] }
