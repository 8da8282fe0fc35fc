package raftnode

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/hashicorp/raft"
)

// Apply commits a command and returns what the state machine answered, or the error that it answered with.
// After ErrUnknownOutcome the command may still take effect.
func (n *Node) Apply(ctx context.Context, command []byte) (any, error) {
	if len(command) > MaxCommandSize {
		return nil, fmt.Errorf("a command of %d bytes is over the limit of %d", len(command), MaxCommandSize)
	}
	if n.Term() == nil {
		return nil, ErrNotLeader
	}
	future, err := await(ctx, n, func() raft.ApplyFuture { return n.core().Apply(command, exchangeTimeout) })
	if err != nil {
		return nil, err
	}
	if refusal, refused := future.Response().(error); refused {
		return nil, refusal
	}
	return future.Response(), nil
}

// Confirm returns nil if the node led a quorum at some moment of the call, and its state machine holds all
// that was committed before. A read that follows is linearizable. Any failure but ctx's is ErrNotLeader.
//
// It commits an empty entry. Raft's cheaper VerifyLeader counts non-voters, and answers to heartbeats that
// were sent before the call, so a leader that has been frozen could pass it after it was replaced.
func (n *Node) Confirm(ctx context.Context) error {
	if n.Term() == nil {
		return ErrNotLeader
	}
	if err := n.barrier(ctx); err != nil {
		return cmp.Or(ctx.Err(), ErrNotLeader)
	}
	return nil
}

func (n *Node) barrier(ctx context.Context) error {
	_, err := await(ctx, n, func() raft.Future { return n.core().Barrier(exchangeTimeout) })
	return err
}

// await proposes something and waits for it. Raft's futures know no context, and some outlast its shutdown.
func await[F raft.Future](ctx context.Context, n *Node, propose func() F) (F, error) {
	var none F
	if err := ctx.Err(); err != nil {
		return none, err
	}
	settled := make(chan F, 1)
	go func() {
		future := propose()
		_ = future.Error() // waits; the future keeps its error
		settled <- future
	}()
	select {
	case <-ctx.Done():
		return none, fmt.Errorf("%w: %w", ErrUnknownOutcome, ctx.Err())
	case <-n.life.Done():
		return none, fmt.Errorf("%w: %w", ErrUnknownOutcome, raft.ErrRaftShutdown)
	case future := <-settled:
		switch err := future.Error(); {
		case err == nil:
			return future, nil
		case errors.Is(err, raft.ErrNotLeader), errors.Is(err, raft.ErrLeadershipTransferInProgress):
			return none, ErrNotLeader
		default:
			return none, fmt.Errorf("%w: %w", ErrUnknownOutcome, err)
		}
	}
}
