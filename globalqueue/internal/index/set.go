package index

import "math/bits"

// Set holds numbers below a bound, and ranks them without sorting.
type Set struct {
	words []uint64
	below []int32 // how many members the words before each have
}

// NewSet returns an empty set for the numbers below a bound.
func NewSet(bound int32) Set {
	return Set{make([]uint64, bound/64+1), make([]int32, bound/64+1)}
}

// Clear empties the set.
func (s Set) Clear() { clear(s.words) }

// Add reports whether the number is new.
func (s Set) Add(number int32) bool {
	word, bit := &s.words[number>>6], uint64(1)<<(number&63)
	isNew := *word&bit == 0
	*word |= bit
	return isNew
}

// Count must come between the last Add and the first Rank.
func (s Set) Count() {
	count := int32(0)
	for i, word := range s.words {
		s.below[i] = count
		count += int32(bits.OnesCount64(word))
	}
}

// Rank returns how many members are below a number.
func (s Set) Rank(number int32) int32 {
	return s.below[number>>6] + int32(bits.OnesCount64(s.words[number>>6]&(1<<(number&63)-1)))
}
