// Package wire translates between the protocol's messages and the planner's own values. It decides nothing and
// does no I/O.
package wire
