package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"fedq/federation"
	"fedq/raftnode"
)

const (
	defaultDataFolder  = "fedq-data"
	defaultHTTPAddress = "127.0.0.1:7601"
	// minElectionTimeout is well above what Raft allows, since a commit must fit in it several times.
	minElectionTimeout = 50 * time.Millisecond
)

// plannerFlags holds the options that flags can set directly, and what the others are made from.
type plannerFlags struct {
	options      federation.Options
	listen, http string
	tls          *tlsFlags
	log          *logFlags
}

func newPlannerCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "planner",
		Short: "Run a planner",
		Long: "Runs a planner until it is interrupted. With no --peers it is a cluster of one.\n\n" +
			"To found a cluster, start three or five planners with the same --peers; it forms once all are up.\n" +
			"A new planner whose peers have a cluster waits for fedq planners add. A planner that belongs to a\n" +
			"cluster ignores --peers.",
		Example: "  fedq planner\n" +
			"  fedq planner --data p1 --listen 127.0.0.1:7610 --http 127.0.0.1:7611 --peers 127.0.0.1:7610,127.0.0.1:7620,127.0.0.1:7630",
		Args: exactly(0),
	}
	f := &plannerFlags{tls: addTLSFlags(cmd), log: addLogFlags(cmd)}
	flags := cmd.Flags()
	flags.StringVar(&f.options.DataDir, "data", defaultDataFolder, "data `folder`, on a local disk")
	flags.StringVar(&f.listen, "listen", defaultPlannerAddress, "`address` for agents, admins and the other planners")
	flags.StringVar(&f.http, "http", defaultHTTPAddress, "`address` of the page, /v1, metrics and health; empty for none")
	flags.StringVar(&f.options.Advertise, "advertise", "", "`address` at which others reach --listen (default --listen)")
	flags.StringSliceVar(&f.options.Peers, "peers", nil, "the planners' advertised `addresses`")
	flags.Uint64Var(&f.options.SnapshotEntries, "snapshot-entries", raftnode.DefaultSnapshotEntries, "log entries between two snapshots, unless they come to 64 MiB sooner")
	addTimingFlags(cmd, &f.options)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return f.run(cmd.Context()) }
	return cmd
}

func addTimingFlags(cmd *cobra.Command, options *federation.Options) {
	options.Timings, options.ElectionTimeout = federation.DefaultTimings(), raftnode.DefaultElectionTimeout
	timings := &options.Timings
	for _, flag := range []struct {
		name  string
		value *time.Duration
		usage string
	}{
		{"election-timeout", &options.ElectionTimeout, "silence after which a leader is replaced"},
		{"interval", &timings.Interval, "time between two rounds of planning"},
		{"lease", &timings.Lease, "how long an agent may follow its targets without hearing from a leader"},
		{"stale-after", &timings.StaleAfter, "silence after which a sub-cluster is stale, and planned as last known"},
		{"lost-after", &timings.LostAfter, "silence after which a sub-cluster is lost, and leaves the plan"},
		{"plan-retention", &timings.PlanRetention, "how long past plans are kept"},
		{"record-retention", &timings.RecordRetention, "how long preemption records and queue summaries are kept"},
		{"summary-interval", &timings.SummaryInterval, "period of the finest queue summaries"},
	} {
		cmd.Flags().Var((*positiveDuration)(flag.value), flag.name, flag.usage)
	}
}

// positiveDuration refuses 0, which the options would take for the default.
type positiveDuration time.Duration

func (d *positiveDuration) String() string { return time.Duration(*d).String() }

func (d *positiveDuration) Type() string { return "duration" }

func (d *positiveDuration) Set(text string) error {
	value, err := time.ParseDuration(text)
	if err != nil || value <= 0 {
		return errors.New("use a time above 0, such as 500ms, 30s or 336h")
	}
	*d = positiveDuration(value)
	return nil
}

func (f *plannerFlags) run(ctx context.Context) error {
	options, err := f.open()
	if err != nil {
		return err
	}
	planner, err := federation.Start(options)
	if err != nil {
		return err
	}
	select {
	case <-ctx.Done():
		options.Logger.Info("shutting down")
		return planner.Close()
	case <-planner.Done():
		return errors.Join(planner.Err(), planner.Close())
	}
}

// open completes the options, and binds the ports last.
func (f *plannerFlags) open() (options federation.Options, err error) {
	options = f.options
	if options.DataDir == "" {
		return options, errors.New("--data must name a folder")
	}
	if options.ElectionTimeout < minElectionTimeout {
		return options, fmt.Errorf("--election-timeout must be at least %s", minElectionTimeout)
	}
	options.Version, options.Logger = buildInfo().Version, f.log.logger()
	f.tls.logger = options.Logger
	if options.Security, err = f.tls.security(); err != nil {
		return options, err
	}
	options.Peers = nil
	for _, peer := range f.options.Peers {
		if peer = strings.TrimSpace(peer); peer != "" {
			options.Peers = append(options.Peers, peer)
		}
	}
	// Peers know a planner by the name that it was given, which its listener has forgotten.
	if options.Advertise == "" && slices.Contains(options.Peers, f.listen) {
		options.Advertise = f.listen
	}
	// Refusing here keeps a port from being open to the network even for a moment.
	for _, address := range slices.Concat([]string{f.listen, f.http}, options.Peers) {
		if _, err := options.Security.ClientCredentials([]string{address}); address != "" && err != nil {
			return options, err
		}
	}
	if f.listen == "" {
		return options, errors.New("--listen must name an address")
	}
	if options.Listener, err = net.Listen("tcp", f.listen); err != nil {
		return options, fmt.Errorf("--listen: %w", err)
	}
	if f.http != "" {
		if options.HTTPListener, err = net.Listen("tcp", f.http); err != nil {
			return options, errors.Join(fmt.Errorf("--http: %w", err), options.Listener.Close())
		}
	}
	return options, nil
}
