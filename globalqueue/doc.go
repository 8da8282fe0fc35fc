// Package globalqueue decides how much each queue of a YARN federation should hold in each sub-cluster.
//
// Calculate turns a Snapshot into a Plan, Check tests that plan with separate code, and Explain says why it is
// as it is. All three are pure: they use no clock, I/O or logging, change no argument, and give the same result
// for equal input in any order. The package imports nothing else of the project.
package globalqueue
