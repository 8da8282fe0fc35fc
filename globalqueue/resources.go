package globalqueue

import (
	"encoding/binary"
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// YARN's names for the two resources that every cluster has.
const (
	Memory = "memory"
	VCores = "vcores"
)

// Resources is an amount of each resource, in whole numbers. It is an immutable value that == compares.
type Resources struct {
	Memory int64 // in MB
	VCores int64
	// others packs every further non-zero amount, sorted by name. A string keeps the type comparable, and
	// costs no allocation on the clusters that have only memory and cores.
	others string
}

// NewResources returns the given amounts, which are keyed by YARN's resource names.
func NewResources(amounts map[string]int64) Resources {
	names := slices.Sorted(maps.Keys(amounts))
	return gather(names, func(i int) int64 { return amounts[names[i]] })
}

// gather returns an amount of each named resource. The names must be sorted, but for memory and cores.
func gather(names []string, amountOf func(i int) int64) (r Resources) {
	var packed []byte
	for i, name := range names {
		switch amount := amountOf(i); {
		case name == Memory:
			r.Memory = amount
		case name == VCores:
			r.VCores = amount
		case amount != 0:
			packed = binary.AppendUvarint(packed, uint64(len(name)))
			packed = append(packed, name...)
			packed = binary.AppendVarint(packed, amount)
		}
	}
	if packed != nil {
		r.others = string(packed)
	}
	return r
}

// All yields the non-zero amounts: memory, cores, then the rest by name.
func (r Resources) All() iter.Seq2[string, int64] {
	return func(yield func(string, int64) bool) {
		if r.Memory != 0 && !yield(Memory, r.Memory) || r.VCores != 0 && !yield(VCores, r.VCores) {
			return
		}
		for rest := r.others; rest != ""; {
			length, start := binary.Uvarint([]byte(rest))
			end := start + int(length)
			amount, width := binary.Varint([]byte(rest[end:]))
			if !yield(rest[start:end], amount) {
				return
			}
			rest = rest[end+width:]
		}
	}
}

// Get returns the amount of the named resource.
func (r Resources) Get(name string) int64 {
	if name == Memory {
		return r.Memory
	}
	for have, amount := range r.All() {
		if have == name {
			return amount
		}
	}
	return 0
}

// With returns r with the named resource set to amount.
func (r Resources) With(name string, amount int64) Resources {
	switch name {
	case Memory:
		r.Memory = amount
	case VCores:
		r.VCores = amount
	default:
		amounts := maps.Collect(r.All())
		amounts[name] = amount
		return NewResources(amounts)
	}
	return r
}

// IsZero reports whether every amount is zero.
func (r Resources) IsZero() bool { return r == Resources{} }

// Equal reports whether r and o hold the same amounts.
func (r Resources) Equal(o Resources) bool { return r == o }

// Add returns the sum of r and o.
func (r Resources) Add(o Resources) Resources {
	return r.combine(o, func(a, b int64) int64 { return a + b })
}

// Sub returns what r holds beyond o. No amount goes below zero.
func (r Resources) Sub(o Resources) Resources {
	return r.combine(o, func(a, b int64) int64 { return max(a-b, 0) })
}

// Min returns the smaller amount of each resource.
func (r Resources) Min(o Resources) Resources {
	return r.combine(o, func(a, b int64) int64 { return min(a, b) })
}

// Max returns the larger amount of each resource.
func (r Resources) Max(o Resources) Resources {
	return r.combine(o, func(a, b int64) int64 { return max(a, b) })
}

// Times returns n times r.
func (r Resources) Times(n int64) Resources {
	return r.combine(Resources{}, func(a, _ int64) int64 { return a * n })
}

// Fits reports whether r is within room in every resource.
func (r Resources) Fits(room Resources) bool {
	if r.Memory > room.Memory || r.VCores > room.VCores {
		return false
	}
	return r.others == "" || r.Sub(room).IsZero()
}

// String spells r as Hadoop does: [memory=1024,vcores=1].
func (r Resources) String() string {
	var parts []string
	for name, amount := range r.All() {
		parts = append(parts, name+"="+strconv.FormatInt(amount, 10))
	}
	return "[" + strings.Join(parts, ",") + "]"
}

func (r Resources) combine(o Resources, op func(a, b int64) int64) Resources {
	if r.others == "" && o.others == "" {
		return Resources{Memory: op(r.Memory, o.Memory), VCores: op(r.VCores, o.VCores)}
	}
	amounts := map[string]int64{}
	for name, amount := range r.All() {
		amounts[name] = op(amount, o.Get(name))
	}
	for name, amount := range o.All() {
		amounts[name] = op(r.Get(name), amount)
	}
	return NewResources(amounts)
}
