package raftnode

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/hashicorp/raft"
)

// maxMembers bounds a cluster. More voters only slow commits down.
const maxMembers = 9

// Approve is called once a change has been found possible, before it is made, and may stop it. It is the place
// to record the change, since afterwards the node may no longer lead.
type Approve func(Member) error

func approveAll(Member) error { return nil }

// Add makes the running node at address a voter, once it has caught up. If that node is a member already, its
// address is updated. If it has taken the address of a member, which has lost its folder, it replaces that one.
// A call that is cut short can be repeated.
func (n *Node) Add(ctx context.Context, address string, approve Approve) (Member, error) {
	if err := checkAddress(address); err != nil {
		return Member{}, err
	}
	done, err := n.beginChange(ctx)
	if err != nil {
		return Member{}, err
	}
	defer done()
	status, err := n.awaitJoiner(ctx, address)
	if err != nil {
		return Member{}, err
	}
	member := Member{ID: status.ID, Address: status.Address, Voter: true}
	if health := n.examine(ctx, member); health.Err != nil {
		return Member{}, fmt.Errorf("%s advertises %s, where it cannot be reached: %w", address, member.Address, health.Err)
	}
	if err := n.admit(ctx, status, approve); err != nil {
		return Member{}, err
	}
	for !n.examine(ctx, member).CaughtUp {
		if n.Term() == nil || !pause(ctx, retryInterval) {
			return Member{}, fmt.Errorf("%s has not caught up and has no vote yet: add it again, or remove it", address)
		}
	}
	return member, n.setVoter(ctx, member.ID, member.Address)
}

// awaitJoiner gives a node that has only just been started a moment to answer.
func (n *Node) awaitJoiner(ctx context.Context, address string) (Status, error) {
	ctx, cancel := context.WithTimeout(ctx, exchangeTimeout)
	defer cancel()
	var failure error
	for {
		status, err := n.streams.probe(ctx, address)
		if err == nil && status.Role != Starting {
			return status, nil
		}
		if failure == nil || ctx.Err() == nil {
			failure = cmp.Or(err, errors.New("it is still starting"))
		}
		if !pause(ctx, retryInterval) {
			return Status{}, fmt.Errorf("reach %s: %w", address, failure)
		}
	}
}

// admit starts replication to a node, without giving it a vote.
func (n *Node) admit(ctx context.Context, joiner Status, approve Approve) error {
	others := slices.DeleteFunc(n.Members(), func(member Member) bool { return member.ID == joiner.ID })
	displaced := slices.IndexFunc(others, func(member Member) bool { return member.Address == joiner.Address })
	switch isNew := len(others) == len(n.Members()); {
	case isNew && joiner.LastIndex > 0:
		return fmt.Errorf("%s holds data from another cluster, or from before it was removed: start it on an "+
			"empty folder, with this cluster's members as its peers", joiner.Address)
	case displaced >= 0 && others[displaced].ID == n.disk.id:
		return fmt.Errorf("the new node advertises the leader's address, %s", joiner.Address)
	case displaced < 0 && len(others) >= maxMembers:
		return fmt.Errorf("a cluster has at most %d members", maxMembers)
	}
	if err := approve(Member{ID: joiner.ID, Address: joiner.Address}); err != nil {
		return err
	}
	if displaced >= 0 {
		if err := n.remove(ctx, others[displaced], approveAll); err != nil {
			return err
		}
	}
	// For a voter this changes only the address.
	_, err := await(ctx, n, func() raft.IndexFuture {
		return n.core().AddNonvoter(raft.ServerID(joiner.ID), route(joiner.ID, joiner.Address), 0, exchangeTimeout)
	})
	return err
}

func (n *Node) setVoter(ctx context.Context, id, address string) error {
	_, err := await(ctx, n, func() raft.IndexFuture {
		return n.core().AddVoter(raft.ServerID(id), route(id, address), 0, exchangeTimeout)
	})
	return err
}

