package fallback

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func gb(n int64) resources { return resources{Memory: n << 10} }

// federation has p (40 GB) with x and y (20 each), a (30) and b (30), in three full sites.
type federation struct {
	queues []Queue
	sites  []Site
}

const (
	p = iota
	x
	y
	a
	b
)

const (
	east = iota
	west
	north
)

func newFederation() *federation {
	f := &federation{sites: make([]Site, 3)}
	for q, guaranteed := range []int64{40, 20, 20, 30, 30} {
		f.queues = append(f.queues, Queue{Parent: None, Guaranteed: gb(guaranteed)})
		if q == x || q == y {
			f.queues[q].Parent = p
		}
	}
	for i := range f.sites {
		f.sites[i].Cells = make([]Cell, 0, len(f.queues))
	}
	return f
}

// cell has containers of 2 GB.
func (f *federation) cell(site, leaf int, running, pending int64) *Cell {
	for q := leaf; q != None; q = f.queues[q].Parent {
		f.queues[q].Running = f.queues[q].Running.Add(gb(running))
	}
	cells := &f.sites[site].Cells
	*cells = append(*cells, Cell{Queue: leaf, Pending: gb(pending), Next: gb(min(pending, 2)), Largest: gb(min(running, 2))})
	return &(*cells)[len(*cells)-1]
}

func (f *federation) claims() string {
	var claims []string
	for _, c := range Find(f.queues, f.sites) {
		name := func(q int) byte { return "*pxyab"[q+1] }
		claims = append(claims, fmt.Sprintf("%c %s +%d outside %c",
			name(f.sites[c.Site].Cells[c.Cell].Queue), []string{"east", "west", "north"}[c.Site], c.Amount.Memory>>10, name(c.Creditor)))
	}
	slices.Sort(claims)
	return strings.Join(claims, "; ")
}

func TestClaims(t *testing.T) {
	// x has the plan's claim to what p lacks, and y could use it too.
	siblings := func(f *federation, planned Progress) (ofX, ofY *Cell) {
		f.cell(east, a, 50, 0)
		f.cell(west, b, 40, 0)
		ofX, ofY = f.cell(east, x, 4, 16), f.cell(west, y, 20, 50)
		ofX.Claimed, ofX.Planned = gb(16), planned
		return ofX, ofY
	}
	// p waits where a has just its guarantee. a also waits in the west.
	chain := func(f *federation, first Progress) (link *Cell) {
		f.cell(east, x, 36, 10).Fallback = first
		f.cell(east, a, 30, 0)
		return f.cell(west, a, 0, 10)
	}
	for name, test := range map[string]struct {
		arrange func(*federation)
		want    string
	}{
		"none while the plan's claim may be met": {func(f *federation) { siblings(f, Waiting) }, ""},
		"a stuck cell is tried first":            {func(f *federation) { siblings(f, Stuck) }, "x east +16 outside x"},
		"then its sibling, while it keeps its claim": {func(f *federation) {
			ofX, _ := siblings(f, Stuck)
			ofX.Fallback = Stuck
		}, "x east +16 outside x; y west +16 outside p"},
		"one with notices out stays when another cell's turn comes again": {func(f *federation) {
			_, ofY := siblings(f, Waiting)
			ofY.Fallback = Preempting
		}, "y west +16 outside p"},
		"but not when the plan's own claim has notices out": {func(f *federation) {
			_, ofY := siblings(f, Preempting)
			ofY.Fallback = Preempting
		}, ""},
		"no more than a maximum allows": {func(f *federation) {
			ofX, _ := siblings(f, Stuck)
			ofX.Fallback, f.queues[y].Capped, f.queues[y].Maximum = Stuck, true, gb(26)
		}, "x east +16 outside x; y west +6 outside p"},
		"none for less than a container": {func(f *federation) { f.cell(east, a, 29, 10); f.cell(east, b, 50, 0) }, ""},
		"none where nobody has surplus":  {func(f *federation) { f.cell(east, a, 10, 10); f.cell(east, b, 30, 0) }, ""},
		"none where the plan is taking that surplus": {func(f *federation) {
			f.cell(east, a, 10, 10)
			f.cell(east, b, 30, 0)
			f.cell(west, b, 10, 0).Due = gb(10)
		}, ""},
		"none from a leaf whose parent has no surplus": {func(f *federation) { f.cell(east, a, 10, 10); f.cell(east, x, 40, 0) }, ""},
		"idle room will do": {func(f *federation) {
			f.cell(east, a, 10, 10)
			f.sites[east].Idle = gb(2)
		}, "a east +10 outside a"},
		"a container of another shape may fit where the next does not": {func(f *federation) {
			f.cell(east, b, 50, 0)
			c := f.cell(east, a, 20, 40)
			c.Next, c.Pending, f.queues[a].Guaranteed = gb(16), c.Pending.With("gpu", 4), gb(30).With("gpu", 2)
		}, "a east +10 outside a"},

		"a chain waits for the first cell's agent": {func(f *federation) { chain(f, Waiting); f.cell(west, b, 40, 0) }, "x east +2 outside p"},
		"then its last link grows": {
			func(f *federation) { chain(f, Stuck); f.cell(west, b, 40, 0) }, "a west +2 outside a; x east +2 outside p",
		},
		"of a longer one too, only the last": {func(f *federation) {
			chain(f, Stuck)
			f.cell(west, b, 30, 0)
			f.cell(north, b, 0, 2)
			f.sites[north].Idle = gb(2)
		}, "b north +2 outside b; x east +2 outside p"},
		"no chain that ends nowhere": {func(f *federation) { chain(f, Stuck); f.cell(west, b, 30, 0) }, ""},
		"none of unlike containers": {func(f *federation) {
			chain(f, Stuck).Next = gb(4)
			f.cell(west, b, 40, 0)
		}, ""},
	} {
		f := newFederation()
		if test.arrange(f); f.claims() != test.want {
			t.Errorf("%s: got %q, want %q", name, f.claims(), test.want)
		}
	}
}

func TestHalfOfScatteredRoomGoesToOneThatCanThenSpareAsMuch(t *testing.T) {
	for name, test := range map[string]struct {
		change func(f *federation, stuck, filler *Cell)
		want   string
	}{
		"it has just its guarantee": {func(*federation, *Cell, *Cell) {}, "a east +4 outside *"},
		"the claim may yet be met":  {func(_ *federation, stuck, _ *Cell) { stuck.Planned = Waiting }, ""},
		"one node is reserved":      {func(_ *federation, stuck, _ *Cell) { stuck.Reserved = gb(4) }, ""},
		"its containers are large":  {func(_ *federation, _, filler *Cell) { filler.Next = gb(4) }, ""},
		"it may lose nothing":       {func(_ *federation, _, filler *Cell) { filler.Largest = gb(0) }, ""},
		"it would still be short":   {func(f *federation, _, _ *Cell) { f.queues[a].Guaranteed = gb(34) }, ""},
		"it can spare some already": {func(f *federation, _, _ *Cell) { f.queues[a].Guaranteed = gb(28) }, ""},
	} {
		f := newFederation()
		stuck, filler := f.cell(east, x, 12, 20), f.cell(east, a, 30, 10)
		stuck.Next, stuck.Reserved, stuck.Claimed, stuck.Planned, stuck.Fallback, f.sites[east].Idle = gb(4), gb(16), gb(20), Stuck, Stuck, gb(8)
		test.change(f, stuck, filler)
		var got string
		for claim := range strings.SplitSeq(f.claims(), "; ") {
			if strings.HasSuffix(claim, "*") {
				got += claim
			}
		}
		if got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}
