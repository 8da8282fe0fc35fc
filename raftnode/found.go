package raftnode

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/raft"
)

// founders lists, in one order for all, the addresses that a new cluster would be made of.
func (n *Node) founders() []string {
	addresses := slices.Concat(n.options.Peers, []string{n.options.Advertise})
	slices.Sort(addresses)
	return slices.Compact(addresses)
}

// found runs until the node belongs to a cluster. It founds one only when every peer says that it has none, so
// a member that has lost its disk cannot start a second cluster, nor vote as the member that it was.
func (n *Node) found() {
	var logged string
	for len(n.servers()) == 0 {
		if err := n.tryFounding(); err != nil && err.Error() != logged {
			logged = err.Error()
			n.options.Logger.Info("not in a cluster yet", "reason", logged)
		}
		if !pause(n.life, n.options.ElectionTimeout/4) {
			return
		}
	}
}

func (n *Node) tryFounding() error {
	var peers []Status
	for _, address := range n.founders() {
		peer, err := n.streams.probe(n.life, address)
		switch {
		case err != nil:
			return fmt.Errorf("waiting for %s: %w", address, err)
		case peer.LastIndex > 0:
			return fmt.Errorf("%s has a cluster: waiting to be added to it", address)
		case peer.Role == Starting:
			return fmt.Errorf("waiting for %s to start", address)
		}
		peers = append(peers, peer)
	}
	for _, peer := range peers {
		if !slices.Equal(peer.Founders, n.founders()) {
			return fmt.Errorf("%s would found a cluster of %s, and this node one of %s: give all the same peers, "+
				"spelled as each advertises itself", peer.Address, strings.Join(peer.Founders, ","), strings.Join(n.founders(), ","))
		}
	}
	// One node writes the first entry, and the others learn it from the leader.
	if peers[0].ID != n.disk.id {
		return nil
	}
	return n.bootstrap(peers)
}

func (n *Node) bootstrap(members []Status) error {
	var configuration raft.Configuration
	for _, member := range members {
		configuration.Servers = append(configuration.Servers, raft.Server{
			ID: raft.ServerID(member.ID), Address: route(member.ID, member.Address),
		})
	}
	err := n.core().BootstrapCluster(configuration).Error()
	if err != nil && !errors.Is(err, raft.ErrCantBootstrap) {
		return fmt.Errorf("found a cluster: %w", err)
	}
	return nil
}
