package globalqueue

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"fedq/globalqueue/internal/fill"
	"fedq/globalqueue/internal/index"
	"fedq/globalqueue/internal/scratch"
)

const (
	rootPath QueuePath = "root"
	root     int32     = 0
	none     int32     = -1
)

// tree is the global queue tree. Queues are numbered in the order of their paths, so parents come first.
type tree struct {
	paths    []QueuePath
	number   index.Table[QueuePath]
	source   []*Queue // nil for an unlisted queue
	parent   []int32  // none for root and for an unlisted queue
	children index.Groups
	parents  []int32 // the queues that have children
	leaf     []bool  // never set for an unlisted queue
	disabled []bool
	priority []int32
	shares   partitionShares // of the default partition
}

// partitionShares holds each queue's parsed shares of one partition.
type partitionShares struct {
	capacity []share
	maximum  []share // nil if no queue has one
	anyList  bool
}

func (s *partitionShares) maximumOf(q int32) share {
	if s.maximum == nil {
		return share{}
	}
	return s.maximum[q]
}

func parentPath(path QueuePath) QueuePath {
	return path[:max(strings.LastIndexByte(string(path), '.'), 0)]
}

// newTree links the configured queues, those created on the fly and those that are unlisted.
func newTree(space *scratch.Space, configured, created []Queue, unlisted []QueuePath) (*tree, error) {
	count := 1 + len(configured) + len(created) + len(unlisted)
	paths, source := scratch.Unset[QueuePath](space, count)[:0], scratch.Unset[*Queue](space, count)[:0]
	hasRoot, checker := false, pathChecker{}
	for _, list := range [][]Queue{configured, created} {
		for i := range list {
			if err := checker.check(list[i].Path); err != nil {
				return nil, fmt.Errorf("queue %q: %w", clip(list[i].Path), err)
			}
			hasRoot = hasRoot || list[i].Path == rootPath
			paths, source = append(paths, list[i].Path), append(source, &list[i])
		}
	}
	if !hasRoot {
		paths, source = append(paths, rootPath), append(source, &Queue{Path: rootPath})
	}
	for _, path := range unlisted {
		paths, source = append(paths, path), append(source, nil)
	}
	count = len(paths)
	t := &tree{
		paths: scratch.Unset[QueuePath](space, count), source: scratch.Unset[*Queue](space, count),
		parent: scratch.Make[int32](space, count),
		leaf:   scratch.Make[bool](space, count), disabled: scratch.Make[bool](space, count),
		priority: scratch.Make[int32](space, count),
	}
	for q, i := range index.Order(space, paths, len(rootPath+".")) {
		t.paths[q], t.source[q] = paths[i], source[i]
	}
	t.number = index.NewTable(space, t.paths)
	for q := range int32(count) {
		if err := t.link(q); err != nil {
			return nil, fmt.Errorf("queue %q: %w", t.paths[q], err)
		}
	}
	t.children = index.GroupBy(space, t.parent, count)
	for q := range int32(count) {
		if len(t.children.Of(q)) > 0 {
			t.parents = append(t.parents, q)
		}
	}
	var err error
	t.shares, err = t.parseShares(space, "")
	return t, err
}

func (t *tree) link(q int32) error {
	path, queue := t.paths[q], t.source[q]
	if q > 0 && path == t.paths[q-1] {
		return errors.New("path: listed twice")
	}
	t.parent[q] = none
	if queue == nil {
		t.disabled[q] = true
		return nil
	}
	if q != root {
		above, parent := parentPath(path), t.parent[q-1]
		// Most queues follow a sibling, which saves a look-up.
		if parent == none || t.paths[parent] != above {
			var listed bool
			if parent, listed = t.number.Find(above); !listed {
				return fmt.Errorf("path: its parent %q is not listed", above)
			}
		}
		t.parent[q], t.disabled[q] = parent, t.disabled[parent]
		t.leaf[q], t.leaf[parent], t.priority[q] = queue.AutoCreate == nil, false, int32(queue.Priority)
	}
	if queue.PreemptionDisabled != nil {
		t.disabled[q] = *queue.PreemptionDisabled
	}
	return nil
}

func (t *tree) size() int32 { return int32(len(t.paths)) }

