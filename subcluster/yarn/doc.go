// Package yarn drives real ResourceManagers (RMs) and reads Hadoop's formats: the REST API's replies and the
// CapacityScheduler's configuration. RESTDriver observes an unmodified RM. Enforcing takes the plug-in.
package yarn
