// Package load measures three real planner processes under the load of a whole federation. Its agents speak the
// real protocol over gRPC, but make their states up instead of reading a ResourceManager.
//
// The measurement runs only when it is asked for, and prints a table:
//
//	go test ./test/load -run TestLoad -v -timeout 20m -load all
package load
