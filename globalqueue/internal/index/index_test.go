package index

import (
	"maps"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

// Few letters make long shared prefixes, and the hyphen sorts before the dot.
var paths = rapid.SliceOf(rapid.StringMatching(`[ab.\-é]{0,24}`))

func TestOrderAgreesWithTheLibrary(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		given := paths.Draw(t, "paths")
		var sorted []string
		for _, i := range Order(nil, given, 0) {
			sorted = append(sorted, given[i])
		}
		if want := slices.Sorted(slices.Values(given)); !slices.Equal(sorted, want) {
			t.Fatalf("got %q, want %q", sorted, want)
		}
	})
}

func TestTableFindsWhatIsListed(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		listed := slices.Compact(slices.Sorted(slices.Values(paths.Draw(t, "listed"))))
		wanted := slices.Concat(listed, paths.Draw(t, "others"))
		table, found := NewTable(nil, listed), make([]int32, len(wanted))
		table.FindAll(wanted, found)
		for i, path := range wanted {
			alone, _ := table.Find(path)
			if want := int32(slices.Index(listed, path)); found[i] != want || alone != want {
				t.Fatalf("%q is at %d, and was found at %d and %d", path, want, found[i], alone)
			}
		}
	})
}

func TestTableTellsApartPathsWithOneHash(t *testing.T) {
	table := NewTable(nil, []string{"root.a"})
	table.paths = []string{"root.b"}
	found := []int32{0}
	if table.FindAll([]string{"root.a"}, found); found[0] != Missing {
		t.Errorf("found at %d by its hash alone", found[0])
	}
}

func TestSetRanksItsMembers(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		set, seen := NewSet(200), map[int32]bool{}
		for _, number := range rapid.SliceOf(rapid.Int32Range(0, 199)).Draw(t, "numbers") {
			if set.Add(number) == seen[number] {
				t.Fatalf("Add(%d) is wrong about whether it is new", number)
			}
			seen[number] = true
		}
		set.Count()
		for rank, number := range slices.Sorted(maps.Keys(seen)) {
			if got := set.Rank(number); int(got) != rank {
				t.Fatalf("Rank(%d) = %d, want %d", number, got, rank)
			}
		}
	})
}
