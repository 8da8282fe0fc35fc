package victims

import (
	"cmp"
	"slices"

	"fedq/subcluster/internal/model"
)

// entry stands for a candidate until its room is sorted. It is small and has no pointers, so it is quick to move.
type entry struct {
	rank        rank
	index, kind int32
}

// survey turns an inventory's containers into each room's candidates.
type survey struct {
	*selection
	containers []model.Container
	// hosts and gainers have the index of each container's room, and the gainer of its open notice.
	hosts        []int32
	gainers      []*account
	kinds        []*kind
	applications map[model.ApplicationID]*application
	// entries has room for all, so that none moves. masters has those that may go if they are idle.
	entries, masters []entry
}

func (s *selection) findCandidates(containers []model.Container) {
	u := &survey{
		selection: s, containers: containers, applications: map[model.ApplicationID]*application{},
		hosts: make([]int32, len(containers)), entries: make([]entry, 0, len(containers)),
	}
	u.findGainers()
	for i := range containers {
		if k, r := u.kindOf(i), s.rooms[containers[i].Node]; r != nil && k.account != nil && k.account.leaf != nil {
			u.hosts[i] = int32(r.index)
			u.add(i, k, r)
		}
	}
	u.reviewApplications()
	u.fillRooms()
	for freed := range s.Cleared {
		if r := s.rooms[freed.Node]; r != nil {
			promise(r, s.accounts[freed.Gainer])
			r.awaited = max(r.awaited, s.Bulk(freed.Awaited, r.Partition))
		}
	}
}

// findGainers gives a gainer that has left an account of its own.
func (u *survey) findGainers() {
	u.gainers = make([]*account, len(u.containers))
	var last model.QueueInPartition
	var gainer *account
	for index, key := range u.Noticed {
		if gainer == nil || key != last {
			gainer, last = cmp.Or(u.accounts[key], &account{}), key
		}
		u.gainers[index] = gainer
	}
}

// kindOf returns the last kind if it can, since an inventory lists an application's containers together.
func (u *survey) kindOf(i int) *kind {
	c, before := &u.containers[i], &u.containers[max(i-1, 0)]
	if i == 0 || c.Size != before.Size || c.Master != before.Master || c.Phase != before.Phase || c.Application != before.Application || c.Key() != before.Key() {
		if u.applications[c.Application] == nil {
			u.applications[c.Application] = &application{id: c.Application}
		}
		u.kinds = append(u.kinds, &kind{
			application: u.applications[c.Application], account: u.accounts[c.Key()], size: c.Size, bulk: u.Bulk(c.Size, c.Partition),
			master: c.Master, running: c.Phase == model.Running,
		})
	}
	k := u.kinds[len(u.kinds)-1]
	if k.application.hasMaster = k.application.hasMaster || c.Master; !c.Master && (k.running || c.Phase == model.Unlaunched) {
		k.application.tasks++
	}
	return k
}

func (u *survey) add(i int, k *kind, r *room) {
	c, noticed := &u.containers[i], u.gainers[i] != nil
	e := entry{rankOf(c, noticed, k.account.leaf.Due), int32(i), int32(len(u.kinds) - 1)}
	switch {
	case c.Phase == model.Leaving:
		r.Free, r.idle = r.Free.Add(k.size), r.idle.Add(k.size)
		k.account.release(k.size, nil)
	case c.Phase == model.Reserved:
		u.addReservation(r, u.describe(&candidate{}, e, r))
	case k.master && u.Settings.PreemptMasters:
		u.masters = append(u.masters, e)
	case !k.master && !u.tooYoung(e):
		a := k.application
		u.entries = append(u.entries, e)
		if a.spare++; a.oldest == nil || e.rank > a.oldest.rank {
			a.oldest = &u.entries[len(u.entries)-1]
		}
		u.anyAnswer = u.anyAnswer || !noticed && c.Activity != nil
	}
}

// tooYoung reports whether a container has yet to have its minimum run time, and notes when it will have.
func (u *survey) tooYoung(e entry) bool {
	k := u.kinds[e.kind]
	left := k.account.settings.MinRunTime - u.containers[e.index].Age
	if !k.running || left <= 0 {
		return false
	}
	r := &u.byIndex[u.hosts[e.index]]
	r.young, u.matures = r.young || k.account.leaf.Due, min(cmp.Or(u.matures, left), left)
	return true
}

// reviewApplications marks the last tasks, and adds the masters that have no tasks, here or elsewhere, to die with them.
func (u *survey) reviewApplications() {
	for _, id := range u.Targets.Routing.GetBusyMasters() {
		if a := u.applications[model.ApplicationID(id)]; a != nil {
			a.tasks++
		}
	}
	for _, a := range u.applications {
		if a.hasMaster && a.oldest != nil && a.spare == a.tasks {
			a.oldest.rank |= lastTaskRank
		}
	}
	for _, e := range u.masters {
		if u.kinds[e.kind].application.tasks == 0 && !u.tooYoung(e) {
			u.entries = append(u.entries, e)
		}
	}
}

func (u *survey) entriesByRoom() [][]entry {
	byRoom, counts, memory := make([][]entry, len(u.byIndex)), make([]int, len(u.byIndex)), make([]entry, len(u.entries))
	for _, e := range u.entries {
		counts[u.hosts[e.index]]++
	}
	for i, count := range counts {
		byRoom[i], memory = memory[:0:count], memory[count:]
	}
	for _, e := range u.entries {
		byRoom[u.hosts[e.index]] = append(byRoom[u.hosts[e.index]], e)
	}
	return byRoom
}

func (u *survey) fillRooms() {
	memory := make([]candidate, len(u.entries))
	for i, entries := range u.entriesByRoom() {
		slices.SortFunc(entries, func(a, b entry) int {
			if a.rank != b.rank {
				return cmp.Compare(a.rank, b.rank)
			}
			return breakTie(&u.containers[a.index], &u.containers[b.index])
		})
		r := &u.byIndex[i]
		r.candidates, memory = memory[:len(entries)], memory[len(entries):]
		for j, e := range entries {
			if c := u.describe(&r.candidates[j], e, r); c.noticed() {
				promise(r, c.noticedFor)
			} else if u.anyAnswer && c.Activity != nil && !c.master {
				c.application.answered = append(c.application.answered, c)
			}
		}
	}
}

func (u *survey) describe(c *candidate, e entry, r *room) *candidate {
	c.Container, c.kind, c.room, c.rank, c.index = &u.containers[e.index], u.kinds[e.kind], r, e.rank, e.index
	if e.rank&unnoticedRank == 0 {
		c.noticedFor = u.gainers[e.index]
	}
	return c
}
