package capacityconf

import (
	"fmt"
	"math"
	"slices"

	"fedq/globalqueue"
)

// settle deals with the sets of siblings that Hadoop accepts though their percentages do not total 100.
func (b *builder) settle(parent *queue) {
	for _, partition := range partitionsOf(parent.children) {
		_, parentHasIt := parent.shares[partition]
		switch {
		case !parentHasIt && parent.path != rootPath:
			// They are shares of nothing, and Hadoop does not check them.
			for _, child := range parent.children {
				delete(child.shares, partition)
			}
		case !b.legacy:
			b.scaleToWhole(parent, partition)
		}
	}
	for _, child := range parent.children {
		b.settle(child)
	}
}

func (b *builder) scaleToWhole(parent *queue, partition globalqueue.Partition) {
	resources := resourcesOf(parent.children, partition)
	for _, resource := range resources {
		total, mustBeWhole := 0.0, parent.template == nil
		for _, child := range parent.children {
			if p, _ := child.shares[partition].capacity.of(resource); p.kind == percentage {
				total += p.value
			} else if child.shares[partition].capacity != nil {
				mustBeWhole = false
			}
		}
		if total == 0 || math.Abs(total-100) <= 0.1 || total < 100 && !mustBeWhole {
			continue
		}
		for _, child := range parent.children {
			capacity := child.shares[partition].capacity.listed(resources)
			for i, p := range capacity {
				if p.resource == resource && p.kind == percentage {
					capacity[i].value *= 100 / total
				}
			}
			child.shares.setCapacity(partition, capacity)
		}
		b.notes = append(b.notes, fmt.Sprintf("the percentages under %s total %.6g, and have been scaled to 100", parent.path, total))
	}
}

// resourcesOf lists the resources that the queues' capacities name or, if they name none, the empty name for all.
func resourcesOf(queues []*queue, partition globalqueue.Partition) []string {
	var resources []string
	for _, q := range queues {
		for _, p := range q.shares[partition].capacity {
			if p.resource != "" && !slices.Contains(resources, p.resource) && len(resources) <= globalqueue.MaxResources {
				resources = append(resources, p.resource)
			}
		}
	}
	if resources == nil {
		return []string{""}
	}
	return resources
}

// listed spells a uniform share out for each of the resources, so that they can be changed one by one.
func (s share) listed(resources []string) share {
	if s == nil || !s.isUniform() {
		return s
	}
	var list share
	for _, resource := range resources {
		list = append(list, portion{resource, s[0].value, s[0].kind})
	}
	return list
}
