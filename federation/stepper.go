package federation

import (
	"errors"
	"time"

	"fedq/federation/api"
	"fedq/federation/internal/round"
	"fedq/globalqueue"
	"fedq/store"
)

// Stepper runs the leader's round on the caller's time, with the default timings and every sub-cluster in enforce
// mode. Whatever the leader would commit counts as committed at once. It is for one goroutine.
type Stepper struct {
	config    *round.Config
	state     store.State
	registry  *round.Registry
	outcome   *round.Outcome
	sequences map[globalqueue.SubClusterID]uint64
}

// NewStepper returns a Stepper with no sub-clusters, or says what is wrong with the configuration.
func NewStepper(config globalqueue.Config) (*Stepper, error) {
	if err := config.Validate(); err != nil {
		return nil, err
	}
	s := &Stepper{
		config:    round.NewConfig(config),
		state:     store.State{Epoch: 1, ConfigRevision: 1, SubClusters: map[globalqueue.SubClusterID]store.SubCluster{}},
		sequences: map[globalqueue.SubClusterID]uint64{},
	}
	s.registry = round.NewRegistry(time.Time{}, DefaultTimings().forRound(), &s.state, nil)
	return s, nil
}

// Welcome returns what an agent is told before its first report.
func (s *Stepper) Welcome() *api.Welcome { return &api.Welcome{Epoch: s.state.Epoch, Registration: 1} }

// Report takes in a report, or says why it is refused. A sub-cluster joins with its first one.
func (s *Stepper) Report(now time.Time, id globalqueue.SubClusterID, report *api.Report) error {
	if _, joined := s.sequences[id]; !joined {
		if err := (globalqueue.SubCluster{ID: id}).Validate(); err != nil {
			return err
		}
		s.state.SubClusters[id] = store.SubCluster{Enforce: true}
	}
	s.sequences[id] = report.GetSequence()
	return s.registry.Report(now, id, report)
}

// Step runs one round, and returns the targets of each sub-cluster that has reported. They confirm every record
// so far, and must not be changed.
func (s *Stepper) Step(now time.Time) (map[globalqueue.SubClusterID]*api.Targets, error) {
	outcome, refusals, err := s.registry.Input(now, &s.state, s.config, s.outcome).Run()
	if err := errors.Join(append(refusals, err)...); err != nil {
		return nil, err
	}
	if outcome.Supersedes(s.outcome) {
		s.outcome = outcome
	}
	all := make(map[globalqueue.SubClusterID]*api.Targets, len(s.sequences))
	for id, sequence := range s.sequences {
		targets := s.registry.Targets(now, &s.state, s.outcome, id)
		targets.Answers, targets.RecordedThrough = sequence, sequence
		all[id] = targets
	}
	return all, nil
}
