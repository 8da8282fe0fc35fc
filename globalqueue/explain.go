package globalqueue

import "errors"

// Explain says why a queue has what a federated plan gives it.
func Explain(Snapshot, *Plan, QueuePath) (Explanation, error) {
	return Explanation{}, errors.ErrUnsupported
}
