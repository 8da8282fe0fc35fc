package api

import (
	"errors"
	"io"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"
)

// Whole merges the parts of an answer that comes as a stream. It takes a call's two results as they are:
//
//	plan, err := api.Whole(admin.GetPlan(ctx, request))
func Whole[T any, P interface {
	*T
	proto.Message
}](stream grpc.ServerStreamingClient[T], err error) (*T, error) {
	if err != nil {
		return nil, err
	}
	whole := new(T)
	for {
		part, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			return whole, nil
		}
		if err != nil {
			return nil, err
		}
		// proto.Merge would keep only the last piece of a file.
		if file, isFile := any(whole).(*FilePart); isFile {
			file.Data = append(file.Data, any(part).(*FilePart).GetData()...)
		} else {
			proto.Merge(P(whole), P(part))
		}
	}
}
