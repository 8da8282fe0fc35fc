package round

import (
	"math"

	"fedq/federation/api"
	"fedq/globalqueue"
)

// surplus is what one queue holds above its guarantee. It is divided among the sub-clusters in which agents may take
// from the queue, so that together they never take it below.
type surplus struct {
	guaranteed globalqueue.Resources
	// everywhere sums kept in all sub-clusters.
	everywhere globalqueue.Resources
	// The holdings are those where some queue has a claim.
	first, last *holding
}

// holding is what a queue runs in one sub-cluster.
type holding struct {
	// kept is what the plan leaves of running.
	running, kept globalqueue.Resources
	// spare is its part of the surplus. Until that is divided, it is what more goes with the plan's last victims.
	spare globalqueue.Resources
	// piece is the least part that is of use: a waiting container, with the rest of its last victim.
	piece globalqueue.Resources
	floor *api.Floor
	next  *holding
	queue int32
	// stalled means that nothing is being taken there, whatever the plan says.
	stalled bool
}

func (s *surplus) add(h *holding) {
	if s.last == nil {
		s.first = h
	} else {
		s.last.next = h
	}
	s.last = h
}

func (s *surplus) holdings(yield func(*holding) bool) {
	for h := s.first; h != nil && yield(h); {
		h = h.next
	}
}

// divide gives each holding its spare. It returns the first that is left with only part of a planned victim, if any is.
func (s *surplus) divide() (cut *holding) {
	var contested, pieces globalqueue.Resources
	left := s.everywhere.Sub(s.guaranteed)
	// The plan's own victims come first, in whole containers.
	for h := range s.holdings {
		if !h.spare.Fits(left) && cut == nil {
			cut = h
		}
		if h.spare = h.spare.Min(left); !h.stalled {
			left, contested, pieces = left.Sub(h.spare), contested.Add(h.kept), pieces.Add(h.piece)
		}
	}
	// A stalled holding costs the others nothing. It is offered what it would have if it alone came to life. Its notices
	// then make it count, before anything is killed.
	for h := range s.holdings {
		if h.stalled {
			h.spare = fraction(left.Sub(pieces), h.kept, contested.Add(h.kept), math.Floor)
		}
	}
	for h := s.first; h != nil && !left.IsZero(); h = h.next {
		if !h.stalled {
			part := fraction(left, h.kept, contested, math.Floor).Max(h.piece).Min(left).Min(h.kept.Sub(h.spare))
			h.spare, left, contested = h.spare.Add(part), left.Sub(part), contested.Sub(h.kept)
		}
	}
	return cut
}

// setLevels lets only one holding's last container cross the guarantee: crossing, or else the first that could.
func (s *surplus) setLevels(crossing *holding) {
	vouching, lacking := s.vouching(), s.guaranteed.Sub(s.everywhere)
	for h := range s.holdings {
		level := lacking.Add(h.kept).Sub(h.spare)
		switch {
		case vouching == "":
		case h.running.Get(vouching) == 0:
			continue
		default:
			level = level.Max(h.running.With(vouching, 0))
		}
		level = level.Min(s.guaranteed)
		if h.floor.Level = api.NewResources(level); crossing == nil && !h.stalled && !h.running.Sub(level).Min(s.guaranteed).IsZero() {
			crossing = h
		}
	}
	for h := range s.holdings {
		h.floor.Firm = crossing != nil && crossing != h
	}
}

// vouching names the resource in which a queue is furthest above its guarantee, if some holding has none of it. To
// have the guarantee of one resource is to have it, so all of that holding may go while the others keep that resource.
func (s *surplus) vouching() string {
	dominant, highest := "", 1.0
	for name, whole := range s.guaranteed.All() {
		if level := float64(s.everywhere.Get(name)) / float64(whole); level > highest {
			dominant, highest = name, level
		}
	}
	for h := s.first; h != nil && dominant != ""; h = h.next {
		if !h.running.IsZero() && h.running.Get(dominant) == 0 {
			return dominant
		}
	}
	return ""
}
