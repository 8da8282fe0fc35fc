package round

import (
	"math"
	"slices"

	"fedq/federation/api"
	"fedq/federation/internal/surplus"
	"fedq/globalqueue"
)

// floor is an api.Floor in a quarter of the memory. A large federation has hundreds of thousands.
type floor struct {
	level, owed     globalqueue.Resources
	queue           int32
	firm, countedOn bool
}

// contest is a place, as far as floors go. Agents clear nodes on their own where it is claimed.
type contest struct {
	place
	claimed bool
	stall   stall
	// awaited is the largest next container of its claims.
	awaited globalqueue.Resources
	floors  []floor
}

// floorFinder walks the tree, and so needs sums only for the queues that it is in.
type floorFinder struct {
	*View
	counted  func(globalqueue.Resources) globalqueue.Resources
	contests []contest
	// contestOf is by target. children and cells are by queue, and cells lists targets.
	contestOf       []int32
	children, cells chains
	// sums is by depth.
	sums      []*holdings
	contested []surplus.Holding
}

// chains lists the members of each group, in order, without a slice for each. All its numbers are one too high.
type chains struct{ first, next []int32 }

// newChains leaves out the members whose group is negative.
func newChains[Index int | int32](groups int, groupOf []Index) chains {
	c := chains{make([]int32, groups), make([]int32, len(groupOf))}
	for member, group := range slices.Backward(groupOf) {
		if group >= 0 {
			c.next[member], c.first[group] = c.first[group], int32(member)+1
		}
	}
	return c
}

// holdings is what one queue runs, by contest. listed has those in which it has a cell.
type holdings struct {
	in       []surplus.Holding
	isListed []bool
	listed   []int32
}

func (s *holdings) add(at int32, more *surplus.Holding) {
	h := &s.in[at]
	if !s.isListed[at] {
		*h, s.isListed[at], s.listed = *more, true, append(s.listed, at)
		return
	}
	h.Running, h.Kept, h.Rest, h.Largest = h.Running.Add(more.Running), h.Kept.Add(more.Kept), h.Rest.Add(more.Rest), h.Largest.Max(more.Largest)
}

func (o *Outcome) findFloors(view *View) map[globalqueue.SubClusterID][]contest {
	f := floorFinder{
		View: view, counted: o.Header.Calculator.Counted, contestOf: make([]int32, len(view.Targets)),
		children: newChains(len(view.Queues), o.parents()), cells: newChains(len(view.Queues), view.shareOf()),
	}
	f.findContests()
	if !slices.ContainsFunc(f.contests, func(c contest) bool { return c.claimed }) {
		return nil
	}
	for queue, parent := range o.parents() {
		if parent < 0 {
			f.visit(int32(queue), 0)
		}
	}
	bySubCluster := map[globalqueue.SubClusterID][]contest{}
	for _, c := range f.contests {
		bySubCluster[c.id] = append(bySubCluster[c.id], c)
	}
	return bySubCluster
}

// findContests relies on the order of the targets, in which those of one place follow each other.
func (f *floorFinder) findContests() {
	for i := range int32(len(f.Targets)) {
		target := &f.Targets[i]
		if at := (place{target.SubCluster, target.Partition}); i == 0 || at != f.contests[len(f.contests)-1].place {
			f.contests = append(f.contests, contest{place: at, stall: f.stalls[at]})
		}
		c := &f.contests[len(f.contests)-1]
		if f.contestOf[i] = int32(len(f.contests) - 1); HasClaim(target) || f.fallbacks[i] != (fallbackClaim{}) {
			c.claimed, c.awaited = true, c.awaited.Max(f.Cells[i].Next)
		}
	}
}

// visit gives floors to a queue and all below it, and adds its holdings to its parent's.
func (f *floorFinder) visit(queue int32, depth int) {
	if depth == len(f.sums) {
		f.sums = append(f.sums, &holdings{in: make([]surplus.Holding, len(f.contests)), isListed: make([]bool, len(f.contests))})
	}
	own := f.sums[depth]
	for i := f.cells.first[queue]; i > 0; i = f.cells.next[i-1] {
		own.add(f.contestOf[i-1], new(f.holdingOf(i-1)))
	}
	for child := f.children.first[queue]; child > 0; child = f.children.next[child-1] {
		f.visit(child-1, depth+1)
	}
	slices.Sort(own.listed)
	f.divide(queue, own)
	for _, at := range own.listed {
		if own.isListed[at] = false; depth > 0 {
			f.sums[depth-1].add(at, &own.in[at])
		}
	}
	own.listed = own.listed[:0]
}

func (f *floorFinder) holdingOf(target int32) surplus.Holding {
	cell, c, due := f.Cells[target], &f.contests[f.contestOf[target]], f.Targets[target].Preempt
	running := cell.Used.Sub(cell.Reserved)
	h := surplus.Holding{Running: running, Kept: running, Largest: cell.Largest, Awaited: c.awaited, Stalled: c.stall == allStalls}
	if c.stall == 0 && !due.IsZero() {
		h.Kept = running.Min(cell.Used.Sub(due))
		h.Rest = restOfContainer(running.Sub(h.Kept), cell.Largest).Min(h.Kept)
	}
	return h
}

func (f *floorFinder) divide(queue int32, own *holdings) {
	var running, kept globalqueue.Resources
	f.contested = f.contested[:0]
	for _, at := range own.listed {
		if running, kept = running.Add(own.in[at].Running), kept.Add(own.in[at].Kept); f.contests[at].claimed {
			f.contested = append(f.contested, own.in[at])
		}
	}
	guaranteed := f.counted(f.Queues[queue].Guaranteed)
	surplus.Divide(guaranteed, kept, f.contested)
	lacking, divided := globalqueue.Unmet(guaranteed, running, guaranteed), f.contested
	for _, at := range own.listed {
		if c := &f.contests[at]; c.claimed {
			found := floor{level: divided[0].Level, queue: queue, firm: divided[0].Firm, countedOn: divided[0].CountedOn}
			if !lacking.IsZero() {
				found.owed = lacking.Add(divided[0].Running).Min(guaranteed)
			}
			c.floors, divided = append(c.floors, found), divided[1:]
		}
	}
}

// restOfContainer returns what a loss lacks of a whole number of containers.
func restOfContainer(loss, container globalqueue.Resources) globalqueue.Resources {
	var count int64
	for name, size := range container.All() {
		count = max(count, (loss.Get(name)+size-1)/size)
	}
	return container.Times(count).Sub(loss)
}

func (o *Outcome) wireFloors(view *View, planned globalqueue.SubCluster) (wire []*api.Floor) {
	for _, c := range view.floors()[planned.ID] {
		here, everywhere := planned.CapacityOf(c.partition), o.Capacity(c.partition)
		wire = slices.Grow(wire, len(c.floors))
		for _, f := range c.floors {
			share := &view.Queues[f.queue]
			var local globalqueue.Resources
			for name, amount := range o.Header.Calculator.Counted(share.Guaranteed).All() {
				local = local.With(name, int64(math.Ceil(float64(amount)*float64(here.Get(name))/float64(max(everywhere.Get(name), 1)))))
			}
			wire = append(wire, &api.Floor{
				Queue: string(share.Path), Partition: string(share.Partition), Firm: f.firm, CountedOn: f.countedOn,
				Level: api.NewResources(f.level), Owed: api.NewResources(f.owed), LocalShare: api.NewResources(local),
			})
		}
	}
	return wire
}
