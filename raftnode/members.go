package raftnode

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/hashicorp/raft"
)

// Member is one entry of the cluster's configuration.
type Member struct {
	// ID is made with the node's folder and lasts as long as that does.
	ID      string
	Address string
	// Voter is false while a new member catches up.
	Voter bool
}

// Role is what a node is doing in its cluster.
type Role string

// The roles.
const (
	Starting  Role = "starting"
	Follower  Role = "follower"
	Candidate Role = "candidate"
	Leader    Role = "leader"
)

// Status is what a node says of itself. Members exchange it as JSON.
type Status struct {
	ID           string   `json:"id"`
	Address      string   `json:"address"`
	Role         Role     `json:"role"`
	Term         uint64   `json:"term"`
	LastIndex    uint64   `json:"last_index"`
	CommitIndex  uint64   `json:"commit_index"`
	AppliedIndex uint64   `json:"applied_index"`
	Founders     []string `json:"founders"`
}

// Health is a member as this node finds it. Status is set where Err is nil.
type Health struct {
	Member
	Status Status
	// CaughtUp means that the member holds all that this node knew to be committed when it asked.
	CaughtUp bool
	Err      error
}

// Status describes this node.
func (n *Node) Status() Status {
	status := Status{ID: n.disk.id, Address: n.options.Advertise, Role: Starting, Founders: n.founders()}
	core := n.core()
	if core == nil {
		return status
	}
	status.Term, status.LastIndex = core.CurrentTerm(), core.LastIndex()
	status.CommitIndex, status.AppliedIndex = core.CommitIndex(), core.AppliedIndex()
	switch core.State() {
	case raft.Leader:
		status.Role = Leader
	case raft.Candidate:
		status.Role = Candidate
	default:
		status.Role = Follower
	}
	return status
}

// Leader returns the address of the leader as far as this node knows, or "".
func (n *Node) Leader() string {
	leader, _ := n.core().LeaderWithID()
	_, address := splitRoute(leader)
	return address
}

func (n *Node) servers() []raft.Server {
	return n.core().GetConfiguration().Configuration().Servers
}

// Members lists the cluster as this node knows it, by address.
func (n *Node) Members() []Member {
	var members []Member
	for _, server := range n.servers() {
		id, address := splitRoute(server.Address)
		members = append(members, Member{ID: id, Address: address, Voter: server.Suffrage == raft.Voter})
	}
	slices.SortFunc(members, func(a, b Member) int {
		return cmp.Or(cmp.Compare(a.Address, b.Address), cmp.Compare(a.ID, b.ID))
	})
	return members
}

// Survey asks every member for its status.
func (n *Node) Survey(ctx context.Context) []Health {
	members := n.Members()
	survey := make([]Health, len(members))
	var probes sync.WaitGroup
	for i, member := range members {
		probes.Go(func() { survey[i] = n.examine(ctx, member) })
	}
	probes.Wait()
	return survey
}

func (n *Node) examine(ctx context.Context, member Member) Health {
	if member.ID == n.disk.id {
		return Health{Member: member, Status: n.Status(), CaughtUp: true}
	}
	committed := n.core().CommitIndex()
	status, err := n.streams.probe(ctx, member.Address)
	if err == nil && status.ID != member.ID {
		err = fmt.Errorf("another node, %s, answers at %s", status.ID, member.Address)
	}
	if err != nil {
		return Health{Member: member, Err: err}
	}
	// A commit may have been made a moment ago without this member, so one batch of lag is no lag.
	caughtUp := status.CommitIndex > 0 && status.CommitIndex+appendBatch >= committed
	return Health{Member: member, Status: status, CaughtUp: caughtUp}
}
