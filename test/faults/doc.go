// Package faults runs real planner and agent processes through a seeded schedule of faults, records what they
// do, and judges the record afterwards. It holds only tests, which need Linux.
package faults
