package capacityconf

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"fedq/globalqueue"
)

// Disagreement is one field of one queue that the trees do not all give alike.
type Disagreement struct {
	Queue globalqueue.QueuePath
	Field string
	// Values has one entry for each tree, which is empty where that tree has no say.
	Values []string
	Merged string
}

// Merge makes one tree of those of several sub-clusters. Their sizes are not known, so they count as equal.
func Merge(trees []*Tree) (*Tree, []Disagreement) {
	roots, sizes := make([]*queue, len(trees)), make([]float64, len(trees))
	for i, tree := range trees {
		roots[i], sizes[i] = tree.root, 1
	}
	var m merger
	root := mergeFields(roots)
	m.mergeChildren(root, func(globalqueue.Partition) []float64 { return sizes })
	m.compare(root, roots)
	return &Tree{root: root, Notes: m.notes}, m.disagreements
}

type merger struct {
	notes         []string
	disagreements []Disagreement
}

// mergeFields merges all but a queue's capacities and children. Where the versions differ, the merged queue
// takes nothing away from any.
func mergeFields(versions []*queue) *queue {
	present := slices.DeleteFunc(slices.Clone(versions), func(q *queue) bool { return q == nil })
	merged := &queue{path: present[0].path, priority: present[0].priority, shares: shares{}, versions: versions}
	for _, version := range present {
		merged.priority = max(merged.priority, version.priority)
		merged.disabled = merged.disabled || version.disabled
		if merged.template == nil {
			merged.template = version.template
		}
	}
	for _, partition := range partitionsOf(present) {
		maximum := present[0].shares[partition].maximum
		for _, version := range present[1:] {
			maximum = loosest(maximum, version.shares[partition].maximum)
		}
		merged.shares.setMaximum(partition, maximum)
	}
	return merged
}

// loosest adds amounts up and takes the larger percentage. What either leaves unlimited stays so.
func loosest(a, b share) share {
	if a.isUniform() {
		a, b = b, a
	}
	var maximum share
	for _, p := range a {
		switch other, given := b.of(p.resource); {
		case !given || other.kind != p.kind:
			continue
		case p.kind == amount:
			p.value += other.value
		default:
			p.value = max(p.value, other.value)
		}
		maximum = append(maximum, p)
	}
	return maximum
}

// mergeChildren fills merged with the children of all its versions. sizes gives each one's part of its tree.
func (m *merger) mergeChildren(merged *queue, sizes func(globalqueue.Partition) []float64) {
	parents := merged.versions
	var rows [][]*queue // for each child, its version in each tree
	var all []*queue
	rowOf := map[globalqueue.QueuePath]int{}
	for tree, parent := range parents {
		if parent == nil {
			continue
		}
		for _, child := range parent.children {
			if _, known := rowOf[child.path]; !known {
				rowOf[child.path], rows = len(rows), append(rows, make([]*queue, len(parents)))
			}
			rows[rowOf[child.path]][tree], all = child, append(all, child)
		}
	}
	for _, row := range rows {
		merged.children = append(merged.children, mergeFields(row))
	}
	sets := map[globalqueue.Partition]siblings{}
	for _, partition := range partitionsOf(all) {
		sets[partition] = newSiblings(rows, partition, sizes(partition))
		capacities, combined := sets[partition].merge()
		for i, child := range merged.children {
			if capacities[i] == nil && partition == "" {
				capacities[i] = uniform(0, percentage)
			}
			child.shares.setCapacity(partition, capacities[i])
		}
		if !combined {
			m.notes = append(m.notes, fmt.Sprintf("the capacities under %s are amounts in one file and shares in another, so those of the first that has them stand", merged.path))
		}
	}
	for i, child := range merged.children {
		m.mergeChildren(child, func(partition globalqueue.Partition) []float64 {
			if set, known := sets[partition]; known {
				return set.sizesOf(i)
			}
			return sizes(partition)
		})
	}
}

// compare records how a queue's versions differ. A tree that lacks the parent too has been reported there.
func (m *merger) compare(merged *queue, parents []*queue) {
	versions := merged.versions
	field := func(name string, among []*queue, spell func(*queue) string) {
		values := make([]string, len(versions))
		for tree, version := range versions {
			if among[tree] != nil {
				values[tree] = spell(version)
			}
		}
		first := cmp.Or(values...)
		if slices.ContainsFunc(values, func(value string) bool { return value != "" && value != first }) {
			m.disagreements = append(m.disagreements, Disagreement{merged.path, name, values, spell(merged)})
		}
	}
	field("kind", parents, (*queue).kind)
	for _, partition := range partitionsOf([]*queue{merged}) {
		suffix := ""
		if partition != "" {
			suffix = " in " + string(partition)
		}
		field("capacity"+suffix, versions, func(q *queue) string { return cmp.Or(string(q.shares[partition].capacity.spelled()), "0%") })
		field("maximum"+suffix, versions, func(q *queue) string { return cmp.Or(string(q.shares[partition].maximum.spelled()), "none") })
	}
	field("priority", versions, func(q *queue) string { return strconv.Itoa(q.priority) })
	field("preemption_disabled", versions, func(q *queue) string { return strconv.FormatBool(q.disabled) })
	field("auto_create", versions, (*queue).templateText)
	for _, child := range merged.children {
		m.compare(child, versions)
	}
}

func (q *queue) kind() string {
	switch {
	case q == nil:
		return "absent"
	case len(q.children) == 0 && q.template == nil:
		return "leaf"
	}
	return "parent"
}

func (q *queue) templateText() string {
	if q.template == nil {
		return "off"
	}
	template := q.template.spelled()
	text := string(cmp.Or(template.Capacity, "1w") + " up to " + cmp.Or(template.Maximum, "100%"))
	for _, partition := range partitionsOf([]*queue{{shares: q.template}}) {
		if share, given := template.Partitions[partition]; given {
			text += fmt.Sprintf(", in %s %s up to %s", partition, cmp.Or(share.Capacity, "0%"), cmp.Or(share.Maximum, "100%"))
		}
	}
	return text
}
