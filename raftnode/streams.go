package raftnode

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/hashicorp/raft"
)

// A connection between members opens with raftMarker, which starts neither TLS nor HTTP. Then come the TLS
// handshake, if any, a greeting from the caller and a Status in return, both JSON, and then Raft's own messages.
const (
	raftMarker       = 0xFE
	maxGreetingBytes = 16 << 10
)

type greeting struct {
	// From is the caller's address. It proves nothing, and is there for whoever traces the traffic.
	From string `json:"from"`
	// To is the id of the member that is wanted, or empty to ask for the status alone.
	To string `json:"to"`
}

// route is a member's address as Raft stores it. It holds the id because Raft itself talks to whatever answers
// at an address, and would count the vote of a stranger, or of a member that has lost its log.
func route(id, address string) raft.ServerAddress { return raft.ServerAddress(id + "@" + address) }

func splitRoute(route raft.ServerAddress) (id, address string) {
	id, address, _ = strings.Cut(string(route), "@")
	return id, address
}

type routeAddress raft.ServerAddress

func (routeAddress) Network() string  { return "tcp" }
func (a routeAddress) String() string { return string(a) }

func checkAddress(address string) error {
	host, port, err := net.SplitHostPort(address)
	if number, badPort := strconv.ParseUint(port, 10, 16); err != nil || badPort != nil || number == 0 {
		return fmt.Errorf("the address %q is not of the form host:port", address)
	}
	if host == "" || net.ParseIP(host).IsUnspecified() {
		return fmt.Errorf("others cannot connect to %q: advertise an address that names this host", address)
	}
	return nil
}

// streams is Raft's stream layer. It shares one port with the caller's clients.
type streams struct {
	*inbox  // connections from members
	clients *inbox
	options Options
	id      string
	status  func() Status
	life    context.Context
	end     context.CancelFunc
}

func newStreams(options Options, id string, status func() Status) *streams {
	s := &streams{
		inbox:   newInbox(routeAddress(route(id, options.Advertise))),
		clients: newInbox(options.Listener.Addr()),
		options: options, id: id, status: status,
	}
	s.life, s.end = context.WithCancel(context.Background())
	go s.acceptAll()
	return s
}

// Close also closes the port and every connection between members.
func (s *streams) Close() error {
	s.end()
	err := errors.Join(s.inbox.Close(), s.clients.Close(), s.options.Listener.Close())
	if errors.Is(err, net.ErrClosed) {
		return nil
	}
	return err
}

func (s *streams) acceptAll() {
	for {
		conn, err := s.options.Listener.Accept()
		switch {
		case err == nil:
			go s.sort(conn)
		case errors.Is(err, net.ErrClosed) || !pause(s.life, retryInterval):
			return
		}
	}
}

func (s *streams) sort(conn net.Conn) {
	_ = conn.SetDeadline(time.Now().Add(exchangeTimeout)) // fails only if closed, and then so does the read
	first := make([]byte, 1)
	if _, err := io.ReadFull(conn, first); err != nil {
		conn.Close()
		return
	}
	if first[0] != raftMarker {
		s.clients.deliver(&peekedConn{Conn: conn, peeked: first})
		return
	}
	conn = closeWith(s.life, conn)
	if s.options.ServerTLS != nil {
		conn = &checkedConn{tls.Server(conn, s.options.ServerTLS), s.options.ServerTLS.VerifyConnection, time.Now()}
	}
	var hello greeting
	if err := receive(conn, &hello); err != nil {
		s.options.Logger.Debug("refused a Raft connection", "from", conn.RemoteAddr(), "error", err)
		conn.Close()
		return
	}
	if send(conn, s.status()) != nil || hello.To != s.id {
		conn.Close()
		return
	}
	s.deliver(&requestConn{Conn: conn, patience: exchangeTimeout})
}

// Dial connects to the member that the route names, and to no other.
func (s *streams) Dial(target raft.ServerAddress, timeout time.Duration) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(s.life, min(timeout, probeTimeout))
	defer cancel()
	id, address := splitRoute(target)
	conn, status, err := s.greet(ctx, address, id)
	if err != nil {
		return nil, err
	}
	if status.ID != id {
		conn.Close()
		return nil, fmt.Errorf("another node, %s, answers at %s", status.ID, address)
	}
	return conn, nil
}

func (s *streams) probe(ctx context.Context, address string) (Status, error) {
	if address == s.options.Advertise {
		return s.status(), nil
	}
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	conn, status, err := s.greet(ctx, address, "")
	if err == nil {
		conn.Close()
	}
	return status, err
}

func (s *streams) greet(ctx context.Context, address, id string) (net.Conn, Status, error) {
	if s.options.CheckDial != nil {
		if err := s.options.CheckDial(address); err != nil {
			return nil, Status{}, err
		}
	}
	plain, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, Status{}, err
	}
	defer context.AfterFunc(ctx, func() { plain.Close() })()
	conn := closeWith(s.life, plain)
	_, err = conn.Write([]byte{raftMarker})
	if s.options.ClientTLS != nil {
		config := s.options.ClientTLS.Clone()
		config.ServerName, _, _ = net.SplitHostPort(address) // it has just been dialled
		conn = &checkedConn{tls.Client(conn, config), config.VerifyConnection, time.Now()}
	}
	var status Status
	if err == nil {
		err = send(conn, greeting{From: s.options.Advertise, To: id})
	}
	if err == nil {
		err = receive(conn, &status)
	}
	if err != nil {
		conn.Close()
		if ctx.Err() != nil {
			return nil, Status{}, fmt.Errorf("%s did not answer in time", address)
		}
		return nil, Status{}, fmt.Errorf("greet %s (it may be stopping, or differ in its use of TLS): %w", address, err)
	}
	return conn, status, nil
}

func send[M greeting | Status](conn io.Writer, message M) error {
	encoded, err := json.Marshal(message)
	if err != nil {
		return err
	}
	_, err = conn.Write(encoded)
	return err
}

// receive cannot read past its message, since the other end sends no more until it has an answer.
func receive[M greeting | Status](conn io.Reader, message *M) error {
	return json.NewDecoder(io.LimitReader(conn, maxGreetingBytes)).Decode(message)
}
