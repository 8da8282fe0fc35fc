// Package scratch lets a calculation reuse the working arrays of an earlier one. They are larger than the plan, and
// allocating and collecting them took a fifth of the time.
package scratch

import "sync"

// Space hands out arrays. Calculations ask for theirs in the same order, so each request gets the array of the
// request that had its place before. A nil Space allocates.
type Space struct {
	arrays []any
	next   int
}

var spaces = sync.Pool{New: func() any { return new(Space) }}

// Borrow returns a space that nothing else uses.
func Borrow() *Space { return spaces.Get().(*Space) }

// Return ends the use of a space and of all its arrays.
func (s *Space) Return() {
	s.arrays, s.next = s.arrays[:s.next], 0
	spaces.Put(s)
}

// Make returns n zero values.
func Make[T any](s *Space, n int) []T {
	array, used := take[T](s, n)
	if used {
		clear(array)
	}
	return array
}

// Unset returns n values that the caller must set before it reads them.
func Unset[T any](s *Space, n int) []T {
	array, _ := take[T](s, n)
	return array
}

func take[T any](s *Space, n int) (array []T, used bool) {
	if s == nil {
		return make([]T, n), false
	}
	if s.next == len(s.arrays) {
		s.arrays = append(s.arrays, nil)
	}
	array, _ = s.arrays[s.next].([]T)
	if used = len(array) >= n; !used {
		array = make([]T, n)
		s.arrays[s.next] = array
	}
	s.next++
	return array[:n:n], used
}
