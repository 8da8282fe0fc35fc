package explain

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"fedq/federation/api"
	"fedq/federation/internal/round"
	"fedq/globalqueue"
)

// Configured is an outcome's queues, indexed once for all the RMs that are held against them.
type Configured struct {
	*round.Outcome
	configured map[globalqueue.QueuePath]*globalqueue.Queue
	children   map[globalqueue.QueuePath][]globalqueue.QueuePath
}

// NewConfigured needs an outcome that has a configuration.
func NewConfigured(o *round.Outcome) *Configured {
	c := &Configured{o, make(map[globalqueue.QueuePath]*globalqueue.Queue, len(o.Config.Queues)), map[globalqueue.QueuePath][]globalqueue.QueuePath{}}
	for i, queue := range o.Config.Queues {
		c.configured[queue.Path], c.children[queue.Path.Parent()] = &o.Config.Queues[i], append(c.children[queue.Path.Parent()], queue.Path)
	}
	return c
}

// Drift tells how an RM's own queues differ from the configured ones, or returns nil if they do not. An RM is in
// step if it has the same queues and priorities, and gives each the same fraction of itself as it has of the federation.
func (c *Configured) Drift(id globalqueue.SubClusterID, tree *globalqueue.LocalTree) *api.Drift {
	d := newDrifter(c, tree)
	var lacks, extra, differs []string
	paths := slices.Sorted(maps.Keys(d.local))
	for _, parent := range append(paths, "root") {
		for _, path := range c.children[parent] {
			if d.local[path] == nil {
				lacks = append(lacks, string(path))
			}
		}
	}
	slices.Sort(lacks)
	// What is amiss with a queue is amiss with those below it too, so only the topmost is named.
	amiss := map[globalqueue.QueuePath]bool{}
	for _, path := range paths {
		switch parent := path.Parent(); {
		case amiss[parent] || d.local[path].Dynamic:
			amiss[path] = true
		case d.configured[path] == nil:
			if amiss[path] = true; d.configured[parent] == nil || d.configured[parent].AutoCreate == nil {
				extra = append(extra, string(path))
			}
		default:
			if own, wanted := d.local[path].Priority, d.configured[path].Priority; own != wanted {
				differs = append(differs, fmt.Sprintf("%s has priority %d, not %d", path, own, wanted))
			}
			if difference := d.shareDifference(d.local[path]); difference != "" {
				amiss[path], differs = true, append(differs, difference)
			}
		}
	}
	var parts []string
	if len(lacks) > 0 {
		parts = append(parts, "it lacks "+someOf(lacks))
	}
	if len(extra) > 0 {
		parts = append(parts, "it also has "+someOf(extra))
	}
	const told = 3
	if parts = append(parts, differs[:min(len(differs), told)]...); len(differs) > told {
		parts = append(parts, "and "+count(uint64(len(differs)-told), "more difference"))
	}
	if len(parts) == 0 {
		return nil
	}
	return &api.Drift{Subcluster: string(id), Summary: fmt.Sprintf("The ResourceManager of %s differs from the configuration: %s.", id, strings.Join(parts, "; "))}
}

type drifter struct {
	*Configured
	tree       *globalqueue.LocalTree
	partitions []globalqueue.Partition
	local      map[globalqueue.QueuePath]*globalqueue.LocalQueue
	// fluid has the parents that have dynamic children now.
	fluid map[globalqueue.QueuePath]bool
}

func newDrifter(c *Configured, tree *globalqueue.LocalTree) drifter {
	d := drifter{
		Configured: c, tree: tree, partitions: slices.Sorted(maps.Keys(tree.Capacity)), fluid: map[globalqueue.QueuePath]bool{},
		local: make(map[globalqueue.QueuePath]*globalqueue.LocalQueue, len(tree.Queues)),
	}
	for i, queue := range tree.Queues {
		if d.local[queue.Path] = &tree.Queues[i]; queue.Dynamic {
			d.fluid[queue.Path.Parent()] = true
		}
	}
	delete(d.local, "root")
	return d
}

// shareDifference tells of the first guarantee or maximum that is off.
func (d drifter) shareDifference(queue *globalqueue.LocalQueue) string {
	for above := range queue.Path.Parent().Lineage() {
		// Children that come and go change their siblings' shares.
		if configured := d.configured[above]; d.fluid[above] || configured != nil && configured.AutoCreate != nil {
			return ""
		}
	}
	for _, partition := range d.partitions {
		at, planned := d.Share(globalqueue.QueueInPartition{Queue: queue.Path, Partition: partition})
		if !planned {
			continue
		}
		var own globalqueue.LocalLimit
		if i := slices.IndexFunc(queue.Limits, func(limit globalqueue.LocalLimit) bool { return limit.Partition == partition }); i >= 0 {
			own = queue.Limits[i]
		}
		share, size := &d.Enforced.Queues[at], d.Header.Calculator.Counted(d.tree.Capacity[partition])
		for _, pair := range []struct {
			verb        string
			own, global globalqueue.Resources
		}{{"is guaranteed", own.Guaranteed, share.Guaranteed}, {"may use", own.Maximum, share.Maximum}} {
			if name, wanted := offIn(pair.own, pair.global.LocalShare(size, d.Capacity(partition)), size, queue.Path); name != "" {
				return fmt.Sprintf("%s %s %s of its %s, not %s", inPartition(queue.Path, partition), pair.verb,
					percentOf(pair.own.Get(name), size.Get(name)), name, percentOf(wanted, size.Get(name)))
			}
			// An RM gives no maximum in a partition that a queue has no access to.
			if own.Maximum.IsZero() {
				break
			}
		}
	}
	return ""
}

// offIn names the first resource in which an amount is not as wanted.
func offIn(own, wanted, size globalqueue.Resources, path globalqueue.QueuePath) (name string, amount int64) {
	// Percentages need only total 100 to within 0.1, and Hadoop rounds down, at each level.
	levels := int64(strings.Count(string(path), "."))
	for name := range size.All() {
		has, amount := own.Get(name), wanted.Get(name)
		// Hadoop reports 0 for a resource that it does not limit, and a share may leave one out.
		unnamed := has == 0 && own.Memory > 0 || amount == 0 && !wanted.IsZero()
		if !unnamed && max(has-amount, amount-has) > levels*(amount/1000+1)+1 {
			return name, amount
		}
	}
	return "", 0
}

func percentOf(part, whole int64) string {
	return fmt.Sprintf("%.4g%%", 100*float64(part)/float64(whole))
}
