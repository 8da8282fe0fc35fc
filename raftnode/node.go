// Package raftnode runs one member of a Raft cluster around any state machine. It owns the log, snapshots,
// transport, membership and leadership, and imports nothing else of the project.
//
// The state machine must expect to be restored from the last snapshot at each start, and then to be given
// the entries after it again. It must not read clocks or have effects outside itself.
package raftnode

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"
)

const (
	// MaxCommandSize bounds one entry, since Raft bounds its batches and its log by count alone.
	MaxCommandSize = 512 << 10
	// DefaultElectionTimeout replaces a dead leader in about one and a half seconds.
	DefaultElectionTimeout = 750 * time.Millisecond
	// DefaultSnapshotEntries weighs the cost of a snapshot, which copies the whole state, against that of
	// applying the entries after it at a start.
	DefaultSnapshotEntries = 2048

	snapshotBytes = 64 << 20
	// trailingEntries are kept behind a snapshot, so that a member that is a little behind needs none.
	trailingEntries = 256
	pooledConns     = 3
	appendBatch     = 16
	probeTimeout    = 2 * time.Second
	exchangeTimeout = 10 * time.Second
)

var (
	// ErrNotLeader means that a call was refused before it could have any effect.
	ErrNotLeader = errors.New("this node is not the leader")
	// ErrUnknownOutcome means that a change was proposed, and may or may not be committed.
	ErrUnknownOutcome = errors.New("the change may or may not have been committed")
)

// Options sets up a node. Dir and Listener are required.
type Options struct {
	// Dir is a folder for the node alone.
	Dir string
	// Listener carries Raft and the caller's own protocol: see Node.Clients. The node closes it, even if
	// Start fails.
	Listener net.Listener
	// Advertise is where others reach Listener. The default is its own address.
	Advertise string
	// Peers matters only while Dir holds no cluster. With none, the node founds a cluster of one. Nodes that
	// are all new and list each other found one together. A node whose peers have a cluster waits to be added.
	Peers []string
	// ServerTLS and ClientTLS secure the two ends of a connection between members, and must admit members
	// only. Their VerifyConnection is repeated each second. Nil means plain text.
	ServerTLS, ClientTLS *tls.Config
	// CheckDial, if set, may refuse an address that the node is about to connect to.
	CheckDial func(address string) error
	// ElectionTimeout is how long a follower waits for its leader, and a leader for its quorum.
	ElectionTimeout time.Duration
	// SnapshotEntries is how many entries lead to a snapshot. So do 64 MiB of them.
	SnapshotEntries uint64
	Logger          *slog.Logger
}

// Node is a running member. Its methods may be called from any goroutine.
type Node struct {
	options   Options
	disk      *disk
	streams   *streams
	transport patientTransport
	// raft is nil while the node starts, when peers may already be asking for its status.
	raft atomic.Pointer[raft.Raft]

	life      context.Context
	end       context.CancelFunc
	workers   sync.WaitGroup
	close     func() error
	changing  sync.Mutex // one change of membership at a time
	termMutex sync.Mutex
	term      context.Context
	termBegun chan struct{} // closed and replaced when term is
}

// Start opens or creates the node's folder and joins its cluster. It refuses a folder that is damaged, in use
// or of a newer format, and leaves it as it is.
func Start(options Options, machine raft.FSM) (*Node, error) {
	options.Advertise = cmp.Or(options.Advertise, options.Listener.Addr().String())
	options.ElectionTimeout = cmp.Or(options.ElectionTimeout, DefaultElectionTimeout)
	options.SnapshotEntries = cmp.Or(options.SnapshotEntries, DefaultSnapshotEntries)
	options.Logger = cmp.Or(options.Logger, slog.New(slog.DiscardHandler))
	node := &Node{options: options, termBegun: make(chan struct{})}
	node.life, node.end = context.WithCancel(context.Background())
	node.close = sync.OnceValue(node.shutDown)
	if err := node.start(machine); err != nil {
		return nil, errors.Join(err, node.close())
	}
	return node, nil
}

