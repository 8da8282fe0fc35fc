package raftnode

import (
	"slices"

	"github.com/hashicorp/raft"
)

// patientTransport keeps offering entries to a member that is down. Raft itself would back off for up to ten
// seconds, and for that long a member that has come back would be of no use to the quorum.
type patientTransport struct {
	*raft.NetworkTransport // embedded whole, since Raft finds pre-vote by the transport's methods
	node                   *Node
}

func (t patientTransport) AppendEntries(id raft.ServerID, target raft.ServerAddress,
	request *raft.AppendEntriesRequest, response *raft.AppendEntriesResponse,
) error {
	// Heartbeats have a short back-off of their own, and their failures are what the log tells of.
	isHeartbeat := request.PrevLogEntry == 0 && len(request.Entries) == 0
	for {
		err := t.NetworkTransport.AppendEntries(id, target, request, response)
		if err == nil || isHeartbeat || !pause(t.node.life, t.node.options.ElectionTimeout/4) || !t.stillWanted(target, request.Term) {
			return err
		}
	}
}

func (t patientTransport) stillWanted(target raft.ServerAddress, term uint64) bool {
	core := t.node.core()
	return core != nil && core.State() == raft.Leader && core.CurrentTerm() == term &&
		slices.ContainsFunc(t.node.servers(), func(server raft.Server) bool { return server.Address == target })
}

func (t patientTransport) RequestPreVote(id raft.ServerID, target raft.ServerAddress,
	request *raft.RequestPreVoteRequest, response *raft.RequestPreVoteResponse,
) error {
	return pastDeadConns(func() error { return t.NetworkTransport.RequestPreVote(id, target, request, response) })
}

func (t patientTransport) RequestVote(id raft.ServerID, target raft.ServerAddress,
	request *raft.RequestVoteRequest, response *raft.RequestVoteResponse,
) error {
	return pastDeadConns(func() error { return t.NetworkTransport.RequestVote(id, target, request, response) })
}

// pastDeadConns repeats a call that met a pooled connection from before the member restarted. Each of those would
// otherwise cost a whole round of an election.
func pastDeadConns(call func() error) error {
	err := call()
	for range pooledConns {
		if err == nil {
			break
		}
		err = call()
	}
	return err
}
