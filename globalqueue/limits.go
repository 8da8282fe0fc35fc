package globalqueue

// The limits on input. They keep every sum of amounts within an int64, and every capacity exact in a float64.
const (
	MaxDepth       = 32 // names in a path, after root
	MaxQueues      = 200_000
	MaxSubClusters = 1_000
	MaxCells       = 2_000_000
	MaxPartitions  = 256
	MaxResources   = 32
	MaxAmount      = 1_000_000_000_000
)

const (
	maxPathLength = 1024
	maxNameLength = 255
)
