package round

import (
	"math"
	"slices"

	"fedq/federation/api"
	"fedq/globalqueue"
)

// findFloors returns the floors of each sub-cluster in which a queue has a claim. Agents clear nodes on their own there.
func (o *Outcome) findFloors(view *View) map[globalqueue.SubClusterID][]*api.Floor {
	surpluses := make([]surplus, len(view.Queues))
	for i := range surpluses {
		surpluses[i].guaranteed = o.Header.Calculator.Counted(view.Queues[i].Guaranteed)
	}
	floors, sums := map[globalqueue.SubClusterID][]*api.Floor{}, holdingSums{View: view, parents: o.parents(), placeOf: make([]int, len(view.Queues))}
	totals := view.Totals()
	for _, planned := range o.SubClusters {
		holdings, waiting := sums.of(planned.ID)
		var own []*api.Floor
		for i := range holdings {
			h := &holdings[i]
			s, share := &surpluses[h.queue], &view.Queues[h.queue]
			s.everywhere = s.everywhere.Add(h.kept)
			if next, claimed := waiting[share.Partition]; claimed {
				local := fraction(s.guaranteed, planned.CapacityOf(share.Partition), o.Capacity(share.Partition), math.Ceil)
				h.floor = &api.Floor{Queue: string(share.Path), Partition: string(share.Partition), LocalShare: api.NewResources(local)}
				if lacking := globalqueue.Unmet(s.guaranteed, totals[h.queue].Running(), s.guaranteed); !lacking.IsZero() {
					h.floor.Owed = api.NewResources(lacking.Add(h.running).Min(s.guaranteed))
				}
				h.piece, own = h.piece.Add(next).Min(h.kept), append(own, h.floor)
				s.add(h)
			}
		}
		floors[planned.ID] = own
	}
	for i := range surpluses {
		surpluses[i].setLevels(surpluses[i].divide())
	}
	return floors
}

// holdingSums adds cells up the tree, for one sub-cluster after another.
type holdingSums struct {
	*View
	parents []int
	// placeOf has each queue's place in all, plus one. Between sub-clusters it has only zeros.
	placeOf []int
	all     []holding
}

// of returns a sub-cluster's holdings, each with its largest container as its piece. It also returns the largest next
// container of each partition's claims.
func (s *holdingSums) of(id globalqueue.SubClusterID) ([]holding, map[globalqueue.Partition]globalqueue.Resources) {
	waiting := map[globalqueue.Partition]globalqueue.Resources{}
	s.all = s.all[:0]
	for _, i := range s.bySubCluster[id] {
		target, cell := &s.Targets[i], s.Cells[i]
		if _, fallsBack := s.fallbacks[i]; fallsBack || HasClaim(target) {
			waiting[target.Partition] = waiting[target.Partition].Max(cell.Next)
		}
		running, stalled := cell.Used.Sub(cell.Reserved), s.stalls[place{id, target.Partition}]
		kept, rest := running, globalqueue.Resources{}
		if stalled == 0 && !target.Preempt.IsZero() {
			kept = running.Min(cell.Used.Sub(target.Preempt))
			rest = restOfContainer(running.Sub(kept), cell.Largest).Min(kept)
		}
		for queue := int(s.shareOf()[i]); queue >= 0; queue = s.parents[queue] {
			if s.placeOf[queue] == 0 {
				s.all = append(s.all, holding{queue: int32(queue), stalled: stalled == allStalls})
				s.placeOf[queue] = len(s.all)
			}
			h := &s.all[s.placeOf[queue]-1]
			h.running, h.kept, h.spare, h.piece = h.running.Add(running), h.kept.Add(kept), h.spare.Add(rest), h.piece.Max(cell.Largest)
		}
	}
	for i := range s.all {
		s.placeOf[s.all[i].queue] = 0
	}
	return slices.Clone(s.all), waiting
}

// restOfContainer returns what a loss lacks of a whole number of containers.
func restOfContainer(loss, container globalqueue.Resources) globalqueue.Resources {
	var count int64
	for name, size := range container.All() {
		count = max(count, (loss.Get(name)+size-1)/size)
	}
	return container.Times(count).Sub(loss)
}

// findParents returns the index of each queue's parent, which is -1 for root.
func (o *Outcome) findParents() []int {
	parents := make([]int, len(o.Enforced.Queues))
	for i, share := range o.Enforced.Queues {
		at, listed := o.Share(globalqueue.QueueInPartition{Queue: share.Path.Parent(), Partition: share.Partition})
		if parents[i] = at; !listed || share.Path.Parent().Parent() == "" {
			parents[i] = -1
		}
	}
	return parents
}

// fraction returns of each amount the part that some is of all.
func fraction(amounts, some, all globalqueue.Resources, round func(float64) float64) (result globalqueue.Resources) {
	for name, amount := range amounts.All() {
		result = result.With(name, int64(round(float64(amount)*float64(some.Get(name))/float64(max(all.Get(name), 1)))))
	}
	return result
}
