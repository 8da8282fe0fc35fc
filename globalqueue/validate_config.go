package globalqueue

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"fedq/globalqueue/internal/scratch"
)

// Validate returns an error that names the queue and field at fault, or the limit that is passed.
func (c Config) Validate() error {
	_, err := c.compile(nil)
	return err
}

func (c Config) compile(space *scratch.Space) (*tree, error) {
	if err := c.Settings.validate(); err != nil {
		return nil, fmt.Errorf("settings: %w", err)
	}
	if len(c.Queues) > MaxQueues {
		return nil, fmt.Errorf("%d queues are past the limit of %d queues", len(c.Queues), MaxQueues)
	}
	t, err := newTree(space, c.Queues, nil, nil)
	if err != nil {
		return nil, err
	}
	partitions := map[Partition]bool{"": true}
	for _, queue := range t.source {
		if err := queue.validate(partitions); err != nil {
			return nil, fmt.Errorf("queue %q: %w", queue.Path, err)
		}
	}
	for _, partition := range slices.Sorted(maps.Keys(partitions)) {
		if err := t.checkShares(partition); err != nil {
			return nil, err
		}
	}
	return t, nil
}

const longestWait = 365 * 24 * time.Hour

func (s Settings) validate() error {
	switch {
	case s.Calculator != MemoryCalculator && s.Calculator != DominantCalculator:
		return fmt.Errorf("calculator %q: use memory or dominant", clip(s.Calculator))
	case s.UserLimits != GlobalUserLimits && s.UserLimits != LocalUserLimits:
		return fmt.Errorf("user_limits %q: use global or local", clip(s.UserLimits))
	case !(s.MaxIgnoredOverCapacity >= 0 && s.MaxIgnoredOverCapacity <= 1):
		return fmt.Errorf("max_ignored_over_capacity %v: use a fraction from 0 to 1", s.MaxIgnoredOverCapacity)
	case !(s.NaturalTerminationFactor >= 0 && s.NaturalTerminationFactor <= 1):
		return fmt.Errorf("natural_termination_factor %v: use a fraction from 0 to 1", s.NaturalTerminationFactor)
	case !(s.TotalPreemptionPerRound >= 0 && s.TotalPreemptionPerRound <= 1):
		return fmt.Errorf("total_preemption_per_round %v: use a fraction from 0 to 1", s.TotalPreemptionPerRound)
	case s.KillsPerHour < Unlimited || s.KillsPerHour > math.MaxInt32:
		return fmt.Errorf("kills_per_hour %d: use a count, or unlimited", s.KillsPerHour)
	}
	for _, wait := range []struct {
		field string
		value time.Duration
	}{
		{"max_wait_before_kill", s.MaxWaitBeforeKill}, {"surplus_wait_before_kill", s.SurplusWaitBeforeKill},
		{"hold_freed_room", s.HoldFreedRoom}, {"min_run_time", s.MinRunTime}, {"wait_for_turnover", s.WaitForTurnover},
	} {
		if wait.value < 0 || wait.value > longestWait {
			return fmt.Errorf("%s %v: use a time from 0s to a year", wait.field, wait.value)
		}
	}
	return nil
}

// validate checks what linking the tree does not, and adds the partitions that q names to a set.
func (q *Queue) validate(partitions map[Partition]bool) error {
	if q.Priority != int(int32(q.Priority)) {
		return fmt.Errorf("priority %d: does not fit in 32 bits", q.Priority)
	}
	if q.Path == rootPath && (q.Capacity != "" || q.Maximum != "" || len(q.Partitions) > 0) {
		return errors.New("capacity, maximum and partitions cannot be set: root has the whole federation")
	}
	if err := checkPartitionShares(q.Partitions, partitions); err != nil {
		return err
	}
	if template := q.AutoCreate; template != nil {
		_, _, err := PartitionShare{template.Capacity, template.Maximum}.parse()
		if err == nil {
			err = checkPartitionShares(template.Partitions, partitions)
		}
		if err != nil {
			return fmt.Errorf("auto_create: %w", err)
		}
	}
	return nil
}

