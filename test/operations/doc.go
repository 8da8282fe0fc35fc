// Package operations tests security and day-two operations on real planner processes. It holds only tests.
package operations
