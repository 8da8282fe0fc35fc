package globalqueue

import "fedq/globalqueue/internal/fill"

// overrides are the four points at which the stock and the federated rules differ. Each works on a tree of
// offers in one resource, whose weights are the guarantees.
type overrides interface {
	// rootIdeal is what there is to give out.
	rootIdeal() float64
	// capLeaves sets the most that each leaf accepts.
	capLeaves(offers *fill.Tree)
	// initialIdeals sets what each queue starts from.
	initialIdeals(offers *fill.Tree)
	// accept offers an amount down the tree, and leaves in each leaf's offer what locality lets it take.
	accept(offers *fill.Tree, amount float64)
}

// divideCapacity is the base calculator. It leaves each leaf's total in its offer.
func divideCapacity(offers *fill.Tree, guarantee, maximum func(queue int32) float64, rules overrides) {
	for node, q := range offers.Queues {
		offers.Nodes[node] = fill.Node{Weight: guarantee(q), High: maximum(q)}
	}
	for b := range offers.Branches {
		branch := &offers.Branches[b]
		branch.Maximum = offers.Nodes[branch.Node].High
	}
	rules.capLeaves(offers)
	rules.initialIdeals(offers)
	rules.accept(offers, rules.rootIdeal())
}
