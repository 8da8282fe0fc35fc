package web

import (
	"compress/gzip"
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"fedq/federation/api"
)

// route answers a query with JSON, or with a gRPC status error.
type route func(ctx context.Context, query url.Values) (json.RawMessage, error)

type messagePointer[T any] interface {
	*T
	proto.Message
}

// unary serves a call whose request's fields are the query's parameters.
func unary[T any, Request messagePointer[T], Answer proto.Message](call func(context.Context, Request, ...grpc.CallOption) (Answer, error)) route {
	return func(ctx context.Context, query url.Values) (json.RawMessage, error) {
		request := Request(new(T))
		if err := bind(query, request); err != nil {
			return nil, err
		}
		answer, err := call(ctx, request)
		if err != nil {
			return nil, err
		}
		return JSON(answer), nil
	}
}

// streamed is unary for a call that answers in parts.
func streamed[T, U any, Request messagePointer[T], Answer messagePointer[U]](
	call func(context.Context, Request, ...grpc.CallOption) (grpc.ServerStreamingClient[U], error),
) route {
	return unary(func(ctx context.Context, request Request, _ ...grpc.CallOption) (Answer, error) {
		return api.Whole[U, Answer](call(ctx, request))
	})
}

// Smaller answers gain nothing from compression.
const compressFrom = 8 << 10

func (answer route) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	query, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		writeError(w, status.Error(codes.InvalidArgument, err.Error()))
		return
	}
	body, err := answer(r.Context(), query)
	if err != nil {
		writeError(w, err)
		return
	}
	body = append(body, '\n')
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Vary", "Accept-Encoding")
	// A write fails only when the client has gone, and then there is nobody to tell.
	if len(body) < compressFrom || !strings.Contains(r.Header.Get("Accept-Encoding"), "gzip") {
		_, _ = w.Write(body)
		return
	}
	w.Header().Set("Content-Encoding", "gzip")
	compressor, _ := gzip.NewWriterLevel(w, gzip.BestSpeed)
	_, _ = compressor.Write(body)
	_ = compressor.Close()
}

func writeError(w http.ResponseWriter, err error) {
	failure := status.Convert(err)
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(httpStatus(failure.Code()))
	_ = json.NewEncoder(w).Encode(map[string]string{"error": failure.Message()})
}

func httpStatus(code codes.Code) int {
	switch code {
	case codes.InvalidArgument, codes.OutOfRange:
		return http.StatusBadRequest
	case codes.NotFound:
		return http.StatusNotFound
	case codes.FailedPrecondition:
		return http.StatusConflict
	case codes.ResourceExhausted:
		return http.StatusTooManyRequests
	case codes.Unavailable:
		return http.StatusServiceUnavailable
	case codes.DeadlineExceeded:
		return http.StatusGatewayTimeout
	default:
		// This includes the leader's refusal of this planner's own credentials, which no token would mend.
		return http.StatusBadGateway
	}
}
