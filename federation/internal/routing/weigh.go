package routing

import (
	"math"
	"slices"

	"fedq/globalqueue"
)

// scratch is reused from leaf to leaf. Its amounts are multiples of the leaf's shape, with one for each member.
type scratch struct {
	weights                                      []Weight
	local                                        []*globalqueue.LocalQueue
	capacity, free, room, waits, borrowed, parts []float64
}

func newScratch(members int) scratch {
	column := func() []float64 { return make([]float64, members) }
	return scratch{
		make([]Weight, members), make([]*globalqueue.LocalQueue, members), column(), column(), column(), column(), column(), column(),
	}
}

// weigh returns a leaf's weights, which the next call overwrites, the share that they were chosen for, and whether
// that is stuck beside free room. It returns no weights if no member could take the leaf.
func (p *planner) weigh(shares []*share, previous []Weight) (_ []Weight, main *share, stuck bool) {
	main = mainShare(shares)
	shape := p.shape(main)
	p.measure(main.Partition, shape)
	for i := range p.sites {
		p.weights[i] = Weight{SubCluster: p.sites[i].ID}
		p.weights[i].Reason, p.local[i] = p.sites[i].closedTo(main.Path)
	}
	p.avoid(Lacking, func(i int) bool { return p.capacity[i] == 0 })
	for _, other := range shares {
		if other != main && !other.Guaranteed.Max(other.running).Max(other.waiting).IsZero() {
			p.avoid(Lacking, func(i int) bool { return p.sites[i].state.CapacityOf(other.Partition).IsZero() })
		}
	}
	if main.running.IsZero() && main.waiting.IsZero() && len(previous) == len(p.sites) {
		// An idle queue's next work is likely to need what its last did.
		p.avoid(Lacking, func(i int) bool { return previous[i].Reason == Lacking })
	}
	if len(main.cells) > 0 {
		p.avoid(Maximum, func(i int) bool { return p.atMaximum(main, i) })
	}
	if len(main.victimAt) > 0 {
		p.avoid(Victim, func(i int) bool { return slices.Contains(main.victimAt, i) })
	}
	// Where free room would take all that is stuck, none may go by room that comes free later. Hadoop's proxy draws each
	// odd container by weight, and one that stays in a full sub-cluster ends in a kill.
	if stuck = p.stuck(main) > material; stuck && p.total(p.free) >= 1 {
		copy(p.room, p.free)
	}
	p.divide(p.owed(main, shape))
	if !p.round() {
		return nil, main, false
	}
	return p.weights, main, stuck
}

// mainShare picks the partition that the weights are for, since a queue has one policy for all.
func mainShare(shares []*share) *share {
	rank := func(s *share) [3]int64 {
		guaranteed := int64(0)
		if !s.Guaranteed.IsZero() {
			guaranteed = 1
		}
		return [3]int64{s.waiting.Memory, s.running.Memory, guaranteed}
	}
	main := shares[0]
	for _, s := range shares[1:] {
		if a, b := rank(s), rank(main); slices.Compare(a[:], b[:]) > 0 {
			main = s
		}
	}
	return main
}

// shape returns the work that the weights are for: what waits, or else a guess at what will.
func (p *planner) shape(s *share) globalqueue.Resources {
	// A guarantee in percent names every resource, which says nothing of whether the queue uses GPUs.
	guaranteed := s.Guaranteed
	if guaranteed.Memory > 0 {
		guaranteed = globalqueue.Resources{Memory: guaranteed.Memory, VCores: guaranteed.VCores}
	}
	for _, amount := range []globalqueue.Resources{s.waiting, s.running, guaranteed} {
		if counted := p.calculator.Counted(amount); !counted.IsZero() {
			return counted
		}
	}
	return globalqueue.Resources{Memory: 1}
}

// owed returns the part of the shape that is within the leaf's guarantee.
func (p *planner) owed(s *share, shape globalqueue.Resources) float64 {
	lacking, part, named := s.Guaranteed.Sub(s.running), 1.0, false
	for name, amount := range shape.All() {
		if s.Guaranteed.Get(name) > 0 {
			part, named = min(part, float64(lacking.Get(name))/float64(amount)), true
		}
	}
	if !named {
		return 0
	}
	return part
}

