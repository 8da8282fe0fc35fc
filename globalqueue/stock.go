package globalqueue

import (
	"math"
	"slices"

	"fedq/globalqueue/internal/fill"
	"fedq/globalqueue/internal/scratch"
)

// stockRules divides one resource of one sub-cluster as Hadoop's preemption does.
type stockRules struct {
	size    float64
	balance bool
	// By node; a parent has its leaves' sums.
	used, demand []float64
	// preemptable starts as what is not protected, and becomes the part of that above the guarantee.
	preemptable []float64
}

func (s *stockRules) rootIdeal() float64 { return s.size }

// capLeaves lets a leaf keep what it has borrowed or climb to its guarantee, and win more only when balancing.
func (s *stockRules) capLeaves(offers *fill.Tree) {
	for _, node := range offers.Leaves {
		if n := &offers.Nodes[node]; !s.balance {
			n.High = fill.Clamp(max(s.used[node], n.Weight), 0, n.High)
		}
	}
}

// initialIdeals gives each queue its usage, less what it holds above its guarantee and could lose.
func (s *stockRules) initialIdeals(offers *fill.Tree) {
	start := func(node int32) {
		n := &offers.Nodes[node]
		s.preemptable[node] = fill.Clamp(s.used[node]-n.Weight, 0, s.preemptable[node])
		n.Low = s.used[node] - s.preemptable[node]
		n.High = fill.Clamp(s.demand[node], n.Low, n.High)
	}
	for _, node := range offers.Leaves {
		start(node)
	}
	for _, b := range slices.Backward(offers.Branches) {
		s.used[b.Node], s.demand[b.Node], s.preemptable[b.Node] = 0, 0, 0
		for child := b.First; child < b.End; child++ {
			s.used[b.Node] += s.used[child]
			s.demand[b.Node] += s.demand[child]
			s.preemptable[b.Node] += s.preemptable[child]
		}
		start(b.Node)
	}
}

func (s *stockRules) accept(offers *fill.Tree, amount float64) {
	offers.Prepare()
	offers.Offer(amount, offers.AllBranches())
}

// stockSite is one sub-cluster, planned alone.
type stockSite[V vector] struct {
	*partition
	site           int32
	capacity, idle V
	// part is the sub-cluster's fraction of the federation, by resource, which scales every share.
	part   []float64
	cells  []stockCell[V]
	queues []int32
}

type stockCell[V vector] struct {
	holding[V]
	ideal       V
	queue, rank int32
}

func planStock[V vector](p *partition) {
	spanner := p.spanner()
	most := 0
	for _, cells := range p.cells {
		most = max(most, len(cells))
	}
	s := stockSite[V]{
		partition: p, part: make([]float64, len(p.counted)),
		cells: scratch.Make[stockCell[V]](p.space, most), queues: scratch.Make[int32](p.space, most),
	}
	for site := range int32(len(p.cells)) {
		if len(p.cells[site]) > 0 {
			pool := s.read(site)
			s.findIdeals(spanner.Span(s.queues), pool)
			s.writeTargets()
		}
	}
}

// read takes in a site's cells in the order of their queues, and returns the capacity that they divide.
func (s *stockSite[V]) read(site int32) (pool V) {
	given := s.partition.cells[site]
	s.site, s.capacity = site, capacityOf[V](s.partition, site)
	s.cells, s.queues = s.cells[:len(given)], s.queues[:len(given)]
	s.idle, pool = s.capacity, s.capacity
	for _, ref := range given {
		c := &s.cells[ref.rank]
		c.read(s.partition, ref)
		c.queue, c.rank, s.idle = ref.queue, ref.rank, minus(s.idle, c.used)
		if s.queues[ref.rank] = ref.queue; !s.takesPart(site, ref.queue) {
			c.queue, s.queues[ref.rank], pool = none, none, beyond(pool, setAside[V](s.partition, site, ref).floor)
		}
	}
	if s.queues = slices.DeleteFunc(s.queues, func(q int32) bool { return q == none }); len(s.queues) < len(s.cells) {
		s.cells = slices.DeleteFunc(s.cells, func(c stockCell[V]) bool { return c.queue == none })
	}
	return pool
}

// findIdeals divides each resource on its own. Hadoop's offers are per resource too; what its whole-vector
// comparisons add to that is accident.
func (s *stockSite[V]) findIdeals(offers *fill.Tree, pool V) {
	nodes := len(offers.Nodes)
	rules := stockRules{
		balance: s.settings.BalanceSurplus,
		used:    scratch.Unset[float64](s.space, nodes), demand: scratch.Unset[float64](s.space, nodes),
		preemptable: scratch.Unset[float64](s.space, nodes),
	}
	for r := range s.counted {
		part := float64(s.capacity[r]) / max(s.size[r], 1)
		rules.size, s.part[r] = float64(pool[r]), part
		for i, node := range offers.Leaves {
			c := &s.cells[i]
			rules.used[node], rules.demand[node] = float64(c.used[r]), float64(c.demand[r])
			rules.preemptable[node] = float64(c.used[r] - c.floor[r])
		}
		guarantee, maximum := s.guarantee[r], s.maximum[r]
		divideCapacity(offers,
			func(q int32) float64 { return guarantee[q] * part }, func(q int32) float64 { return maximum[q] * part }, &rules)
		for i, node := range offers.Leaves {
			s.cells[i].ideal[r] = min(whole(offers.Nodes[node].Offer), s.cells[i].demand[r])
		}
	}
}

