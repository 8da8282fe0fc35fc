// Package api is the gRPC protocol of the planners, and a connection that follows their leader.
//
// Within the project it imports only globalqueue.
package api

// MaxMessageBytes bounds each gRPC message, in both directions.
const MaxMessageBytes = 64 << 20