// stuck returns the part of a leaf's waiting work that could leave a full sub-cluster for free room. The interceptor
// moves nothing until the weights change, however good they are.
func (p *planner) stuck(s *share) float64 {
	var stuck int64
	for _, cell := range s.cells {
		if site := &p.sites[cell.site]; site.Following && (p.weights[cell.site].Reason != "" || p.free[cell.site] == 0) {
			stuck += cell.Pending.Sub(site.Pinned[cell.Key()]).Memory
		}
	}
	if stuck == 0 {
		return 0
	}
	return min(float64(stuck)/float64(s.waiting.Memory), p.total(p.free))
}

// measure works out how many times the shape fits in each amount, going by its scarcest resource.
func (p *planner) measure(partition globalqueue.Partition, shape globalqueue.Resources) {
	first := true
	for name, amount := range shape.All() {
		from, scale := p.pool(poolKey{partition, name}), 1/float64(amount)
		for i := range p.sites {
			lower := func(column []float64, value float64) {
				if value *= scale; first || value < column[i] {
					column[i] = value
				}
			}
			lower(p.capacity, from.capacity[i])
			lower(p.free, from.free[i])
			lower(p.room, from.room[i])
			lower(p.waits, from.waits[i])
			lower(p.borrowed, from.borrowed[i]+from.free[i])
		}
		first = false
	}
}

// avoid gives a reason to the open members that it applies to, unless that would leave none.
func (p *planner) avoid(reason Reason, applies func(member int) bool) {
	left := false
	for i := 0; i < len(p.weights) && !left; i++ {
		left = p.weights[i].Reason == "" && !applies(i)
	}
	for i := 0; i < len(p.weights) && left; i++ {
		if p.weights[i].Reason == "" && applies(i) {
			p.weights[i].Reason = reason
		}
	}
}

func (p *planner) atMaximum(s *share, member int) bool {
	if p.local[member] == nil {
		return false
	}
	size := p.sites[member].state.CapacityOf(s.Partition)
	for _, limit := range p.local[member].Limits {
		if limit.Partition != s.Partition || limit.Maximum == size {
			continue
		}
		for _, cell := range s.cells {
			if cell.site == member {
				return !p.calculator.Counted(cell.Used.Sub(cell.Reserved).Add(cell.Largest)).Fits(limit.Maximum)
			}
		}
	}
	return false
}

// divide spreads the shape over the open members. What the leaf is owed goes to free room, and what is left of that
// to where others have borrowed. The rest waits its turn where the wait is shortest.
func (p *planner) divide(owed float64) {
	clear(p.parts)
	fromFree := min(owed, p.total(p.free))
	unplaced := p.spread(fromFree, p.room)
	reclaimed := owed - fromFree + unplaced
	unplaced = p.spread(reclaimed, p.borrowed)
	reclaimed -= unplaced
	p.spread(p.spread(1-owed+unplaced, p.waits), p.capacity)
	for i := range p.weights {
		switch reason := &p.weights[i].Reason; {
		case *reason != "":
		case p.free[i] > 0:
			*reason = Room
		case reclaimed > 0 && p.borrowed[i] > 0:
			*reason = Reclaim
		case p.parts[i] > 0:
			*reason = Turnover
		default:
			*reason = Crowded
		}
	}
}

func (p *planner) total(column []float64) (sum float64) {
	for i, amount := range column {
		if p.weights[i].Reason == "" {
			sum += amount
		}
	}
	return sum
}

// spread adds amount to the open members' parts, in proportion to a column. It returns amount if the column is empty.
func (p *planner) spread(amount float64, column []float64) (unplaced float64) {
	total := p.total(column)
	if total == 0 || amount == 0 {
		return amount
	}
	for i := range column {
		if p.weights[i].Reason == "" {
			p.parts[i] += amount * column[i] / total
		}
	}
	return 0
}

// round turns parts into weights, and reports whether any is above zero.
func (p *planner) round() bool {
	sum := 0
	for i := range p.weights {
		if w := &p.weights[i]; w.Reason != NoQueue && w.Reason != Draining && w.Reason != Lost {
			w.Weight = max(int(math.Round(p.parts[i]*Whole)), least)
			sum += w.Weight
		}
	}
	// Where no member has any room to go by, those that may take the queue share it equally.
	for i := 0; i < len(p.weights) && sum > 0 && sum < Whole/2; i++ {
		p.weights[i].Weight = p.weights[i].Weight * Whole / sum
	}
	return sum > 0
}
