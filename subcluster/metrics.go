package subcluster

import (
	"fmt"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"fedq/federation/api"
)

type metrics struct {
	connected, plan, leaseEnd, openNotices prometheus.Gauge
	failedSteps                            prometheus.Counter
	preemptions                            *prometheus.CounterVec
}

// newMetrics registers nothing if registerer is nil.
func newMetrics(registerer prometheus.Registerer) *metrics {
	factory := promauto.With(registerer)
	gauge := func(name, help string) prometheus.Gauge {
		return factory.NewGauge(prometheus.GaugeOpts{Name: name, Help: help})
	}
	m := &metrics{
		connected:   gauge("fedq_agent_connected", "1 while the agent is registered with a leader."),
		plan:        gauge("fedq_agent_plan", "The number of the newest plan that the agent has accepted."),
		leaseEnd:    gauge("fedq_agent_lease_end_timestamp_seconds", "When the lease ends, or 0 if the agent holds no targets."),
		openNotices: gauge("fedq_agent_open_notices", "Containers that are under notice."),
		failedSteps: factory.NewCounter(prometheus.CounterOpts{
			Name: "fedq_agent_failed_steps_total", Help: "Times that the ResourceManager could not be read or steered.",
		}),
		preemptions: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "fedq_agent_preemptions_total", Help: "Preemptions of containers that have ended, by outcome and reason.",
		}, []string{"outcome", "reason"}),
	}
	m.preemptions.WithLabelValues(label(api.Stage_STAGE_KILLED), label(api.Reason_REASON_GUARANTEE))
	return m
}

func (m *metrics) update(c *Controller) {
	m.plan.Set(float64(c.newest.number))
	m.openNotices.Set(float64(len(c.ledger.open)))
	if c.targets == nil {
		m.leaseEnd.Set(0)
	} else {
		m.leaseEnd.Set(float64(c.targets.leaseEnd.UnixMilli()) / 1000)
	}
}

func (m *metrics) count(p *api.Preemption) {
	if !p.GetReservation() {
		m.preemptions.WithLabelValues(label(p.GetStage()), label(p.GetReason())).Inc()
	}
}

// label turns STAGE_KILLED into killed.
func label(value fmt.Stringer) string {
	_, name, _ := strings.Cut(value.String(), "_")
	return strings.ToLower(name)
}
