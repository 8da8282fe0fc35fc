package main

import (
	"context"
	"encoding/json"
	"io"
	"os"
	"os/signal"
	"slices"
	"sync"
	"syscall"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	"fedq/federation/api"
	"fedq/test/faults/internal/history"
)

// replayedMessages is how many targets in a row SIGUSR1 replaces with older ones.
const replayedMessages = 5

// tap notes the messages on an agent's streams. On SIGUSR1 it plays a deposed leader that still answers
// reports, with the last targets that differed from the present ones.
type tap struct {
	replay chan os.Signal

	mutex          sync.Mutex
	file           *json.Encoder
	present, older *api.Targets
	toReplay       int
}

func newTap(file io.Writer) *tap {
	t := &tap{file: json.NewEncoder(file), replay: make(chan os.Signal, 1)}
	signal.Notify(t.replay, syscall.SIGUSR1)
	return t
}

func (t *tap) note(event history.Event) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	event.At = history.Now()
	if err := t.file.Encode(event); err != nil {
		panic(err)
	}
}

func (t *tap) intercept(ctx context.Context, description *grpc.StreamDesc, conn *grpc.ClientConn, method string,
	open grpc.Streamer, options ...grpc.CallOption,
) (grpc.ClientStream, error) {
	stream, err := open(ctx, description, conn, method, options...)
	if err != nil {
		return nil, err
	}
	return tappedStream{stream, t}, nil
}

type tappedStream struct {
	grpc.ClientStream
	tap *tap
}

func (s tappedStream) SendMsg(message any) error {
	if report := message.(*api.AgentMessage).GetReport(); report != nil {
		s.tap.note(history.Event{Report: &history.Report{
			Sequence:     report.GetSequence(),
			Acknowledged: history.PlanID{Epoch: report.GetAcknowledgedEpoch(), Number: report.GetAcknowledgedPlan()},
		}})
	}
	return s.ClientStream.SendMsg(message)
}

func (s tappedStream) RecvMsg(into any) error {
	if err := s.ClientStream.RecvMsg(into); err != nil {
		return err
	}
	switch body := into.(*api.PlannerMessage).GetBody().(type) {
	case *api.PlannerMessage_Welcome:
		s.tap.note(history.Event{Welcome: &history.Welcome{Epoch: body.Welcome.GetEpoch(), Registration: body.Welcome.GetRegistration()}})
	case *api.PlannerMessage_Targets:
		body.Targets = s.tap.deliver(body.Targets)
		s.tap.note(history.Event{Targets: noted(body.Targets)})
	}
	return nil
}

// deliver returns the targets that the agent is to see.
func (t *tap) deliver(targets *api.Targets) *api.Targets {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	sameIdeal := func(a, b *api.Target) bool { return proto.Equal(a.GetIdeal(), b.GetIdeal()) }
	if !slices.EqualFunc(t.present.GetTargets(), targets.GetTargets(), sameIdeal) {
		t.older = t.present
	}
	t.present = targets
	select {
	case <-t.replay:
		t.toReplay = replayedMessages
	default:
	}
	if t.toReplay == 0 || t.older == nil {
		return targets
	}
	t.toReplay--
	late := proto.CloneOf(t.older)
	late.Answers = targets.GetAnswers()
	return late
}

func noted(targets *api.Targets) *history.Targets {
	ideals := history.Ideals{}
	for _, target := range targets.GetTargets() {
		ideals.Add(target.GetQueue(), target.GetPartition(), target.GetIdeal().GetMemory())
	}
	return &history.Targets{
		Plan:    history.PlanID{Epoch: targets.GetEpoch(), Number: targets.GetPlan()},
		Answers: targets.GetAnswers(), Lease: targets.GetLease().AsDuration(),
		Observe: targets.GetMode() == api.Mode_MODE_OBSERVE, Ideals: ideals,
	}
}
