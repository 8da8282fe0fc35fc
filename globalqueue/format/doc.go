// Package format reads and writes snapshots, configurations and plans, as JSON or YAML.
//
// Reading is strict: an unknown field, a repeated one or a value of the wrong kind is an error that names the
// line, the queue and the field. Of the project, the package imports only globalqueue.
package format
