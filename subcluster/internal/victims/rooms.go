package victims

import (
	"slices"
	"strings"

	"fedq/subcluster/internal/model"
)

// room is one node, as a place for waiting containers.
type room struct {
	model.Node
	// idle is the part of Free that no victim has yet to leave.
	idle        resources
	reservation *candidate // if it was listed
	// candidates are cheapest first. They lie in that order in memory, since they are priced together, many times.
	candidates []candidate
	// index is its place among the nodes, by id.
	index int
	// placed counts the waiting containers that have been given a place here.
	placed int
	// young is set if a container here could go once it has had its minimum run time.
	young bool
	// promised is set where notices are open, or room has been freed.
	promised bool
	// awaited is the bulk of the largest container for which room has been freed.
	awaited float64
	// guests has the requests of the containers that were placed here, if it is promised or any application has answered.
	guests []*model.Request
	// lentTo is the number of the last search that priced it for its own ask.
	lentTo int
}

// vacate frees a candidate's room.
func (r *room) vacate(c *candidate) {
	r.Free, c.taken = r.Free.Add(c.size), true
	for len(r.candidates) > 0 && r.candidates[0].taken {
		r.candidates = r.candidates[1:]
	}
}

func (s *selection) openRooms(nodes []model.Node) {
	s.byIndex, s.rooms = make([]room, len(nodes)), make(map[model.NodeID]*room, len(nodes))
	nodes = slices.Clone(nodes)
	slices.SortFunc(nodes, func(a, b model.Node) int { return strings.Compare(string(a.ID), string(b.ID)) })
	for i, node := range nodes {
		r := &s.byIndex[i]
		r.Node, r.idle, r.index = node, node.Free, i
		s.rooms[node.ID], s.roomsIn[node.Partition] = r, append(s.roomsIn[node.Partition], r)
	}
}

func promise(r *room, gainer *account) {
	if gainer == nil || gainer.leaf == nil {
		return
	}
	if last := len(gainer.promised) - 1; last < 0 || gainer.promised[last] != r {
		r.promised, gainer.promised = true, append(gainer.promised, r)
	}
}
