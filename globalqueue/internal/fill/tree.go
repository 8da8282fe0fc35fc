// Package fill offers an amount down a tree by water-filling: each parent passes what it is offered to the
// children with the lowest level, which is their offer over their weight.
//
// Among siblings, those below their weight go first, then those above it, and last those with no weight, who
// share equally. Within each of the three, a higher priority goes first.
package fill

import (
	"math"
	"slices"
)

// Node is one queue. Its offer stays between Low and High, even where that gives out more than its parent has.
type Node struct {
	Low, High, Weight, Offer float64
}

// Branch is a node that has children, which are Nodes[First:End].
type Branch struct {
	Node, First, End int32
	// Base is what the branch holds apart from these children. Maximum bounds all that it holds.
	Base, Maximum float64
	ranks         int32 // how many priorities its children have
	// The sums of the children's bounds. Weighted is the most that goes out before a child with no weight grows.
	low, high, weighted float64
	// The amount and the level of its last division, which is where the next search starts.
	divided, level float64
}

// Tree is the part of the queue tree that spans some leaves. Node 0 and branch 0 are the root, and parents
// come before their children.
type Tree struct {
	Nodes    []Node
	Queues   []int32 // each node's queue
	Branches []Branch
	Leaves   []int32 // the node of each leaf that was spanned
	above    []int32 // the branch that each node is a child of
	rank     []int32 // of each node's priority among its siblings, from 0 for the highest
	marked   []bool
	pieces   []Node
}

// Spanner cuts trees out of the whole queue tree, in time proportional to their own size.
type Spanner struct {
	parent, priority []int32
	children, branch []int32
}

// NewSpanner takes each queue's parent and priority. Queue 0 is the root, and parents have the lower numbers.
func NewSpanner(parent, priority []int32) *Spanner {
	return &Spanner{parent, priority, make([]int32, len(parent)), make([]int32, len(parent))}
}

// Span returns the tree of the given leaves and their ancestors.
func (s *Spanner) Span(leaves []int32) *Tree {
	parents := []int32{0}
	for _, q := range leaves {
		for q = s.parent[q]; ; q = s.parent[q] {
			if s.children[q]++; s.children[q] > 1 || q == 0 {
				break
			}
			parents = append(parents, q)
		}
	}
	slices.Sort(parents)
	size := len(parents) + len(leaves)
	t := &Tree{
		Nodes: make([]Node, size), Queues: make([]int32, size), above: make([]int32, size), rank: make([]int32, size),
		Branches: make([]Branch, len(parents)), Leaves: make([]int32, len(leaves)), marked: make([]bool, len(parents)),
	}
	place := func(q int32) int32 {
		b := s.branch[s.parent[q]]
		node := t.Branches[b].End
		t.Branches[b].End++
		t.Queues[node], t.above[node] = q, b
		return node
	}
	next := int32(1)
	for b, q := range parents {
		t.Branches[b] = Branch{First: next, End: next, Maximum: math.Inf(1), level: 1}
		next += s.children[q]
		s.children[q], s.branch[q] = 0, int32(b)
		if q != 0 {
			t.Branches[b].Node = place(q)
		}
	}
	for i, q := range leaves {
		t.Leaves[i] = place(q)
	}
	for b := range t.Branches {
		t.rankChildren(&t.Branches[b], s.priority)
	}
	return t
}

func (t *Tree) rankChildren(b *Branch, priority []int32) {
	b.ranks = 1
	queues := t.Queues[b.First:b.End]
	if !slices.ContainsFunc(queues, func(q int32) bool { return priority[q] != priority[queues[0]] }) {
		return
	}
	distinct := make([]int32, len(queues))
	for i, q := range queues {
		distinct[i] = priority[q]
	}
	slices.Sort(distinct)
	distinct = slices.Compact(distinct)
	b.ranks = int32(len(distinct))
	for i, q := range queues {
		at, _ := slices.BinarySearch(distinct, priority[q])
		t.rank[b.First+int32(i)] = b.ranks - 1 - int32(at)
	}
}

// Above returns the branches above the given leaves, parents first. A leaf is an index into Leaves.
func (t *Tree) Above(leaves []int32) []int32 {
	for _, leaf := range leaves {
		for b := t.above[t.Leaves[leaf]]; !t.marked[b]; b = t.above[t.Branches[b].Node] {
			t.marked[b] = true
		}
	}
	branches := make([]int32, 0, min(len(t.Branches), 2*len(leaves)))
	for b, marked := range t.marked {
		if marked {
			branches, t.marked[b] = append(branches, int32(b)), false
		}
	}
	return branches
}

// AllBranches lists every branch, parents first.
func (t *Tree) AllBranches() []int32 {
	branches := make([]int32, len(t.Branches))
	for b := range branches {
		branches[b] = int32(b)
	}
	return branches
}

// RollUp sets the bounds of the given branches from their children's. It or Prepare must follow any change to
// the nodes.
func (t *Tree) RollUp(branches []int32) {
	for _, b := range slices.Backward(branches) {
		branch := &t.Branches[b]
		t.addUp(branch)
		node := &t.Nodes[branch.Node]
		node.Low = branch.Base + branch.low
		node.High = Clamp(branch.Maximum, node.Low, branch.Base+branch.high)
	}
}

// Prepare is RollUp for a tree whose branches have bounds of their own.
func (t *Tree) Prepare() {
	for b := range t.Branches {
		t.addUp(&t.Branches[b])
	}
}

func (t *Tree) addUp(b *Branch) {
	var low, high, weighted float64
	children := t.Nodes[b.First:b.End]
	for i := range children {
		c := &children[i]
		if low, high = low+c.Low, high+c.High; c.Weight > 0 {
			weighted += c.High
		} else {
			weighted += c.Low
		}
	}
	b.low, b.high, b.weighted, b.divided = low, high, weighted, math.NaN()
}

// Offer hands an amount down from the root, through the given branches.
func (t *Tree) Offer(amount float64, branches []int32) {
	t.Nodes[0].Offer = amount
	for _, b := range branches {
		t.divide(&t.Branches[b])
	}
}

// Clamp returns the nearest value to x from low to high, and low if high is lower. It is several times faster
// than min and max, which must provide for NaN.
func Clamp(x, low, high float64) float64 {
	if x > high {
		x = high
	}
	if x < low {
		x = low
	}
	return x
}
