// Package surplus divides what one queue holds above its guarantee among the sub-clusters whose agents may take from
// it. They act at the same time and know nothing of each other, and together must never take it below.
package surplus

import (
	"fedq/globalqueue"
)

type resources = globalqueue.Resources

// Holding is what the queue runs in one sub-cluster in which some queue has a claim.
type Holding struct {
	// Kept is what the plan leaves of Running, and Rest what more goes with the plan's last victims.
	Running, Kept, Rest resources
	// Largest is its largest container, and Awaited the largest that a claim there waits for.
	Largest, Awaited resources
	// Stalled means that nothing is being taken there, whatever the plan says.
	Stalled bool

	// The rest is the result. Level is what must stay there, and Firm means that this holds for the last container too.
	// CountedOn means that another holding may lose containers, which is safe only while this one keeps its level.
	Level           resources
	Firm, CountedOn bool
	spare           resources
}

func (h *Holding) mayLose(guaranteed resources) bool {
	return !h.Stalled && !h.Running.Sub(h.Level).Min(guaranteed).IsZero()
}

// piece is the least part of a surplus that is of use: a waiting container, with the rest of its last victim.
func (h *Holding) piece() resources { return h.Largest.Add(h.Awaited).Min(h.Kept) }

func (h *Holding) hasSmallerContainersThan(other *Holding) bool {
	return h.Largest != other.Largest && h.Largest.Fits(other.Largest)
}

// Divide sets each holding's result. kept is what the plan leaves the queue in the whole federation.
func Divide(guaranteed, kept resources, holdings []Holding) {
	crossing := share(kept.Sub(guaranteed), holdings)
	vouching, lacking := vouchingResource(guaranteed, kept, holdings), guaranteed.Sub(kept)
	for i := range holdings {
		h := &holdings[i]
		switch h.Level = lacking.Add(h.Kept).Sub(h.spare); {
		case vouching == "":
		case h.Running.Get(vouching) == 0:
			h.Level = resources{}
		default:
			h.Level = h.Level.Max(h.Running.With(vouching, 0))
		}
		h.Level = h.Level.Min(guaranteed)
	}
	if crossing == nil {
		crossing = firstToCross(guaranteed, vouching, holdings)
	} else {
		allowForCrossing(guaranteed, crossing, holdings)
	}
	losing := 0
	for i := range holdings {
		if holdings[i].mayLose(guaranteed) {
			losing++
		}
	}
	for i := range holdings {
		h := &holdings[i]
		h.Firm, h.CountedOn = crossing != nil && crossing != h, losing > 1 || losing == 1 && !h.mayLose(guaranteed)
	}
}

// share gives each holding its spare. It returns the first that is left with only part of a planned victim, if any is.
func share(left resources, holdings []Holding) (cut *Holding) {
	var contested, pieces resources
	// The plan's own victims come first, in whole containers.
	for i := range holdings {
		h := &holdings[i]
		if !h.Rest.Fits(left) && cut == nil {
			cut = h
		}
		if h.spare = h.Rest.Min(left); !h.Stalled {
			left, contested, pieces = left.Sub(h.spare), contested.Add(h.Kept), pieces.Add(h.piece())
		}
	}
	// A stalled holding costs the others nothing. It is offered what it would have if it alone came to life. Its notices
	// then make it count, before anything is killed.
	for i := range holdings {
		if h := &holdings[i]; h.Stalled {
			h.spare = fraction(left.Sub(pieces), h.Kept, contested.Add(h.Kept))
		}
	}
	for i := 0; i < len(holdings) && !left.IsZero(); i++ {
		if h := &holdings[i]; !h.Stalled {
			part := fraction(left, h.Kept, contested).Max(h.piece()).Min(left).Min(h.Kept.Sub(h.spare))
			h.spare, left, contested = h.spare.Add(part), left.Sub(part), contested.Sub(h.Kept)
		}
	}
	return cut
}

// firstToCross picks the holding whose last container may cross the guarantee, where the plan has none that must.
// It has the smallest containers, so that those of the others would be safe to take after it.
func firstToCross(guaranteed resources, vouching string, holdings []Holding) (first *Holding) {
	for i := range holdings {
		h := &holdings[i]
		could := h.mayLose(guaranteed) && (vouching == "" || h.Running.Get(vouching) > 0)
		if could && (first == nil || h.hasSmallerContainersThan(first)) {
			first = h
		}
	}
	return first
}

// allowForCrossing keeps as much in smaller containers as a large one takes beyond its level. That one may die first,
// and the small ones would then be taken from a queue that is below its guarantee.
func allowForCrossing(guaranteed resources, crossing *Holding, holdings []Holding) {
	beyond := crossing.Rest.Sub(crossing.spare).Min(guaranteed)
	for i := range holdings {
		if h := &holdings[i]; h.hasSmallerContainersThan(crossing) {
			more := h.Running.Min(guaranteed).Sub(h.Level).Min(beyond)
			h.Level, beyond = h.Level.Add(more), beyond.Sub(more)
		}
	}
}

// vouchingResource names the one in which a queue is furthest above its guarantee, if some holding has none of it. To
// have the guarantee of one resource is to have it, so all of that holding may go while the others keep that resource.
func vouchingResource(guaranteed, kept resources, holdings []Holding) string {
	dominant, highest := "", 1.0
	for name, whole := range guaranteed.All() {
		if level := float64(kept.Get(name)) / float64(whole); level > highest {
			dominant, highest = name, level
		}
	}
	for i := 0; i < len(holdings) && dominant != ""; i++ {
		if h := &holdings[i]; !h.Running.IsZero() && h.Running.Get(dominant) == 0 {
			return dominant
		}
	}
	return ""
}

// fraction returns of each amount the part that some is of all, rounded down.
func fraction(amounts, some, all resources) (part resources) {
	for name, amount := range amounts.All() {
		part = part.With(name, int64(float64(amount)*float64(some.Get(name))/float64(max(all.Get(name), 1))))
	}
	return part
}
