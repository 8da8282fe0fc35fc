package globalqueue

import (
	"math"
	"math/bits"
)

// vector is an amount of each resource that the calculator counts, in the order of the partition's resources.
// Arrays of a few fixed lengths cost no allocation, and the shortest compiles to plain integer arithmetic.
type vector interface {
	comparable
	[1]int64 | [2]int64 | [4]int64 | [8]int64 | [MaxResources]int64
}

func toVector[V vector](r *Resources, names []string) (v V) {
	if len(v) > 2 {
		for i, name := range names {
			v[i] = r.Get(name)
		}
		return v
	}
	v[len(v)-1] = r.VCores
	v[0] = r.Memory
	return v
}

// setVector overwrites amounts, which must have no resource beyond the names.
func setVector[V vector](amounts *Resources, v V, names []string) {
	if len(v) > 2 {
		*amounts = gather(names, func(i int) int64 { return v[i] })
		return
	}
	amounts.Memory, amounts.VCores = v[0], v[len(v)-1]*int64(len(v)-1)
}

func isZero[V vector](v V) bool {
	var bits int64
	for r := range len(v) {
		bits |= v[r]
	}
	return bits == 0
}

func plus[V vector](a, b V) V {
	for r := range len(a) {
		a[r] += b[r]
	}
	return a
}

func minus[V vector](a, b V) V {
	for r := range len(a) {
		a[r] -= b[r]
	}
	return a
}

// beyond is what a has more than b.
func beyond[V vector](a, b V) V {
	for r := range len(a) {
		a[r] = max(a[r]-b[r], 0)
	}
	return a
}

func lesser[V vector](a, b V) V {
	for r := range len(a) {
		a[r] = min(a[r], b[r])
	}
	return a
}

func greater[V vector](a, b V) V {
	for r := range len(a) {
		a[r] = max(a[r], b[r])
	}
	return a
}

func times[V vector](v V, n int64) V {
	for r := range len(v) {
		v[r] *= n
	}
	return v
}

func fits[V vector](v, room V) bool {
	var signs int64
	for r := range len(v) {
		signs |= room[r] - v[r]
	}
	return signs >= 0
}

// partWithin returns the largest part of v, in its shape, that fits in room.
func partWithin[V vector](v, room V) V {
	for r := range len(v) {
		if most := max(room[r], 0); v[r] > most {
			v = scaled(v, most, v[r])
		}
	}
	return v
}

// partCovering returns the smallest part of v, in its shape, that meets as much of need as all of v would.
func partCovering[V vector](v, need V) (part V) {
	for r := range len(v) {
		if wanted := min(need[r], v[r]); wanted > part[r] {
			part = scaled(v, wanted, v[r])
		}
	}
	return part
}

// scaled returns v times a fraction of at most 1, rounded up so that no resource of a shape vanishes.
func scaled[V vector](v V, numerator, denominator int64) V {
	for r := range len(v) {
		if v[r] == denominator {
			v[r] = numerator
			continue
		}
		high, low := bits.Mul64(uint64(v[r]), uint64(numerator))
		quotient, remainder := bits.Div64(high, low, uint64(denominator))
		v[r] = int64(quotient + min(remainder, 1))
	}
	return v
}

// containersIn counts the whole containers of a size, which is not zero, that fit in room.
func containersIn[V vector](room, size V) int64 {
	count := int64(math.MaxInt64)
	for r := range len(size) {
		if size[r] > 0 {
			count = min(count, max(room[r], 0)/size[r])
		}
	}
	return count
}

// roundedUp returns the fewest whole containers that hold all of v, but no more than limit. With no size
// known, that is v.
func roundedUp[V vector](v, size, limit V) V {
	if isZero(size) {
		return v
	}
	var count int64
	for r := range len(size) {
		if size[r] > 0 {
			count = max(count, (v[r]+size[r]-1)/size[r])
		}
	}
	for r := range len(size) {
		if size[r] > 0 && count > limit[r]/size[r] {
			v[r] = max(v[r], limit[r])
		} else {
			v[r] = max(v[r], count*size[r])
		}
	}
	return v
}