func (t *tree) parseShares(space *scratch.Space, partition Partition) (partitionShares, error) {
	parsed := partitionShares{capacity: scratch.Make[share](space, len(t.paths))}
	for q, queue := range t.source {
		if queue == nil {
			continue
		}
		given := PartitionShare{queue.Capacity, queue.Maximum}
		if partition != "" {
			given = queue.Partitions[partition]
		}
		if percent, plain := plainPercentage(given.Capacity); plain && given.Maximum == "" {
			parsed.capacity[q].every = portion{percentage, percent}
			continue
		}
		capacity, maximum, err := given.parse()
		if err != nil {
			return parsed, fmt.Errorf("queue %q: %s%w", queue.Path, inPartition(partition), err)
		}
		parsed.anyList = parsed.anyList || capacity.named != nil || maximum.named != nil
		if parsed.capacity[q] = capacity; maximum != (share{}) {
			if parsed.maximum == nil {
				parsed.maximum = make([]share, t.size())
			}
			parsed.maximum[q] = maximum
		}
	}
	return parsed, nil
}

func (p PartitionShare) parse() (capacity, maximum share, err error) {
	if capacity, err = parseShare(p.Capacity); err != nil {
		return capacity, maximum, fmt.Errorf("capacity %q: %w", clip(p.Capacity), err)
	}
	if maximum, err = parseMaximum(p.Maximum); err != nil {
		return capacity, maximum, fmt.Errorf("maximum %q: %w", clip(p.Maximum), err)
	}
	return capacity, maximum, nil
}

func (t *tree) sharesOf(partition Partition) (partitionShares, error) {
	if partition == "" {
		return t.shares, nil
	}
	return t.parseShares(nil, partition)
}

// sortStrangers divides paths that the tree lacks into the queues that it creates for them, with the parents in
// between, and the rest.
func (t *tree) sortStrangers(strangers map[QueuePath]bool) (created []Queue, unlisted []QueuePath) {
	made := map[QueuePath]bool{}
	for _, path := range slices.Sorted(maps.Keys(strangers)) {
		template := t.source[t.nearestAncestor(path)].AutoCreate
		if template == nil {
			unlisted = append(unlisted, path)
			continue
		}
		for ; !made[path]; path = parentPath(path) {
			if _, listed := t.number.Find(path); listed {
				break
			}
			made[path] = true
			created = append(created, template.queue(path))
		}
	}
	return created, unlisted
}

func (t *tree) nearestAncestor(path QueuePath) int32 {
	for ; path != ""; path = parentPath(path) {
		if q, listed := t.number.Find(path); listed {
			return q
		}
	}
	return root
}

func (t *Template) queue(path QueuePath) Queue {
	queue := Queue{Path: path, Capacity: t.Capacity, Maximum: t.Maximum, Partitions: t.Partitions}
	if queue.Capacity == "" {
		queue.Capacity = "1w"
	}
	return queue
}

// divide works out each queue's guarantee and maximum of one resource, of which the partition has size.
func (t *tree) divide(space *scratch.Space, shares partitionShares, resource string, size float64) (guarantee, maximum []float64) {
	guarantee, maximum = scratch.Make[float64](space, len(t.paths)), scratch.Make[float64](space, len(t.paths))
	guarantee[root], maximum[root] = size, size
	for _, parent := range t.parents {
		children := t.children.Of(parent)
		var sum, unit [absolute + 1]float64
		for _, q := range children {
			p := shares.capacity[q].of(resource)
			sum[p.kind] += p.value
		}
		// Amounts that do not fit shrink together, as do percentages when many queues are created on the fly.
		left := guarantee[parent]
		unit[absolute] = min(1, left/max(sum[absolute], 1))
		left = max(left-sum[absolute], 0)
		unit[percentage] = left / max(sum[percentage], 100)
		unit[weight] = left * max(100-sum[percentage], 0) / 100 / max(sum[weight], smallestNumber)
		for _, q := range children {
			most, guaranteed := maximum[parent], 0.0
			switch limit := shares.maximumOf(q).of(resource); limit.kind {
			case percentage:
				most *= limit.value / 100
			case absolute:
				most = min(most, limit.value)
			}
			// A tiny share of a tiny share would make levels overflow.
			if p := shares.capacity[q].of(resource); p.kind != unset && p.value*unit[p.kind] >= smallestNumber && most >= smallestNumber {
				guaranteed = fill.Clamp(p.value*unit[p.kind], 0, most)
			}
			guarantee[q], maximum[q] = guaranteed, most
		}
	}
	return guarantee, maximum
}

// whole rounds down, but forgives the error of a few floating-point operations.
func whole(amount float64) int64 { return int64(amount + fill.Clamp(amount*1e-12, 0, 0.01) + 1e-7) }
