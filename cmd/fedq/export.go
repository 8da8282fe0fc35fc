package main

import (
	"context"

	"fedq/federation/api"
	"fedq/globalqueue"
	"fedq/globalqueue/format"
)

// liveSnapshot returns the state that the planners plan from.
func liveSnapshot(ctx context.Context, connect *connectFlags) (globalqueue.Snapshot, error) {
	conn, err := connect.dial()
	if err != nil {
		return globalqueue.Snapshot{}, err
	}
	defer conn.Close()
	ctx, cancel := context.WithTimeout(ctx, defaultTimeout)
	defer cancel()
	file, err := api.Whole(api.NewAdminServiceClient(conn).ExportSnapshot(ctx, &api.ExportSnapshotRequest{}))
	if err != nil {
		return globalqueue.Snapshot{}, plainError(err)
	}
	return format.ParseSnapshot(file.GetData())
}
