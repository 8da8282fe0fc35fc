package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"

	"fedq/globalqueue"
	"fedq/subcluster"
	"fedq/subcluster/yarn"
)

// snapshotSource is one value of --from, and what was read there.
type snapshotSource struct {
	id          globalqueue.SubClusterID
	place       string
	observation *yarn.Observation
}

// observedSnapshot reads the sources as their agents would. Without a config, their own trees are added up.
func observedSnapshot(ctx context.Context, from []string, rm *rmFlags, config *globalqueue.Config, note func(string)) (globalqueue.Snapshot, error) {
	sources, err := observeSources(ctx, from, rm)
	if err != nil {
		return globalqueue.Snapshot{}, err
	}
	snapshot := globalqueue.Snapshot{Config: globalqueue.Config{Settings: globalqueue.DefaultSettings()}}
	var trees []globalqueue.LocalTree
	for _, source := range sources {
		state := source.observation.State(subcluster.Orders{})
		trees = append(trees, globalqueue.LocalTree{Capacity: state.Capacity, Queues: state.Queues})
		snapshot.SubClusters = append(snapshot.SubClusters, subClusterOf(source.id, state, snapshot.Settings))
	}
	if config != nil {
		snapshot.Config = *config
	} else {
		snapshot.Queues = globalqueue.SumTrees(trees)
	}
	// How much demand user limits let run depends on the global guarantees, and those on the sizes just read.
	plan, err := globalqueue.Calculate(snapshot, globalqueue.Federated)
	if err != nil {
		return globalqueue.Snapshot{}, err
	}
	orders := subcluster.Orders{Settings: snapshot.Settings}
	for _, share := range plan.Queues {
		leaf := subcluster.QueueInPartition{Queue: share.Path, Partition: share.Partition}
		orders.Queues = append(orders.Queues, subcluster.QueueOrder{QueueInPartition: leaf, Guaranteed: share.Guaranteed})
	}
	for i, source := range sources {
		state := source.observation.State(orders)
		snapshot.SubClusters[i] = subClusterOf(source.id, state, snapshot.Settings)
		noteState(state, func(text string) { note(string(source.id) + ": " + text) })
	}
	return snapshot, nil
}

// observeSources reads all at once, so that the snapshot is as nearly of one moment as it can be.
func observeSources(ctx context.Context, from []string, rm *rmFlags) ([]snapshotSource, error) {
	var sources []snapshotSource
	for i, value := range from {
		id, place, _ := strings.Cut(value, "=")
		source := snapshotSource{id: globalqueue.SubClusterID(id), place: place}
		if id == "" || place == "" || strings.Contains(id, "://") {
			return nil, fmt.Errorf("--from: value %d is not ID=FILE_OR_URL, such as east=http://rm1:8088", i+1)
		}
		if slices.ContainsFunc(sources, func(other snapshotSource) bool { return other.id == source.id }) {
			return nil, fmt.Errorf("--from: sub-cluster %q is given twice; separate an HA pair's URLs by a comma", id)
		}
		sources = append(sources, source)
	}
	faults := make([]error, len(sources))
	var reads sync.WaitGroup
	for i := range sources {
		reads.Go(func() {
			if err := sources[i].observe(ctx, rm); err != nil {
				faults[i] = fmt.Errorf("sub-cluster %q: %w", sources[i].id, err)
			}
		})
	}
	reads.Wait()
	return sources, errors.Join(faults...)
}

func (s *snapshotSource) observe(ctx context.Context, rm *rmFlags) error {
	if strings.Contains(s.place, "://") {
		driver, err := rm.driverFor(strings.Split(s.place, ","))
		if err != nil {
			return err
		}
		defer driver.Close()
		s.observation, err = driver.Observe(ctx)
		return err
	}
	file, err := os.Open(s.place)
	if errors.Is(err, fs.ErrNotExist) && strings.Contains(s.place, ":") {
		return fmt.Errorf("%w (a URL begins with http:// or https://)", err)
	} else if err != nil {
		return err
	}
	defer file.Close()
	if s.observation, err = yarn.ReadObservation(file); err != nil {
		return fmt.Errorf("%s: %w", s.place, err)
	}
	return nil
}

func subClusterOf(id globalqueue.SubClusterID, state subcluster.State, settings globalqueue.Settings) globalqueue.SubCluster {
	result := globalqueue.SubCluster{ID: id, Capacity: state.Capacity[""], Partitions: maps.Clone(state.Capacity)}
	delete(result.Partitions, "")
	for _, cell := range state.Cells {
		if !settings.PreemptMasters {
			cell.Protected = cell.Protected.Max(cell.Masters)
		}
		result.Cells = append(result.Cells, cell.Cell)
	}
	return result
}

// noteState says where the snapshot differs from what the ResourceManager's own pages show.
func noteState(state subcluster.State, note func(string)) {
	for _, finding := range state.Findings {
		if finding.Severity == subcluster.Warning {
			note(finding.Problem)
		}
	}
	for _, cell := range state.Cells {
		if !cell.Blocked.IsZero() {
			note(fmt.Sprintf("%s: %s of pending is left out, because of %s", cell.Queue, amountText(cell.Blocked), cell.BlockedBy))
		}
	}
}
