package globalqueue

import (
	"maps"
	"slices"
	"strconv"
	"strings"
)

// LocalTree is one ResourceManager's own queues, without root, and the size of each of its partitions.
type LocalTree struct {
	Capacity map[Partition]Resources
	Queues   []LocalQueue
}

// SumTrees adds ResourceManagers' own trees up to a global one, sorted by path. Each queue is guaranteed the sum
// of its local guarantees, as amounts. It has a maximum, the sum of its local ones, only where some tree holds
// it below its parent's. It takes its highest priority, and cannot be preempted if any tree says so. A path
// that is not valid is left out.
func SumTrees(trees []LocalTree) []Queue {
	sums := map[QueuePath]*queueSum{}
	for _, local := range trees {
		addTree(sums, local)
	}
	for _, path := range slices.Collect(maps.Keys(sums)) {
		for above := parentPath(path); above != rootPath && sums[above] == nil; above = parentPath(above) {
			sums[above] = &queueSum{}
		}
	}
	queues := make([]Queue, 0, len(sums))
	for _, path := range slices.Sorted(maps.Keys(sums)) {
		parent := sums[parentPath(path)]
		queues = append(queues, sums[path].queue(path, parent != nil && parent.disabled))
	}
	return queues
}

type queueSum struct {
	priority              int
	disabled, autoCreates bool
	limits                map[Partition]limitSum
}

type limitSum struct {
	guaranteed, maximum Resources
	capped              Resources // 1 of each resource in which some tree has a maximum below the parent's
}

func addTree(sums map[QueuePath]*queueSum, local LocalTree) {
	type place struct {
		path      QueuePath
		partition Partition
	}
	maxima := map[place]Resources{}
	for _, queue := range local.Queues {
		for _, limit := range queue.Limits {
			maxima[place{queue.Path, limit.Partition}] = limit.Maximum
		}
	}
	for _, queue := range local.Queues {
		if queue.Path == rootPath || checkPath(queue.Path) != nil {
			continue
		}
		sum := sums[queue.Path]
		if sum == nil {
			sum = &queueSum{priority: queue.Priority, limits: map[Partition]limitSum{}}
			sums[queue.Path] = sum
		}
		sum.priority = max(sum.priority, queue.Priority)
		sum.disabled = sum.disabled || queue.PreemptionDisabled
		sum.autoCreates = sum.autoCreates || queue.AutoCreates
		for _, limit := range queue.Limits {
			above, known := maxima[place{parentPath(queue.Path), limit.Partition}]
			if !known {
				above = local.Capacity[limit.Partition]
			}
			sum.limits[limit.Partition] = sum.limits[limit.Partition].plus(limit, above)
		}
	}
}

func (s limitSum) plus(limit LocalLimit, parentMaximum Resources) limitSum {
	s.guaranteed, s.maximum = s.guaranteed.Add(limit.Guaranteed), s.maximum.Add(limit.Maximum)
	for name, most := range parentMaximum.All() {
		// Hadoop works maxima out in 32-bit floats, and reports 0 for a resource that it does not limit.
		own := limit.Maximum.Get(name)
		if own < most-most/1_000_000-1 && (own > 0 || name == Memory) {
			s.capped = s.capped.With(name, 1)
		}
	}
	return s
}

func (s *queueSum) queue(path QueuePath, inheritsDisabled bool) Queue {
	queue := Queue{Path: path, Priority: s.priority, Capacity: amountsShare(Resources{}, Resources{Memory: 1})}
	if s.disabled != inheritsDisabled {
		queue.PreemptionDisabled = &s.disabled
	}
	if s.autoCreates {
		queue.AutoCreate = &Template{}
	}
	for partition, limit := range s.limits {
		given := PartitionShare{
			Capacity: amountsShare(limit.guaranteed, limit.guaranteed.With(Memory, 1)),
			Maximum:  amountsShare(limit.maximum.Max(limit.guaranteed), limit.capped),
		}
		switch {
		case partition == "":
			queue.Capacity, queue.Maximum = given.Capacity, given.Maximum
		case !limit.guaranteed.IsZero() || given.Maximum != "":
			if queue.Partitions == nil {
				queue.Partitions = map[Partition]PartitionShare{}
			}
			queue.Partitions[partition] = given
		}
	}
	return queue
}

// amountsShare spells the amounts of those resources of which listed has some.
func amountsShare(amounts, listed Resources) Share {
	var entries []string
	for name := range listed.All() {
		entries = append(entries, name+"="+strconv.FormatInt(min(max(amounts.Get(name), 0), MaxAmount), 10))
	}
	if entries == nil {
		return ""
	}
	return Share("[" + strings.Join(entries, ",") + "]")
}
