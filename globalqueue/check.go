package globalqueue

import (
	"errors"
	"fmt"
)

// Check returns the first safety rule that a federated plan breaks. It shares only the reading of the snapshot
// with Calculate, and takes one pass. It does not judge whether the plan is the fairest.
func Check(s Snapshot, plan *Plan) error {
	in, err := readSnapshot(nil, s)
	if err != nil {
		return err
	}
	queues := len(in.tree.paths)
	if plan == nil || len(plan.Targets) != in.cellCount || len(plan.Queues) != queues*len(in.partitions) {
		return errors.New("the plan does not list the snapshot's queues and cells")
	}
	targets := plan.Targets
	for i, name := range in.partitions {
		c := checker{input: in, partition: name, shares: plan.Queues[i*queues : (i+1)*queues], sums: make([]checkSums, queues)}
		var bySite [][]Target
		bySite, targets = cutTargets(targets, in.cellsIn(i))
		if err := c.check(in.cellsIn(i), bySite); err != nil {
			return fmt.Errorf("%s%w", inPartition(name), err)
		}
	}
	return nil
}

type checker struct {
	*input
	partition Partition
	shares    []QueueShare
	sums      []checkSums // by queue, over the sub-clusters that do not drain
}

type checkSums struct {
	used, protected, ideal, preempt, inPlace Resources
}

func (c *checker) check(cells [][]cellRef, targets [][]Target) error {
	for site, subCluster := range c.subClusters {
		if err := c.checkSubCluster(subCluster, cells[site], targets[site]); err != nil {
			return fmt.Errorf("sub-cluster %q: %w", subCluster.ID, err)
		}
	}
	for q := c.tree.size() - 1; q > root; q-- {
		if err := c.checkQueue(q); err != nil {
			return fmt.Errorf("queue %q: %w", c.tree.paths[q], err)
		}
	}
	return nil
}

func (c *checker) checkSubCluster(s *SubCluster, cells []cellRef, targets []Target) error {
	counted := c.settings.Calculator.Counted
	var ideal, allProtected, unmetProtected Resources
	victim, claimed := map[Reason]QueuePath{}, map[Reason]bool{}
	for _, cell := range cells {
		t := &targets[cell.rank]
		used, protected := counted(cell.Used), counted(cell.Protected)
		if c.tree.disabled[cell.queue] || !c.tree.leaf[cell.queue] {
			protected = used
		}
		if err := c.checkTarget(s, cell.Cell, t, protected); err != nil {
			return fmt.Errorf("queue %q: %w", cell.Queue, err)
		}
		ideal, allProtected = ideal.Add(t.Ideal), allProtected.Add(protected)
		if !protected.Fits(t.Ideal) {
			unmetProtected = protected
		}
		if t.Reason != "" {
			victim[t.Reason] = t.Queue
		}
		if !t.GuaranteeClaim.IsZero() {
			claimed[ForGuarantee] = true
		}
		if !t.SurplusClaim.IsZero() {
			claimed[ForSurplus] = true
		}
		if sum := &c.sums[cell.queue]; !s.Draining && c.tree.leaf[cell.queue] {
			sum.used, sum.protected, sum.ideal = sum.used.Add(used), sum.protected.Add(protected), sum.ideal.Add(t.Ideal)
			sum.preempt, sum.inPlace = sum.preempt.Add(t.Preempt), sum.inPlace.Add(used.Min(t.Ideal))
		}
	}
	capacity := s.size(c.partition)
	if !ideal.Fits(capacity) {
		return fmt.Errorf("the ideals add up to %v, and the capacity is %v", ideal, capacity)
	}
	if !unmetProtected.IsZero() && allProtected.Fits(capacity) {
		return fmt.Errorf("an ideal is below its protected usage, %v", unmetProtected)
	}
	for _, reason := range []Reason{ForGuarantee, ForSurplus} {
		if queue, due := victim[reason]; due && !claimed[reason] {
			return fmt.Errorf("queue %q: preempted for %s, and nobody gains", queue, reason)
		}
	}
	return nil
}

func (c *checker) checkTarget(s *SubCluster, cell *Cell, t *Target, protected Resources) error {
	var nothing Resources
	demand := cell.Used.Add(cell.Pending.Sub(cell.Reserved))
	switch {
	case t.SubCluster != s.ID || t.Queue != cell.Queue || t.Partition != c.partition:
		return errors.New("has no target in its place")
	case !nothing.Fits(t.Ideal) || !nothing.Fits(t.Preempt):
		return fmt.Errorf("ideal %v or preempt %v is negative", t.Ideal, t.Preempt)
	case !t.Ideal.Fits(demand):
		return fmt.Errorf("ideal %v is above its demand, %v", t.Ideal, demand)
	case !t.GuaranteeClaim.Fits(demand) || !t.SurplusClaim.Fits(demand):
		return fmt.Errorf("a claim is above its demand, %v", demand)
	case t.Preempt.IsZero() != (t.Reason == ""):
		return fmt.Errorf("preempt %v has the reason %q", t.Preempt, t.Reason)
	case t.Reason == "":
		return nil
	case !t.Preempt.Fits(cell.Used.Sub(t.Ideal.Max(protected))):
		return fmt.Errorf("preempt %v reaches into its ideal or its protected usage", t.Preempt)
	case (t.Reason == ForDrain) != s.Draining || t.Reason == ForSurplus && !c.settings.BalanceSurplus:
		return fmt.Errorf("cannot be preempted for %s", t.Reason)
	}
	return nil
}

func (c *checker) checkQueue(q int32) error {
	share, sum := &c.shares[q], &c.sums[q]
	if share.Path != c.tree.paths[q] {
		return errors.New("has no share in its place")
	}
	if parent := c.tree.parent[q]; parent != none {
		c.sums[parent].ideal = c.sums[parent].ideal.Add(sum.ideal)
		c.sums[parent].protected = c.sums[parent].protected.Add(sum.protected)
	}
	if limit := share.Maximum.Add(sum.protected); !sum.ideal.Fits(limit) {
		for name, amount := range sum.ideal.Sub(limit).All() {
			if amount > 1+limit.Get(name)/1_000_000 {
				return fmt.Errorf("the ideals add up to %v, and the maximum is %v", sum.ideal, share.Maximum)
			}
		}
	}
	if sum.preempt.IsZero() || sum.preempt.Fits(sum.used.Sub(share.Guaranteed.Min(sum.ideal))) {
		return nil
	}
	// A queue that keeps its guarantee of one resource in place is at its guarantee, whatever it has of the rest.
	for name, amount := range sum.inPlace.All() {
		if c.settings.Calculator == DominantCalculator && amount >= share.Guaranteed.Get(name) {
			return nil
		}
	}
	return fmt.Errorf("losing %v of %v would take it below its guarantee before it has grown elsewhere", sum.preempt, sum.used)
}