// local returns a queue's guarantee or maximum in this sub-cluster, times a factor.
func (s *stockSite[V]) local(table [][]float64, q int32, factor float64) (v V) {
	for r, part := range s.part {
		v[r] = whole(table[r][q] * part * factor)
	}
	return v
}

// guaranteeClaim is the part of a cell's ideal that is within its guarantee.
func (s *stockSite[V]) guaranteeClaim(c *stockCell[V]) V {
	return lesser(c.ideal, s.local(s.guarantee, c.queue, 1))
}

// survey returns the usage above the ideals, and the most urgent reason for preempting it.
func (s *stockSite[V]) survey() (excess V, reason Reason) {
	var forGuarantees, forAll V
	for i := range s.cells {
		c := &s.cells[i]
		if excess = plus(excess, beyond(c.used, c.ideal)); !fits(c.ideal, c.used) {
			forGuarantees, forAll = plus(forGuarantees, beyond(s.guaranteeClaim(c), c.used)), plus(forAll, beyond(c.ideal, c.used))
		}
	}
	switch {
	case !isZero(forGuarantees) && !fits(forGuarantees, s.idle):
		return excess, ForGuarantee
	case !isZero(forAll) && !fits(forAll, s.idle):
		return excess, ForSurplus
	}
	return excess, ForMaximum
}

func (s *stockSite[V]) writeTargets() {
	excess, reason := s.survey()
	scale := s.scaleToBudget(excess)
	for i := range s.cells {
		c := &s.cells[i]
		t := s.nameTarget(s.site, c.rank, c.queue)
		if setVector(&t.Ideal, c.ideal, s.counted); !fits(c.ideal, c.running) {
			claim := s.guaranteeClaim(c)
			if !fits(claim, c.running) {
				setVector(&t.GuaranteeClaim, claim, s.counted)
			}
			if claim != c.ideal {
				t.SurplusClaim = t.Ideal
			}
		}
		take := beyond(c.used, greater(c.ideal, c.floor))
		if isZero(take) || !s.above(c.used, s.local(s.guarantee, c.queue, 1+s.settings.MaxIgnoredOverCapacity)) {
			continue
		}
		if take = s.damped(take, scale); !isZero(take) {
			setVector(&t.Preempt, take, s.counted)
			if t.Reason = reason; reason == ForSurplus && !fits(c.used, s.local(s.maximum, c.queue, 1)) {
				t.Reason = ForMaximum
			}
		}
	}
}

// scaleToBudget returns the fraction of the excess that fits in one round. The budget is a part of the whole
// sub-cluster, with all its partitions.
func (s *stockSite[V]) scaleToBudget(excess V) float64 {
	subCluster := s.subClusters[s.site]
	everything := subCluster.Capacity
	for _, size := range subCluster.Partitions {
		everything = everything.Add(size)
	}
	size, needed := toVector[V](&everything, s.counted), 0.0
	for r := range s.counted {
		if size[r] > 0 {
			needed = max(needed, float64(excess[r])/float64(size[r]))
		}
	}
	if needed <= s.settings.TotalPreemptionPerRound {
		return 1
	}
	return s.settings.TotalPreemptionPerRound / needed
}

func (s *stockSite[V]) damped(take V, scale float64) V {
	for r := range s.counted {
		amount := float64(whole(float64(take[r])*scale)) * s.settings.NaturalTerminationFactor
		if take[r] = wholeUp(amount); s.settings.Calculator == MemoryCalculator {
			take[r] = int64(math.Round(amount))
		}
	}
	return take
}

// above compares as Hadoop's calculators do: by the shares of the sub-cluster, the largest first.
func (s *stockSite[V]) above(a, b V) bool {
	if len(a) == 1 {
		return a[0] > b[0]
	}
	var buffers [2][MaxResources]float64
	sharesOfA, sharesOfB := buffers[0][:0], buffers[1][:0]
	for r := range s.counted {
		if size := float64(s.capacity[r]); size > 0 {
			sharesOfA, sharesOfB = append(sharesOfA, -float64(a[r])/size), append(sharesOfB, -float64(b[r])/size)
		}
	}
	slices.Sort(sharesOfA)
	slices.Sort(sharesOfB)
	return slices.Compare(sharesOfA, sharesOfB) < 0
}
