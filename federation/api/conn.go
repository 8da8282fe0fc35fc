package api

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/connectivity"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/status"
)

const (
	// connectTimeout bounds the wait on a planner that accepts connections but is frozen or cut off.
	connectTimeout = 2 * time.Second
	retryPause     = 100 * time.Millisecond
	// leaderPatience covers an election several times over. Past it there is no quorum to wait for.
	leaderPatience = 10 * time.Second
)

// NotLeaderError is a planner's refusal of a call that only the leader serves, and that has had no effect.
// leader is empty where none is known.
func NotLeaderError(leader string, planners []string) error {
	message := "no planner leads: an election is under way, or most planners are down"
	if leader != "" {
		message = "this planner does not lead; " + leader + " does"
	}
	refusal := status.New(codes.Unavailable, message)
	detailed, err := refusal.WithDetails(&NotLeader{Leader: leader, Planners: planners})
	if err != nil {
		return refusal.Err()
	}
	return detailed.Err()
}

// Conn is a connection to whichever planner leads. It is safe for concurrent use.
type Conn struct {
	options []grpc.DialOption

	mu        sync.Mutex
	addresses []string
	current   string
	clients   map[string]*grpc.ClientConn // nil once closed
}

// Dial returns a connection that starts at the given planners and learns the others from them.
func Dial(addresses []string, creds credentials.TransportCredentials, options ...grpc.DialOption) (*Conn, error) {
	if len(addresses) == 0 {
		return nil, errors.New("no planner address was given")
	}
	for _, address := range addresses {
		if _, port, err := net.SplitHostPort(address); err != nil || port == "" || strings.Contains(address, "/") {
			return nil, fmt.Errorf("planner address %q: want HOST:PORT", address)
		}
	}
	return &Conn{
		options: append([]grpc.DialOption{
			grpc.WithTransportCredentials(creds),
			grpc.WithNoProxy(),
			grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(MaxMessageBytes), grpc.MaxCallSendMsgSize(MaxMessageBytes)),
			grpc.WithConnectParams(grpc.ConnectParams{
				Backoff:           backoff.Config{BaseDelay: retryPause, Multiplier: 1.6, Jitter: 0.2, MaxDelay: time.Second},
				MinConnectTimeout: connectTimeout,
			}),
		}, options...),
		addresses: slices.Clone(addresses),
		current:   addresses[0],
		clients:   map[string]*grpc.ClientConn{},
	}, nil
}

// Invoke makes a call on the leader.
func (c *Conn) Invoke(ctx context.Context, method string, args, reply any, options ...grpc.CallOption) error {
	return c.onLeader(ctx, func(client *grpc.ClientConn) error {
		return client.Invoke(ctx, method, args, reply, options...)
	})
}

// NewStream opens a stream. One that takes a single request follows the leader as Invoke does. Any other goes to
// the planner that is thought to lead: if it fails, pass its error to Redirect before opening another.
func (c *Conn) NewStream(ctx context.Context, desc *grpc.StreamDesc, method string, options ...grpc.CallOption) (grpc.ClientStream, error) {
	client, err := c.reachable(ctx)
	if err != nil {
		return nil, err
	}
	stream, err := client.NewStream(ctx, desc, method, options...)
	if err != nil || desc.ClientStreams {
		return stream, err
	}
	return &followingStream{ClientStream: stream, ctx: ctx, conn: c, open: func(client *grpc.ClientConn) (grpc.ClientStream, error) {
		return client.NewStream(ctx, desc, method, options...)
	}}, nil
}

// onLeader repeats call only after a refusal that is known to have had no effect, so no change is made twice.
func (c *Conn) onLeader(ctx context.Context, call func(*grpc.ClientConn) error) error {
	giveUp := time.Now().Add(leaderPatience)
	for {
		client, err := c.reachable(ctx)
		if err != nil {
			return err
		}
		err = call(client)
		if !c.turnFrom(err) || time.Now().After(giveUp) {
			return err
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(retryPause):
		}
	}
}

// turnFrom is Redirect for the errors that speak against the planner that gave them.
func (c *Conn) turnFrom(err error) bool {
	code := status.Code(err)
	return (code == codes.Unavailable || code == codes.DeadlineExceeded) && c.Redirect(err)
}

// Redirect turns to the leader that err names, or else to the next planner. It reports whether err is a
// NotLeaderError.
func (c *Conn) Redirect(err error) bool {
	hint := notLeader(err)
	c.Learn(hint.GetPlanners())
	c.mu.Lock()
	defer c.mu.Unlock()
	if hint.GetLeader() != "" {
		c.current = hint.GetLeader()
	} else {
		c.current = c.addresses[(slices.Index(c.addresses, c.current)+1)%len(c.addresses)]
	}
	return hint != nil
}

// Learn adds planners to turn to when the known ones fail.
func (c *Conn) Learn(addresses []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, address := range addresses {
		if !slices.Contains(c.addresses, address) {
			c.addresses = append(c.addresses, address)
		}
	}
}

// Close ends all calls and connections.
func (c *Conn) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	var failures []error
	for _, client := range c.clients {
		failures = append(failures, client.Close())
	}
	c.clients = nil
	return errors.Join(failures...)
}

// reachable returns the first planner that answers. If none does it returns the last one tried, on which a
// call fails at once with gRPC's account of why.
func (c *Conn) reachable(ctx context.Context) (*grpc.ClientConn, error) {
	c.mu.Lock()
	others := slices.DeleteFunc(slices.Clone(c.addresses), func(address string) bool { return address == c.current })
	// Going on from the current planner, not from the first, keeps a frozen one from being tried every time.
	start := max(slices.Index(c.addresses, c.current), 0)
	candidates := slices.Concat([]string{c.current}, others[start:], others[:start])
	c.mu.Unlock()

	var client *grpc.ClientConn
	for _, address := range candidates {
		var err error
		if client, err = c.turnTo(address); err != nil {
			return nil, err
		}
		if ready(ctx, client) {
			break
		}
		if err := ctx.Err(); err != nil {
			return nil, status.FromContextError(err).Err()
		}
	}
	return client, nil
}

func (c *Conn) turnTo(address string) (*grpc.ClientConn, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.clients == nil {
		return nil, status.Error(codes.Canceled, "the connection to the planners is closed")
	}
	c.current = address
	if client := c.clients[address]; client != nil {
		return client, nil
	}
	client, err := grpc.NewClient("passthrough:///"+address, c.options...)
	if err != nil {
		return nil, fmt.Errorf("planner %s: %w", address, err)
	}
	c.clients[address] = client
	return client, nil
}

func ready(ctx context.Context, client *grpc.ClientConn) bool {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	client.Connect()
	for {
		state := client.GetState()
		if state != connectivity.Idle && state != connectivity.Connecting {
			return state == connectivity.Ready
		}
		if !client.WaitForStateChange(ctx, state) {
			return false
		}
	}
}

func notLeader(err error) *NotLeader {
	for _, detail := range status.Convert(err).Details() {
		if hint, ok := detail.(*NotLeader); ok {
			return hint
		}
	}
	return nil
}
