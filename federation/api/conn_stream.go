package api

import (
	"context"

	"google.golang.org/grpc"
)

// followingStream is a stream of replies to one request. A follower's refusal arrives in place of the first
// reply, so that is where the request is made again.
type followingStream struct {
	grpc.ClientStream
	ctx     context.Context
	conn    *Conn
	open    func(*grpc.ClientConn) (grpc.ClientStream, error)
	request any
	replied bool
}

func (s *followingStream) SendMsg(request any) error {
	s.request = request
	return s.ClientStream.SendMsg(request)
}

func (s *followingStream) RecvMsg(reply any) error {
	err := s.ClientStream.RecvMsg(reply)
	first := !s.replied
	s.replied = true
	if !s.conn.turnFrom(err) || !first {
		return err
	}
	return s.conn.onLeader(s.ctx, func(client *grpc.ClientConn) error {
		stream, err := s.open(client)
		if err != nil {
			return err
		}
		s.ClientStream = stream
		// A failure to send has its cause in RecvMsg.
		_ = stream.SendMsg(s.request)
		_ = stream.CloseSend()
		return stream.RecvMsg(reply)
	})
}
