package round

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"fedq/federation/api"
	"fedq/globalqueue"
)

const (
	maxFindings = 100
	// MaxWaiting is where the list of waiting applications is cut off.
	MaxWaiting = 10_000
	// MaxText bounds each text that an agent sends for people to read.
	MaxText = 2000
)

// Reading is one state of a ResourceManager (RM). It is never changed once it is shared.
type Reading struct {
	// SubCluster's cells are sorted by partition, then queue.
	globalqueue.SubCluster
	Blocked  map[globalqueue.QueueInPartition]Blocked
	Findings []*api.Finding
	ReadAt   time.Time
	Interval time.Duration
	// Verdicts is empty where the agent has no claims to judge, or is too old to tell of them.
	Verdicts map[globalqueue.QueueInPartition][]*api.Verdict
	// Membership is nil outside a YARN Federation, and Drain unless the agent tells of one.
	Membership *Membership
	Drain      *api.DrainProgress
	// Waiting lists the applications that ask for anything, if the agent tells of them.
	Waiting []*api.WaitingApplication

	tree *globalqueue.LocalTree
	// inherited marks a reading that comes from an earlier leader's plan, and so lacks its tree, findings and applications.
	inherited               bool
	hasBlocker, underNotice bool
}

// Blocked is demand that cannot run.
type Blocked struct {
	Amount globalqueue.Resources
	By     string
}

// Clip cuts an agent's text to MaxText characters.
func Clip(text string) string { return fmt.Sprintf("%.*s", MaxText, text) }

// readState checks a reported state, given the last good one or nil. Its errors name the queue and the field.
func readState(id globalqueue.SubClusterID, state *api.State, last *Reading) (*Reading, error) {
	reading := &Reading{SubCluster: globalqueue.SubCluster{ID: id}, Drain: state.GetDrain(), underNotice: state.GetUnderNotice()}
	capacities, err := reading.readPartitions(state.GetPartitions())
	if err == nil {
		err = reading.readCells(state.GetCells())
	}
	if err == nil {
		err = reading.readVerdicts(state.GetVerdicts())
	}
	if err == nil {
		err = reading.readWaiting(state.GetWaiting())
	}
	if err == nil {
		reading.Membership, err = readMembership(id, state.GetMembership())
	}
	if err == nil && state.GetTree() != nil {
		reading.tree = &globalqueue.LocalTree{Capacity: capacities}
		reading.tree.Queues, err = readTree(state.GetTree().GetQueues())
	}
	if err != nil {
		return nil, fmt.Errorf("sub-cluster %q: %w", id, err)
	}
	if err := reading.validate(last); err != nil {
		return nil, err
	}
	reading.readFindings(state.GetFindings())
	return reading, nil
}

// validate leaves out the cells that cannot be at fault: those with plain amounts in a place that was valid in
// the last reading. Checking their paths again would be most of the cost of a report.
func (r *Reading) validate(last *Reading) error {
	if last == nil {
		return r.Validate()
	}
	doubtful := r.SubCluster
	doubtful.Cells = nil
	for i, j := range Pairs(last.Cells, r.Cells, compareCells) {
		if j < 0 {
			continue
		}
		cell := &r.Cells[j]
		if i < 0 && j > 0 && cell.Key() == r.Cells[j-1].Key() {
			return r.Validate() // listed twice
		}
		if i >= 0 {
			cell.Queue = last.Cells[i].Queue // one copy for all plans, which also compares at once
		}
		if i < 0 || !cell.Plain() {
			doubtful.Cells = append(doubtful.Cells, *cell)
		}
	}
	return doubtful.Validate()
}

func compareCells(a, b *globalqueue.Cell) int { return a.Key().Compare(b.Key()) }

func (r *Reading) readPartitions(sizes []*api.PartitionSize) (map[globalqueue.Partition]globalqueue.Resources, error) {
	capacities := map[globalqueue.Partition]globalqueue.Resources{}
	for _, size := range sizes {
		partition := globalqueue.Partition(size.GetPartition())
		if _, twice := capacities[partition]; twice {
			return nil, fmt.Errorf("partitions: %.200q is listed twice", partition)
		}
		capacities[partition] = size.GetCapacity().Value()
		switch {
		case partition == "":
			r.Capacity = capacities[partition]
		case r.Partitions == nil:
			r.Partitions = map[globalqueue.Partition]globalqueue.Resources{partition: capacities[partition]}
		default:
			r.Partitions[partition] = capacities[partition]
		}
	}
	return capacities, nil
}

