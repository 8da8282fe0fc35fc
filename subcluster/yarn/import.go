package yarn

import (
	"errors"
	"fmt"

	"fedq/globalqueue"
	"fedq/subcluster/yarn/internal/capacityconf"
)

// Import is a global queue tree that was made from CapacityScheduler configurations.
type Import struct {
	Queues []globalqueue.Queue
	// Notes tell a person what was left out or had to change.
	Notes         []string
	Disagreements []Disagreement
}

// Disagreement is one field of one queue that the files do not all give alike.
type Disagreement struct {
	Queue globalqueue.QueuePath
	Field string
	// Values has one entry for each file, which is empty where that file has no say.
	Values []string
	Merged string
}

// ImportConfig reads the configuration of each sub-cluster, and merges them into a valid tree. A file is
// Hadoop's XML, key=value lines, or the JSON of /scheduler-conf or of Ambari.
func ImportConfig(files ...string) (Import, error) {
	if len(files) == 0 {
		return Import{}, errors.New("no file to import")
	}
	var result Import
	trees := make([]*capacityconf.Tree, len(files))
	for i, file := range files {
		tree, err := capacityconf.Load(file)
		if err != nil {
			return Import{}, fmt.Errorf("%s: %w", file, err)
		}
		trees[i] = tree
		for _, note := range tree.Notes {
			result.Notes = append(result.Notes, file+": "+note)
		}
	}
	merged, disagreements := capacityconf.Merge(trees)
	if err := merged.Validate(); err != nil {
		return Import{}, fmt.Errorf("the files are sound one by one, but not merged: %w", err)
	}
	result.Queues, result.Notes = merged.Queues(), append(result.Notes, merged.Notes...)
	for _, disagreement := range disagreements {
		result.Disagreements = append(result.Disagreements, Disagreement(disagreement))
	}
	return result, nil
}
