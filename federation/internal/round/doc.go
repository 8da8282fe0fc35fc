// Package round is the planner without its clock, network or log: it keeps what agents have reported, turns that
// into a checked plan, and turns a plan into each agent's targets. Every call is given the time.
package round