func checkPartitionShares(shares map[Partition]PartitionShare, seen map[Partition]bool) error {
	if len(shares) == 0 {
		return nil
	}
	for _, partition := range slices.Sorted(maps.Keys(shares)) {
		if err := checkName(partition); err != nil {
			return fmt.Errorf("partitions: %w", err)
		}
		if _, _, err := shares[partition].parse(); err != nil {
			return fmt.Errorf("%s%w", inPartition(partition), err)
		}
		if seen[partition] = true; len(seen) > MaxPartitions {
			return errTooManyPartitions
		}
	}
	return nil
}

func (t *tree) checkShares(partition Partition) error {
	shares, err := t.sharesOf(partition)
	if err != nil {
		return err
	}
	resources := []string{Memory}
	for q := root; q < t.size() && shares.anyList; q++ {
		for _, list := range [][]namedPortion{shares.capacity[q].portions(), shares.maximumOf(q).portions()} {
			for _, p := range list {
				if !slices.Contains(resources, p.resource) {
					resources = append(resources, p.resource)
				}
			}
		}
		if len(resources) > MaxResources {
			return fmt.Errorf("queue %q: %w", t.paths[q], errTooManyResources)
		}
	}
	for _, resource := range resources {
		if q, err := t.checkResource(shares, resource, partition == ""); err != nil {
			if resource != Memory {
				err = fmt.Errorf("%s: %w", resource, err)
			}
			return fmt.Errorf("queue %q: %s%w", t.paths[q], inPartition(partition), err)
		}
	}
	return nil
}

// percentSlack is how far siblings' percentages may be from 100, with room for floating-point error.
const percentSlack = 0.1 + 1e-9

// checkResource returns the first queue whose shares of a resource are wrong whatever the federation's size.
func (t *tree) checkResource(shares partitionShares, resource string, isDefault bool) (int32, error) {
	// headroom is a queue's maximum over its guarantee where percentages alone decide that, and otherwise 0.
	var headroom []float64
	if shares.maximum != nil {
		headroom = make([]float64, t.size())
		headroom[root] = 1
	}
	for _, parent := range t.parents {
		children := t.children.Of(parent)
		sum, onlyPercentages := 0.0, true
		for _, q := range children {
			p := shares.capacity[q].of(resource)
			if p.kind == percentage {
				sum += p.value
			} else if p != (portion{}) {
				onlyPercentages = false
			}
		}
		// Children with no guarantee at all are sound, except that somebody must own the default partition.
		mustBeWhole := onlyPercentages && t.source[parent].AutoCreate == nil && (sum > 0 || parent == root && isDefault)
		if sum > 100+percentSlack || mustBeWhole && sum < 100-percentSlack {
			return parent, fmt.Errorf("capacity: its children (%s) total %.6g%%, not 100%%", t.listed(children), sum)
		}
		for i := 0; i < len(children) && headroom != nil; i++ {
			q := children[i]
			capacity, maximum := shares.capacity[q].of(resource), shares.maximumOf(q).of(resource)
			if onlyPercentages && capacity.value > 0 && maximum.kind != absolute {
				headroom[q] = headroom[parent] * 100 / capacity.value
			}
			known := headroom[q] > 0
			if maximum.kind == percentage {
				headroom[q] *= maximum.value / 100
			}
			if known && headroom[q] < 0.999 || capacity.kind == absolute && maximum.kind == absolute && maximum.value < capacity.value {
				return q, errors.New("maximum: less than the queue's capacity")
			}
		}
	}
	return none, nil
}

// listed names the first few of some queues.
func (t *tree) listed(queues []int32) string {
	const shown = 4
	text := string(t.paths[queues[0]])
	for _, q := range queues[1:min(len(queues), shown)] {
		text += ", " + string(t.paths[q])
	}
	if len(queues) > shown {
		text += fmt.Sprintf(" and %d more", len(queues)-shown)
	}
	return text
}
