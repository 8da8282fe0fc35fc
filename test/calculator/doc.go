// Package calculator tests globalqueue against programs outside it: Hadoop's own preemption calculator, and an
// independent checker where one is at hand. It also measures its speed beside Hadoop's.
package calculator
