package globalqueue

import (
	"cmp"
	"fmt"
	"slices"

	"fedq/globalqueue/internal/index"
	"fedq/globalqueue/internal/scratch"
)

// input is a snapshot that has been checked and put in order. A site is a sub-cluster's number in that order.
type input struct {
	vocabulary
	space       *scratch.Space
	settings    Settings
	tree        *tree
	subClusters []*SubCluster
	// cells holds, for each partition and site, the cells in the order in which they were given, since reading
	// them in any other waits for memory at each one.
	cells     [][]cellRef
	cellCount int
}

type cellRef struct {
	*Cell
	queue int32
	// rank is its place in the order of queues, among the cells of its partition and site.
	rank int32
}

func readSnapshot(space *scratch.Space, s Snapshot) (*input, error) {
	if len(s.SubClusters) > MaxSubClusters {
		return nil, fmt.Errorf("%d sub-clusters are past the limit of %d sub-clusters", len(s.SubClusters), MaxSubClusters)
	}
	t, err := s.compile(space)
	if err != nil {
		return nil, err
	}
	in := &input{
		vocabulary: vocabulary{resources: []string{Memory, VCores}, partitions: []Partition{""}},
		space:      space, settings: s.Settings, tree: t,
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
	in.separatePartitions()
	return in, in.rankCells()
}

const lookUpBatch = 128

// findQueues numbers each cell's queue, and first extends the tree if it lacks some.
func (in *input) findQueues(configured []Queue) error {
	strangers := map[QueuePath]bool{}
	in.cells = make([][]cellRef, len(in.subClusters))
	all := scratch.Unset[cellRef](in.space, in.cellCount)[:0]
	var paths [lookUpBatch]QueuePath
	var queues [lookUpBatch]int32
	for site, subCluster := range in.subClusters {
		refs := all[len(all):]
		for batch := range slices.Chunk(subCluster.Cells, lookUpBatch) {
			for i := range batch {
				paths[i] = batch[i].Queue
			}
			in.tree.number.FindAll(paths[:len(batch)], queues[:len(batch)])
			for i, q := range queues[:len(batch)] {
				if refs = append(refs, cellRef{Cell: &batch[i], queue: q}); q != index.Missing {
					continue
				}
				if err := checkPath(paths[i]); err != nil {
					return fmt.Errorf("sub-cluster %q: queue %q: %w", subCluster.ID, clip(paths[i]), err)
				}
				strangers[paths[i]] = true
			}
		}
		in.cells[site], all = refs, all[:len(all)+len(refs)]
	}
	if len(strangers) == 0 {
		return nil
	}
	created, unlisted := in.tree.sortStrangers(strangers)
	if len(created)+len(unlisted) > MaxCells {
		return errTooManyCells
	}
	var err error
	if in.tree, err = newTree(in.space, configured, created, unlisted); err != nil {
		return err
	}
	return in.findQueues(configured)
}

func (in *input) separatePartitions() {
	if len(in.partitions) == 1 {
		return
	}
	bySite, sites := in.cells, len(in.subClusters)
	in.cells = make([][]cellRef, len(in.partitions)*sites)
	for site, cells := range bySite {
		for _, c := range cells {
			partition, _ := slices.BinarySearch(in.partitions, c.Partition)
			in.cells[partition*sites+site] = append(in.cells[partition*sites+site], c)
		}
	}
}

func (in *input) rankCells() error {
	present := index.NewSet(in.tree.size())
	for place, cells := range in.cells {
		if len(cells) == 0 {
			continue
		}
		present.Clear()
		for _, c := range cells {
			if !present.Add(c.queue) {
				return fmt.Errorf("sub-cluster %q: queue %q: %spath: %w",
					in.subClusters[place%len(in.subClusters)].ID, c.Queue, inPartition(c.Partition), errListedTwice)
			}
		}
		present.Count()
		for i := range cells {
			cells[i].rank = present.Rank(cells[i].queue)
		}
	}
	return nil
}

// cellsIn returns a partition's cells by site.
func (in *input) cellsIn(partition int) [][]cellRef {
	return in.cells[partition*len(in.subClusters):][:len(in.subClusters)]
}

// cutTargets takes the targets of one partition's cells, by site, off the front of a plan's.
func cutTargets(targets []Target, cells [][]cellRef) (bySite [][]Target, rest []Target) {
	bySite = make([][]Target, len(cells))
	for site := range cells {
		bySite[site], targets = targets[:len(cells[site])], targets[len(cells[site]):]
	}
	return bySite, targets
}

func (s *SubCluster) size(partition Partition) Resources {
	if partition == "" {
		return s.Capacity
	}
	return s.Partitions[partition]
}
