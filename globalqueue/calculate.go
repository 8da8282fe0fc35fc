package globalqueue

import "errors"

// Rules selects one of the calculator's two sets of rules.
type Rules string

// The sets of rules.
const (
	// Federated plans all sub-clusters as one.
	Federated Rules = "federated"
	// Stock plans each sub-cluster alone with the same percentages, as Hadoop's own preemption would.
	Stock Rules = "stock"
)

// Calculate returns the plan for a snapshot.
func Calculate(s Snapshot, _ Rules) (*Plan, error) {
	if _, err := readSnapshot(s); err != nil {
		return nil, err
	}
	return nil, errors.ErrUnsupported
}

// Check tests a federated plan against its snapshot.
func Check(Snapshot, *Plan) error { return errors.ErrUnsupported }

// Explain says why a queue has what a federated plan gives it.
func Explain(Snapshot, *Plan, QueuePath) (Explanation, error) {
	return Explanation{}, errors.ErrUnsupported
}
