package globalqueue

import (
	"cmp"
	"fmt"
	"slices"

	"fedq/globalqueue/internal/index"
)

// input is a snapshot that has been checked and put in order. A site is a sub-cluster's number in that order.
type input struct {
	vocabulary
	settings    Settings
	tree        *tree
	subClusters []*SubCluster
	queueOf     [][]int32 // by site and by cell as given
	// cellsIn lists each partition's cells by site, then queue.
	cellsIn   [][]cellRef
	cellCount int
}

type cellRef struct {
	*Cell
	site, queue int32
}

func readSnapshot(s Snapshot) (*input, error) {
	if len(s.SubClusters) > MaxSubClusters {
		return nil, fmt.Errorf("%d sub-clusters are past the limit of %d sub-clusters", len(s.SubClusters), MaxSubClusters)
	}
	t, err := s.compile()
	if err != nil {
		return nil, err
	}
	in := &input{
		vocabulary: vocabulary{resources: []string{Memory, VCores}, partitions: []Partition{""}},
		settings:   s.Settings, tree: t,
	}
	for i := range s.SubClusters {
		in.subClusters = append(in.subClusters, &s.SubClusters[i])
		in.cellCount += len(s.SubClusters[i].Cells)
	}
	if in.cellCount > MaxCells {
		return nil, errTooManyCells
	}
	slices.SortFunc(in.subClusters, func(a, b *SubCluster) int { return cmp.Compare(a.ID, b.ID) })
	for site, subCluster := range in.subClusters {
		err := in.addSubCluster(subCluster)
		if site > 0 && subCluster.ID == in.subClusters[site-1].ID {
			err = fmt.Errorf("id: %w", errListedTwice)
		}
		if err != nil {
			return nil, fmt.Errorf("sub-cluster %q: %w", clip(subCluster.ID), err)
		}
	}
	slices.Sort(in.resources[2:])
	slices.Sort(in.partitions)
	if err := in.findQueues(s.Queues); err != nil {
		return nil, err
	}
	if len(in.partitions) > 1 && len(in.partitions)*len(in.tree.paths) > MaxCells {
		return nil, fmt.Errorf("%d queues in each of %d partitions are past the limit of %d in all",
			len(in.tree.paths), len(in.partitions), MaxCells)
	}
	return in, in.orderCells()
}

// findQueues numbers each cell's queue, and first extends the tree if it lacks some.
func (in *input) findQueues(configured []Queue) error {
	strangers := map[QueuePath]bool{}
	in.queueOf = make([][]int32, len(in.subClusters))
	for site, subCluster := range in.subClusters {
		in.queueOf[site] = make([]int32, len(subCluster.Cells))
		for i := range subCluster.Cells {
			path := subCluster.Cells[i].Queue
			q, listed := in.tree.number.Find(path)
			if in.queueOf[site][i] = q; listed {
				continue
			}
			if err := checkPath(path); err != nil {
				return fmt.Errorf("sub-cluster %q: queue %q: %w", subCluster.ID, clip(path), err)
			}
			strangers[path] = true
		}
	}
	if len(strangers) == 0 {
		return nil
	}
	created, unlisted := in.tree.sortStrangers(strangers)
	if len(created)+len(unlisted) > MaxCells {
		return errTooManyCells
	}
	var err error
	if in.tree, err = newTree(configured, created, unlisted); err != nil {
		return err
	}
	return in.findQueues(configured)
}

// orderCells sorts by counting: by queue, and then stably by partition and site.
func (in *input) orderCells() error {
	queues := slices.Concat(in.queueOf...)
	given := make([]cellRef, 0, len(queues))
	for site, subCluster := range in.subClusters {
		for i := range subCluster.Cells {
			given = append(given, cellRef{&subCluster.Cells[i], int32(site), in.queueOf[site][i]})
		}
	}
	byQueue := index.GroupBy(queues, len(in.tree.paths)).Members
	sites, places := len(in.subClusters), queues
	for at, i := range byQueue {
		partition, _ := slices.BinarySearch(in.partitions, given[i].Partition)
		places[at] = int32(partition*sites) + given[i].site
	}
	byPlace := index.GroupBy(places, len(in.partitions)*sites)
	ordered := make([]cellRef, len(given))
	for k, at := range byPlace.Members {
		c := given[byQueue[at]]
		if k > 0 && places[at] == places[byPlace.Members[k-1]] && c.queue == ordered[k-1].queue {
			return fmt.Errorf("sub-cluster %q: queue %q: %spath: %w",
				in.subClusters[c.site].ID, c.Queue, inPartition(c.Partition), errListedTwice)
		}
		ordered[k] = c
	}
	for partition := range in.partitions {
		in.cellsIn = append(in.cellsIn, ordered[byPlace.Start[partition*sites]:byPlace.Start[(partition+1)*sites]])
	}
	return nil
}

func (s *SubCluster) size(partition Partition) Resources {
	if partition == "" {
		return s.Capacity
	}
	return s.Partitions[partition]
}
