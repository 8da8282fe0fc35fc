package model

import (
	"cmp"
	"fmt"
	"time"

	"fedq/federation/api"
	"fedq/globalqueue"
)

// PlanID places a plan in the order of all plans. A restore starts a new epoch, whose numbers may be lower.
type PlanID struct{ Epoch, Number uint64 }

// Before reports whether p is the older plan.
func (p PlanID) Before(o PlanID) bool {
	return cmp.Or(cmp.Compare(p.Epoch, o.Epoch), cmp.Compare(p.Number, o.Number)) < 0
}

func (p PlanID) String() string { return fmt.Sprintf("plan %d of epoch %d", p.Number, p.Epoch) }

// Targets is this sub-cluster's part of a plan, as accepted. It is never changed.
type Targets struct {
	Plan     PlanID
	Mode     api.Mode
	LeaseEnd time.Time
	DrainEnd time.Time // zero unless the sub-cluster drains
	Settings globalqueue.Settings
	Capped   []QueueInPartition
	Routing  *api.Routing
	Cells    []Target
	Floors   map[QueueInPartition]Floor
	// Leaves has only the leaves whose settings differ from the federation's.
	Leaves map[globalqueue.QueuePath]LeafSettings
}

// LeafSettings hold for a leaf's containers when they are the victims.
type LeafSettings struct {
	MaxWaitBeforeKill, MinRunTime time.Duration
	// Budgets are the leaf's own and its ancestors'. They all hold, and so does the sub-cluster's.
	Budgets []Budget
}

// Budget bounds the kills at and below a queue.
type Budget struct {
	Queue        globalqueue.QueuePath
	KillsPerHour int
}

// SettingsOf returns a leaf's own settings, or else the federation's.
func (t *Targets) SettingsOf(leaf globalqueue.QueuePath) LeafSettings {
	if own, differ := t.Leaves[leaf]; differ {
		return own
	}
	return LeafSettings{MaxWaitBeforeKill: t.Settings.MaxWaitBeforeKill, MinRunTime: t.Settings.MinRunTime}
}

func (s LeafSettings) with(own *api.QueueSettings) LeafSettings {
	if own.MaxWaitBeforeKill != nil {
		s.MaxWaitBeforeKill = own.GetMaxWaitBeforeKill().AsDuration()
	}
	if own.MinRunTime != nil {
		s.MinRunTime = own.GetMinRunTime().AsDuration()
	}
	s.Budgets = nil // A leaf has a target in each partition.
	for _, budget := range own.GetBudgets() {
		s.Budgets = append(s.Budgets, Budget{globalqueue.QueuePath(budget.GetQueue()), int(budget.GetKillsPerHour())})
	}
	return s
}

// Target holds one cell's levels. The protocol describes them.
type Target struct {
	QueueInPartition
	Ideal, Guaranteed, Keep, Unmet globalqueue.Resources
	GuaranteeClaim, SurplusClaim   globalqueue.Resources
	Ceiling                        globalqueue.Resources
	Reason                         api.Reason
	Preemptable                    bool
	// FallbackClaim makes Creditor grow, for a guarantee that the plan's own claims leave short.
	FallbackClaim globalqueue.Resources
	Creditor      globalqueue.QueuePath
}

// Claimed is the highest level of any of its claims.
func (t *Target) Claimed() globalqueue.Resources {
	return t.GuaranteeClaim.Max(t.SurplusClaim).Max(t.FallbackClaim)
}

// Floor is the running work here with which a queue has its global guarantee, and its fraction of this sub-cluster.
type Floor struct {
	Level, LocalShare globalqueue.Resources
	// Owed is zero unless the queue is below its guarantee now. Unlike Level, it counts on no preemption anywhere.
	Owed globalqueue.Resources
	// Firm means that no container may cross Level, and CountedOn that another sub-cluster relies on Level staying.
	Firm, CountedOn bool
}

// Safe is the level that no preemption for a guarantee takes the queue below, but for its last container.
func (f *Floor) Safe() globalqueue.Resources { return f.Level.Min(f.LocalShare) }

// Passed reports whether an amount is above a level, in any resource that the queue's guarantee names.
func (f *Floor) Passed(level, amount globalqueue.Resources) bool {
	return !amount.Sub(level).Min(f.LocalShare).IsZero()
}

// NewTargets counts the lease from when the answered report was sent, so time in transit can only shorten it.
func NewTargets(message *api.Targets, now, reportSentAt time.Time) *Targets {
	t := &Targets{
		Plan:     PlanID{Epoch: message.GetEpoch(), Number: message.GetPlan()},
		Mode:     message.GetMode(),
		LeaseEnd: reportSentAt.Add(message.GetLease().AsDuration()),
		Settings: message.GetSettings().Value(),
		Routing:  message.GetRouting(),
		Cells:    make([]Target, len(message.GetTargets())),
		Floors:   make(map[QueueInPartition]Floor, len(message.GetFloors())),
		Leaves:   map[globalqueue.QueuePath]LeafSettings{},
	}
	if message.GetDrainLeft() != nil {
		t.DrainEnd = now.Add(message.GetDrainLeft().AsDuration())
	}
	for _, queue := range message.GetCapped() {
		t.Capped = append(t.Capped, KeyOf(queue.GetQueue(), queue.GetPartition()))
	}
	for _, floor := range message.GetFloors() {
		t.Floors[KeyOf(floor.GetQueue(), floor.GetPartition())] = Floor{
			Level: floor.GetLevel().Value(), LocalShare: floor.GetLocalShare().Value(), Owed: floor.GetOwed().Value(),
			Firm: floor.GetFirm(), CountedOn: floor.GetCountedOn(),
		}
	}
	for i, wire := range message.GetTargets() {
		t.Cells[i] = Target{
			QueueInPartition: KeyOf(wire.GetQueue(), wire.GetPartition()),
			Ideal:            wire.GetIdeal().Value().Max(wire.GetFallback().GetLevel().Value()), // The RM goes by the ideal.
			Guaranteed:       wire.GetGuaranteed().Value(),
			Ceiling:          wire.GetCeiling().Value(),
			Unmet:            wire.GetUnmet().Value(),
			Keep:             wire.GetKeep().Value(),
			GuaranteeClaim:   wire.GetGuaranteeClaim().Value(),
			SurplusClaim:     wire.GetSurplusClaim().Value(),
			Reason:           wire.GetReason(),
			Preemptable:      wire.GetPreemptable(),
			FallbackClaim:    wire.GetFallback().GetLevel().Value(),
			Creditor:         globalqueue.QueuePath(wire.GetFallback().GetCreditor()),
		}
		if own, leaf := wire.GetSettings(), t.Cells[i].Queue; own != nil {
			t.Leaves[leaf] = t.SettingsOf(leaf).with(own)
		}
	}
	return t
}