func (n *Node) start(machine raft.FSM) (err error) {
	for _, address := range slices.Concat(n.options.Peers, []string{n.options.Advertise}) {
		if err := checkAddress(address); err != nil {
			return err
		}
	}
	logger := newRaftLogger(n.options.Logger)
	if n.disk, err = openDisk(n.options.Dir, logger); err != nil {
		return err
	}
	n.streams = newStreams(n.options, n.disk.id, n.Status)
	n.transport.node = n
	n.transport.NetworkTransport = raft.NewNetworkTransportWithConfig(&raft.NetworkTransportConfig{
		Stream: n.streams, MaxPool: pooledConns, Timeout: exchangeTimeout, Logger: logger, MsgpackUseNewTimeFormat: true,
		// Raft's pipeline can deadlock after a refused append, which stops replication to that member, and shutdown.
		// Batches make up for it.
		MaxRPCsInFlight: 1,
	})
	config := n.raftConfig()
	config.Logger = logger
	core, err := raft.NewRaft(config, guardedMachine{machine}, n.disk.log, n.disk.log, n.disk.snapshots, n.transport)
	if err != nil {
		return fmt.Errorf("start Raft in %s: %w", n.options.Dir, err)
	}
	n.raft.Store(core)
	n.workers.Go(n.watchLeadership)
	n.workers.Go(n.boundLogBytes)
	if len(n.servers()) == 0 && len(n.founders()) == 1 {
		if err := n.bootstrap([]Status{n.Status()}); err != nil {
			return err
		}
	}
	n.workers.Go(n.found)
	if len(n.servers()) == 1 {
		return n.campaignNow()
	}
	return nil
}

func (n *Node) raftConfig() *raft.Config {
	config := raft.DefaultConfig()
	config.LocalID = raft.ServerID(n.disk.id)
	config.LeaderLeaseTimeout = n.options.ElectionTimeout
	config.HeartbeatTimeout = n.options.ElectionTimeout + time.Millisecond // see campaignNow
	config.ElectionTimeout = config.HeartbeatTimeout
	config.MaxAppendEntries = appendBatch
	config.SnapshotThreshold = n.options.SnapshotEntries
	config.TrailingLogs = min(n.options.SnapshotEntries, trailingEntries)
	config.SnapshotInterval = 4 * n.options.ElectionTimeout
	config.ShutdownOnRemove = false
	return config
}

// campaignNow spares a lone member the wait for a leader that cannot exist. Raft has no call for that, but
// looks at its timer at once when the timeout is lowered.
func (n *Node) campaignNow() error {
	config := n.core().ReloadableConfig()
	config.HeartbeatTimeout = n.options.ElectionTimeout
	return n.core().ReloadConfig(config)
}

// boundLogBytes takes a snapshot when the entries are large, since Raft only counts them.
func (n *Node) boundLogBytes() {
	for pause(n.life, n.options.ElectionTimeout) {
		if n.disk.log.written.Load() >= snapshotBytes {
			n.disk.log.written.Store(0)
			_, _ = await(n.life, n, func() raft.Future { return n.core().Snapshot() }) // Raft logs a failure
		}
	}
}

func (n *Node) core() *raft.Raft { return n.raft.Load() }

// Clients yields the connections to Options.Listener that are not Raft's. In the caller's protocol the client
// must speak first, as in TLS and HTTP. Closing it leaves Raft running.
func (n *Node) Clients() net.Listener { return n.streams.clients }

// Close hands leadership over if it can, ends the term and stops the node. The state machine is not called
// after it returns.
func (n *Node) Close() error {
	if n.Term() != nil && len(n.servers()) > 1 {
		ctx, cancel := context.WithTimeout(n.life, 4*n.options.ElectionTimeout)
		defer cancel()
		if _, err := n.Transfer(ctx, "", approveAll); err != nil {
			n.options.Logger.Warn("stopping without a successor", "error", err)
		}
	}
	return n.close()
}

func (n *Node) shutDown() error {
	n.end()
	var failures []error
	if n.streams == nil {
		_ = n.options.Listener.Close() // never used
	} else {
		// Closing connections first frees Raft's goroutines from peers that do not answer.
		failures = append(failures, n.transport.Close())
	}
	if core := n.core(); core != nil {
		failures = append(failures, core.Shutdown().Error())
	}
	n.workers.Wait()
	if n.disk != nil {
		failures = append(failures, n.disk.log.Close())
	}
	return errors.Join(failures...)
}
