package round

import (
	"fedq/globalqueue"
)

// findLeeway returns, by queue, how far each waiting cell under it may go past its ideal without passing a maximum.
// Ideals can leave room idle: a cell that waits for GPUs gets no memory for its other work.
func (o *Outcome) findLeeway() []globalqueue.Resources {
	view := o.enforced
	taken, waiting := make([]globalqueue.Resources, len(view.Queues)), make([]int64, len(view.Queues))
	for i, queue := range view.shareOf() {
		for q := int(queue); q >= 0 && view.Queues[q].Capped; q = o.parents()[q] {
			if taken[q] = taken[q].Add(view.Targets[i].Ideal.Max(view.Cells[i].Used)); !view.Cells[i].Pending.IsZero() {
				waiting[q]++
			}
		}
	}
	leeway := make([]globalqueue.Resources, len(view.Queues))
	for q, parent := range o.parents() {
		if waiting[q] == 0 {
			continue
		}
		for name, amount := range o.Header.Calculator.Counted(view.Queues[q].Maximum.Sub(taken[q])).All() {
			leeway[q] = leeway[q].With(name, amount/waiting[q])
		}
		if parent >= 0 && view.Queues[parent].Capped {
			leeway[q] = leeway[q].Min(leeway[parent])
		}
	}
	return leeway
}

// ceiling returns how far a cell under a maximum may be served, or zero if that is its ideal. The RM lets the last
// container cross either level, so less than one is no leeway.
func (o *Outcome) ceiling(view *View, target int32) (ceiling globalqueue.Resources) {
	counted, queue, cell := o.Header.Calculator.Counted, view.shareOf()[target], view.Cells[target]
	if view != o.enforced || queue < 0 || !view.Queues[queue].Capped || cell.Next.IsZero() || !counted(cell.Next).Fits(o.leeway()[queue]) {
		return ceiling
	}
	return view.Targets[target].Ideal.Max(counted(cell.Used)).Add(o.leeway()[queue])
}
