// Package federation is the planner. Planners replicate one store through Raft. The leader gathers the agents'
// reports, calculates a plan at each interval, commits it if it has changed, and only then pushes each agent its
// targets. It also serves admins, the web page and metrics.
//
// Start runs a planner. A Stepper runs the same round with no Raft, network or clock, for simulations.
package federation
