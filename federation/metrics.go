package federation

import (
	"context"
	"path"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"google.golang.org/grpc"
	"google.golang.org/grpc/status"

	"fedq/globalqueue"
	"fedq/store"
)

// The values of the result labels.
const (
	roundCommitted = "committed"
	roundUnchanged = "unchanged"
	roundFailed    = "failed"
	reportAccepted = "accepted"
	reportRefused  = "refused"
)

// metrics counts events. What can be read off the state at any time is left to the gauges.
type metrics struct {
	registry                    *prometheus.Registry
	terms, committedBytes       prometheus.Counter
	rounds, reports, calls      *prometheus.CounterVec
	preemptions, unclaimed      *prometheus.CounterVec
	roundSeconds, commitSeconds prometheus.Histogram
}

func newMetrics(p *Planner) *metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), gauges{p})
	add := promauto.With(registry)
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return add.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	histogram := func(name, help string) prometheus.Histogram {
		return add.NewHistogram(prometheus.HistogramOpts{Name: name, Help: help, Buckets: prometheus.ExponentialBuckets(0.001, 2, 15)})
	}
	m := &metrics{
		registry:       registry,
		terms:          counter("fedq_leader_terms_total", "Times that this planner has begun to lead.").WithLabelValues(),
		committedBytes: counter("fedq_committed_bytes_total", "Bytes that this planner has committed through Raft.").WithLabelValues(),
		rounds:         counter("fedq_rounds_total", "Rounds of planning.", "result"),
		reports:        counter("fedq_reports_total", "Reports from agents.", "result"),
		calls:          counter("fedq_grpc_calls_total", "Calls and streams that have ended.", "method", "code"),
		preemptions:    counter("fedq_preemptions_total", "Preemptions that have reached a stage.", "subcluster", "stage", "reason"),
		unclaimed:      counter("fedq_preemptions_unclaimed_total", "Preemptions whose gainer left the room unclaimed.", "subcluster"),
		roundSeconds:   histogram("fedq_round_duration_seconds", "Time to calculate, check and commit a plan."),
		commitSeconds:  histogram("fedq_commit_duration_seconds", "Time to commit a command through Raft."),
	}
	// A series that is there from the start lets a rate see its first event.
	for _, result := range []string{roundCommitted, roundUnchanged, roundFailed} {
		m.rounds.WithLabelValues(result)
	}
	for _, result := range []string{reportAccepted, reportRefused} {
		m.reports.WithLabelValues(result)
	}
	return m
}

func (m *metrics) countPreemptions(id globalqueue.SubClusterID, result store.Result) {
	m.unclaimed.WithLabelValues(string(id)).Add(float64(result.Unclaimed))
	for _, record := range result.Advanced {
		m.preemptions.WithLabelValues(string(id), string(record.Stage), string(record.Reason)).Inc()
	}
}

// serverOptions must come before the guard's, so that the calls which that refuses are counted too.
func (m *metrics) serverOptions() []grpc.ServerOption {
	count := func(method string, err error) error {
		m.calls.WithLabelValues(path.Base(method), status.Code(err).String()).Inc()
		return err
	}
	return []grpc.ServerOption{
		grpc.ChainUnaryInterceptor(func(ctx context.Context, request any, info *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (any, error) {
			answer, err := handle(ctx, request)
			return answer, count(info.FullMethod, err)
		}),
		grpc.ChainStreamInterceptor(func(server any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handle grpc.StreamHandler) error {
			return count(info.FullMethod, handle(server, stream))
		}),
	}
}
