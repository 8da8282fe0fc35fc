package raftnode

import (
	"context"
	"crypto/tls"
	"net"
	"sync"
	"time"
)

// inbox is a listener whose connections were accepted elsewhere.
type inbox struct {
	address net.Addr
	conns   chan net.Conn
	closed  chan struct{}
	once    sync.Once
}

func newInbox(address net.Addr) *inbox {
	return &inbox{address: address, conns: make(chan net.Conn), closed: make(chan struct{})}
}

func (i *inbox) deliver(conn net.Conn) {
	_ = conn.SetDeadline(time.Time{}) // fails only if closed, which the next read finds
	select {
	case i.conns <- conn:
	case <-i.closed:
		conn.Close()
	}
}

func (i *inbox) Accept() (net.Conn, error) {
	select {
	case conn := <-i.conns:
		return conn, nil
	case <-i.closed:
		return nil, net.ErrClosed
	}
}

func (i *inbox) Close() error {
	i.once.Do(func() { close(i.closed) })
	return nil
}

func (i *inbox) Addr() net.Addr { return i.address }

// peekedConn gives back the bytes that were read to tell its protocol.
type peekedConn struct {
	net.Conn
	peeked []byte
}

func (c *peekedConn) Read(buffer []byte) (int, error) {
	if len(c.peeked) == 0 {
		return c.Conn.Read(buffer)
	}
	count := copy(buffer, c.peeked)
	c.peeked = c.peeked[count:]
	return count, nil
}

// closeWith closes conn when ctx ends.
func closeWith(ctx context.Context, conn net.Conn) net.Conn {
	return &boundConn{Conn: conn, release: context.AfterFunc(ctx, func() { conn.Close() })}
}

type boundConn struct {
	net.Conn
	release func() bool
}

func (c *boundConn) Close() error {
	c.release()
	return c.Conn.Close()
}

const recheckInterval = time.Second

// checkedConn repeats a TLS configuration's own check, since a connection between members can outlast the
// certificate that it was made with.
type checkedConn struct {
	*tls.Conn
	verify    func(tls.ConnectionState) error
	checkedAt time.Time
}

func (c *checkedConn) Read(buffer []byte) (int, error) {
	count, err := c.Conn.Read(buffer)
	if count > 0 && c.verify != nil && time.Since(c.checkedAt) > recheckInterval {
		if err := c.verify(c.ConnectionState()); err != nil {
			return 0, err
		}
		c.checkedAt = time.Now()
	}
	return count, err
}

// requestConn bounds each wait within a request, though not the wait for the next one. Raft reads a snapshot in
// its main loop, so a leader that froze while sending one would otherwise stop this member for good.
type requestConn struct {
	net.Conn
	patience  time.Duration
	inRequest bool
}

func (c *requestConn) Read(buffer []byte) (int, error) {
	var deadline time.Time
	if c.inRequest {
		deadline = time.Now().Add(c.patience)
	}
	if err := c.SetReadDeadline(deadline); err != nil {
		return 0, err
	}
	c.inRequest = true
	return c.Conn.Read(buffer)
}

func (c *requestConn) Write(buffer []byte) (int, error) {
	c.inRequest = false
	return c.Conn.Write(buffer)
}
