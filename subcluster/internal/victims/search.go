package victims

import (
	"slices"

	"fedq/federation/api"
)

// queue is a heap of costs, the cheapest first. container/heap would allocate for each, and call through an interface.
type queue []cost

func (q *queue) add(c cost) {
	if c == noCost {
		return
	}
	*q = append(*q, c)
	at := len(*q) - 1
	for ; at > 0 && c.less((*q)[(at-1)/2]); at = (at - 1) / 2 {
		(*q)[at] = (*q)[(at-1)/2]
	}
	(*q)[at] = c
}

// replaceFirst gives the cheapest entry a new cost.
func (q *queue) replaceFirst(c cost) {
	h, at := *q, 0
	if c == noCost {
		c, h = h[len(h)-1], h[:len(h)-1]
	}
	for child := 1; child < len(h); at, child = child, 2*child+1 {
		if child+1 < len(h) && h[child+1].less(h[child]) {
			child++
		}
		if !h[child].less(c) {
			break
		}
		h[at] = h[child]
	}
	(*q)[at], *q = c, h
}

// ranking orders a partition's rooms for all asks of one shape, so that each ask looks only at the cheapest few.
// Choices mostly make a room dearer, so a price is a lower bound, which is renewed when its room comes up.
type ranking struct {
	anyGainer ask
	rooms     queue
	// latest has each room's entry in rooms. Any other is out of date.
	latest []cost
	// seen is how many of the changed rooms it has priced again.
	seen     int
	obstacle api.Cause
}

// search finds one ask's cheapest room, again and again. One runs at a time, in the memory of the last.
type search struct {
	*selection
	number int
	ask    *ask
	shared *ranking
	// own holds the rooms that were priced for this ask, and borrowed those that it took out of the shared ranking.
	own      queue
	borrowed []*room
}

func (s *selection) newSearch(k *ask) *search {
	f := &s.search
	*f = search{selection: s, number: f.number + 1, ask: k, own: f.own[:0], borrowed: f.borrowed[:0]}
	if k.requests[0].Strict {
		f.shared = &ranking{}
		for _, id := range k.requests[0].Nodes {
			if r := s.rooms[id]; r != nil && r.Partition == k.partition && (!k.ownNotices || !r.promised || slices.Contains(k.account.promised, r)) {
				f.borrow(r)
			}
		}
		return f
	}
	if f.shared = s.rankings[k.shape]; f.shared == nil {
		f.shared = &ranking{seen: len(s.changed), rooms: make(queue, 0, len(s.byIndex)), latest: slices.Repeat([]cost{noCost}, len(s.byIndex))}
		f.shared.anyGainer, s.rankings[k.shape] = ask{shape: k.shape, obstacle: &f.shared.obstacle}, f.shared
		f.rank(s.roomsIn[k.partition]...)
	}
	for ; f.shared.seen < len(s.changed); f.shared.seen++ {
		if r := s.changed[f.shared.seen]; !s.Counted(r.Free).IsZero() {
			f.rank(r)
		}
	}
	if k.ownNotices {
		k.account.promised = slices.DeleteFunc(k.account.promised, func(r *room) bool { return s.usedUp(r, k.account) })
		bulk := s.Bulk(k.size, k.partition)
		for _, r := range k.account.promised {
			// A smaller container would spoil the room, and has its own.
			if r.awaited <= bulk || r.placed > 0 {
				f.borrow(r)
			}
		}
	}
	return f
}

// usedUp reports whether a room has nothing left of what was promised to a gainer.
func (s *selection) usedUp(r *room, gainer *account) bool {
	for i := 0; i < len(r.candidates) && r.candidates[i].noticed(); i++ {
		if c := &r.candidates[i]; c.noticedFor == gainer && !c.taken {
			return false
		}
	}
	return s.Counted(r.Free).IsZero()
}

func (f *search) rank(rooms ...*room) {
	for _, r := range rooms {
		if r.Partition == f.ask.partition && (!f.ask.ownNotices || !r.promised) {
			if now := f.clear(r, &f.shared.anyGainer).cost; now != f.shared.latest[r.index] {
				f.shared.latest[r.index] = now
				f.shared.rooms.add(now)
			}
		}
	}
}

// borrow moves a room to this ask's own ranking, unless it is there already.
func (f *search) borrow(r *room) {
	if r.lentTo != f.number {
		r.lentTo, f.borrowed = f.number, append(f.borrowed, r)
		f.own.add(f.clear(r, f.ask).cost)
	}
}

// cheapest returns the cheapest option there is. Its room stays first in its ranking, to be priced again by the next call.
func (f *search) cheapest() option {
	for shared := &f.shared.rooms; len(*shared)+len(f.own) > 0; {
		if len(*shared) == 0 || len(f.own) > 0 && !(*shared)[0].less(f.own[0]) {
			now := f.clear(&f.byIndex[f.own[0].roomIndex()], f.ask)
			if !f.own[0].less(now.cost) {
				return now
			}
			f.own.replaceFirst(now.cost)
			continue
		}
		was := (*shared)[0]
		r, latest := &f.byIndex[was.roomIndex()], &f.shared.latest[was.roomIndex()]
		if *latest != was {
			shared.replaceFirst(noCost)
			continue
		}
		if was.placed() == r.placed {
			if o := f.clear(r, f.ask); !was.less(o.cost) {
				return o
			}
		}
		if *latest = f.clear(r, &f.shared.anyGainer).cost; !was.less(*latest) && was.placed() == r.placed {
			*latest = noCost // It is dearer for this gainer than for others.
			f.borrow(r)
		}
		shared.replaceFirst(*latest)
	}
	if *f.ask.obstacle == api.Cause_CAUSE_UNSPECIFIED {
		*f.ask.obstacle = f.shared.obstacle
	}
	return option{}
}

// end gives the borrowed rooms back.
func (f *search) end() {
	if !f.ask.requests[0].Strict {
		f.rank(f.borrowed...)
	}
}