func (r *Reading) readCells(cells []*api.Cell) error {
	r.Cells = make([]globalqueue.Cell, len(cells))
	for i, wire := range cells {
		r.Cells[i] = globalqueue.Cell{
			Queue: globalqueue.QueuePath(wire.GetQueue()), Partition: globalqueue.Partition(wire.GetPartition()),
			Used: wire.GetUsed().Value(), Pending: wire.GetPending().Value(), Reserved: wire.GetReserved().Value(),
			Protected: wire.GetProtected().Value(), Next: wire.GetNext().Value(), Largest: wire.GetLargest().Value(),
		}
		blocked := wire.GetBlocked().Value()
		if blocked.IsZero() {
			continue
		}
		if err := CheckAmounts(blocked); err != nil {
			return fmt.Errorf("queue %.200q: blocked: %w", wire.GetQueue(), err)
		}
		if r.Blocked == nil {
			r.Blocked = map[globalqueue.QueueInPartition]Blocked{}
		}
		r.Blocked[r.Cells[i].Key()] = Blocked{blocked, Clip(wire.GetBlockedBy())}
	}
	slices.SortFunc(r.Cells, func(a, b globalqueue.Cell) int { return compareCells(&a, &b) })
	return nil
}

func (r *Reading) readWaiting(waiting []*api.WaitingApplication) error {
	r.Waiting = slices.Clone(waiting[:min(len(waiting), MaxWaiting)])
	for _, w := range r.Waiting {
		if err := errors.Join(CheckAmounts(w.GetPending().Value()), CheckAmounts(w.GetBlocked().Value())); err != nil {
			return fmt.Errorf("waiting: application %.200q: %w", w.GetApplication(), err)
		}
	}
	return nil
}

func (r *Reading) readFindings(findings []*api.Finding) {
	// The gravest come first, so that none of them is cut off.
	findings = slices.SortedStableFunc(slices.Values(findings), func(a, b *api.Finding) int {
		return cmp.Compare(b.GetSeverity(), a.GetSeverity())
	})
	for _, finding := range findings[:min(len(findings), maxFindings)] {
		r.hasBlocker = r.hasBlocker || finding.GetSeverity() == api.Severity_SEVERITY_BLOCKER
		r.Findings = append(r.Findings,
			&api.Finding{Severity: finding.GetSeverity(), Problem: Clip(finding.GetProblem()), Fix: Clip(finding.GetFix())})
	}
}

func readTree(wires []*api.LocalQueue) ([]globalqueue.LocalQueue, error) {
	if len(wires) > globalqueue.MaxQueues {
		return nil, fmt.Errorf("tree: past the limit of %d queues", globalqueue.MaxQueues)
	}
	queues, seen := make([]globalqueue.LocalQueue, len(wires)), make(map[string]bool, len(wires))
	for i, wire := range wires {
		limits, err := readLimits(wire.GetLimits())
		if seen[wire.GetPath()] {
			err = errors.New("listed twice")
		}
		if err != nil {
			return nil, fmt.Errorf("tree: queue %.200q: %w", wire.GetPath(), err)
		}
		seen[wire.GetPath()] = true
		queues[i] = globalqueue.LocalQueue{
			Path: globalqueue.QueuePath(wire.GetPath()), Leaf: wire.GetLeaf(), Priority: int(wire.GetPriority()), Limits: limits,
			PreemptionDisabled: wire.GetPreemptionDisabled(), AutoCreates: wire.GetAutoCreates(), Dynamic: wire.GetDynamic(),
		}
	}
	return queues, nil
}

func readLimits(wires []*api.LocalLimit) ([]globalqueue.LocalLimit, error) {
	limits := make([]globalqueue.LocalLimit, len(wires))
	for i, wire := range wires {
		limits[i] = globalqueue.LocalLimit{
			Partition:  globalqueue.Partition(wire.GetPartition()),
			Guaranteed: wire.GetGuaranteed().Value(), Maximum: capAmounts(wire.GetMaximum()),
		}
		if err := CheckAmounts(limits[i].Guaranteed); err != nil {
			return nil, fmt.Errorf("guaranteed: %w", err)
		}
		if err := CheckAmounts(limits[i].Maximum); err != nil {
			return nil, fmt.Errorf("maximum: %w", err)
		}
	}
	return limits, nil
}

// capAmounts is for a maximum, which an RM may spell as the largest number that it has.
func capAmounts(wire *api.Resources) globalqueue.Resources {
	capped := api.Resources{Memory: min(wire.GetMemory(), globalqueue.MaxAmount), Vcores: min(wire.GetVcores(), globalqueue.MaxAmount)}
	capped.Others = maps.Clone(wire.GetOthers())
	for name, amount := range capped.GetOthers() {
		capped.Others[name] = min(amount, globalqueue.MaxAmount)
	}
	return capped.Value()
}

// CheckAmounts holds amounts that the calculator never sees to its limits.
func CheckAmounts(r globalqueue.Resources) error {
	count := 0
	for name, amount := range r.All() {
		switch count++; {
		case amount < 0:
			return fmt.Errorf("%.200q: %d is negative", name, amount)
		case amount > globalqueue.MaxAmount:
			return fmt.Errorf("%.200q: %d is past the limit of %d on an amount", name, amount, int64(globalqueue.MaxAmount))
		case count > globalqueue.MaxResources || len(name) > MaxText:
			return fmt.Errorf("past the limit of %d resources, or of %d bytes in a name", globalqueue.MaxResources, MaxText)
		}
	}
	return nil
}