// Remove takes a member, named by id or address, out of the cluster. It refuses if too few of the others
// answer to make a quorum. Asked to remove itself, the leader hands over and returns ErrNotLeader.
func (n *Node) Remove(ctx context.Context, name string, approve Approve) (Member, error) {
	done, err := n.beginChange(ctx)
	if err != nil {
		return Member{}, err
	}
	defer done()
	member, err := n.find(name)
	if err != nil {
		return Member{}, err
	}
	return member, n.remove(ctx, member, approve)
}

func (n *Node) remove(ctx context.Context, member Member, approve Approve) error {
	var voters, answering int
	for _, other := range n.Survey(ctx) {
		if other.Voter && other.ID != member.ID {
			voters++
			if other.Err == nil {
				answering++
			}
		}
	}
	if voters == 0 {
		return fmt.Errorf("%s is the last voter, and cannot be removed", member.Address)
	}
	if answering <= voters/2 {
		return fmt.Errorf("removing %s would leave no quorum: %d of the other %d voters answer", member.Address, answering, voters)
	}
	if member.ID == n.disk.id {
		_, err := n.Transfer(ctx, "", approveAll)
		return cmp.Or(err, ErrNotLeader)
	}
	if err := approve(member); err != nil {
		return err
	}
	_, err := await(ctx, n, func() raft.IndexFuture {
		return n.core().RemoveServer(raft.ServerID(member.ID), 0, exchangeTimeout)
	})
	return err
}

// Transfer hands leadership to a member, named by id or address, or with "" to one that has caught up. It
// returns the new leader.
func (n *Node) Transfer(ctx context.Context, name string, approve Approve) (Member, error) {
	if n.Term() == nil {
		return Member{}, ErrNotLeader
	}
	successor, err := n.successor(ctx, name)
	if err != nil || successor.ID == n.disk.id {
		return successor, err
	}
	if err := approve(successor); err != nil {
		return Member{}, err
	}
	_, err = await(ctx, n, func() raft.Future {
		return n.core().LeadershipTransferToServer(raft.ServerID(successor.ID), route(successor.ID, successor.Address))
	})
	if err != nil {
		return Member{}, fmt.Errorf("hand over to %s: %w", successor.Address, err)
	}
	for n.Leader() == "" && pause(ctx, retryInterval/5) {
		continue
	}
	if n.Leader() != successor.Address {
		return Member{}, fmt.Errorf("%s did not win the election", successor.Address)
	}
	return successor, nil
}

func (n *Node) successor(ctx context.Context, name string) (Member, error) {
	candidates := slices.DeleteFunc(n.Members(), func(member Member) bool { return member.ID == n.disk.id })
	if name != "" {
		member, err := n.find(name)
		if err != nil {
			return Member{}, err
		}
		candidates = []Member{member}
	}
	// The first good answer wins, so that a frozen member delays nothing.
	answers := make(chan Health, len(candidates))
	for _, candidate := range candidates {
		go func() { answers <- n.examine(ctx, candidate) }()
	}
	for range candidates {
		if health := <-answers; health.Voter && health.CaughtUp {
			return health.Member, nil
		}
	}
	if name != "" {
		return Member{}, fmt.Errorf("%s is not a voter that answers and has caught up", name)
	}
	return Member{}, errors.New("no other voter answers and has caught up")
}

func (n *Node) find(name string) (Member, error) {
	for _, member := range n.Members() {
		if member.ID == name || member.Address == name {
			return member, nil
		}
	}
	return Member{}, fmt.Errorf("no member has the id or address %q", name)
}

func (n *Node) beginChange(ctx context.Context) (done func(), err error) {
	if err := n.Confirm(ctx); err != nil {
		return nil, err
	}
	if !n.changing.TryLock() {
		return nil, errors.New("another change of membership is under way")
	}
	return n.changing.Unlock, nil
}
