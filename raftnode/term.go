package raftnode

import (
	"context"
	"time"

	"github.com/hashicorp/raft"
)

// Term returns a context that ends with the node's present leadership, or nil if it does not lead. A term
// begins only once the state machine holds everything that earlier leaders committed.
func (n *Node) Term() context.Context {
	term, _ := n.currentTerm()
	return term
}

// AwaitTerm waits until the node leads, and returns the term. It fails when ctx ends or the node closes.
// Leader work is a loop of AwaitTerm and a function that runs until the term ends.
func (n *Node) AwaitTerm(ctx context.Context) (context.Context, error) {
	for ctx.Err() == nil {
		term, begun := n.currentTerm()
		if term != nil {
			return term, nil
		}
		select {
		case <-begun:
		case <-ctx.Done():
		case <-n.life.Done():
			return nil, raft.ErrRaftShutdown
		}
	}
	return nil, ctx.Err()
}

func (n *Node) currentTerm() (term context.Context, begun <-chan struct{}) {
	n.termMutex.Lock()
	defer n.termMutex.Unlock()
	if n.term == nil || n.term.Err() != nil {
		return nil, n.termBegun
	}
	return n.term, n.termBegun
}

func (n *Node) watchLeadership() {
	endTerm := func() {}
	for {
		select {
		case <-n.life.Done():
			endTerm()
			return
		case elected := <-n.core().LeaderCh():
			// The channel keeps only its last value, so two elections in a row hide a loss.
			endTerm()
			if elected {
				term, cancel := context.WithCancel(n.life)
				endTerm = cancel
				n.workers.Go(func() { n.beginTerm(term) })
			}
		}
	}
}

func (n *Node) beginTerm(term context.Context) {
	for n.barrier(term) != nil || n.recordOwnAddress(term) != nil {
		if !pause(term, retryInterval) {
			return
		}
	}
	n.termMutex.Lock()
	defer n.termMutex.Unlock()
	if term.Err() == nil {
		n.term = term
		close(n.termBegun)
		n.termBegun = make(chan struct{})
	}
}

// recordOwnAddress lets a node restart on another address.
func (n *Node) recordOwnAddress(ctx context.Context) error {
	for _, member := range n.Members() {
		if member.ID == n.disk.id && member.Address != n.options.Advertise {
			return n.setVoter(ctx, member.ID, n.options.Advertise)
		}
	}
	return nil
}

const retryInterval = 50 * time.Millisecond

// pause reports whether ctx outlived the wait.
func pause(ctx context.Context, wait time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(wait):
		return true
	}
}
