package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/user"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"fedq/federation"
	"fedq/federation/api"
)

func newBackupCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "backup FILE",
		Short: "Save everything that the planners hold, while they run",
		Long: "FILE appears only once it is whole, and an existing one is not replaced. --timeout bounds each wait\n" +
			"for data, not the whole copy.",
		Example: `  fedq backup fedq.backup --reason "before the upgrade"`,
		Args:    exactly(1),
	}
	why := addReasonFlag(cmd)
	return onlineUnbounded(cmd, func(ctx context.Context, s *session, args []string) error {
		saved := struct {
			File  string `json:"file"`
			Bytes int64  `json:"bytes"`
		}{File: args[0]}
		err := createWhole(saved.File, func(file io.Writer) (err error) {
			saved.Bytes, err = downloadBackup(ctx, s, *why, file)
			return err
		})
		if err != nil {
			return err
		}
		if s.format == jsonOutput {
			return printJSON(s.out, saved)
		}
		_, err = fmt.Fprintf(s.out, "Wrote %s, %d bytes.\n", printable(saved.File), saved.Bytes)
		return err
	})
}

func downloadBackup(ctx context.Context, s *session, why string, file io.Writer) (size int64, err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(s.timeout, func() { cancel(errors.New("the planners did not answer in time")) })
	defer watchdog.Stop()
	stream, err := api.NewOperatorServiceClient(s.conn).Backup(ctx, &api.BackupRequest{Why: why})
	for err == nil {
		var part *api.FilePart
		if part, err = stream.Recv(); err == nil {
			watchdog.Reset(s.timeout)
			size += int64(len(part.GetData()))
			_, err = file.Write(part.GetData())
		}
	}
	if errors.Is(err, io.EOF) {
		return size, nil
	}
	return 0, cmp.Or(context.Cause(ctx), err)
}

// createWhole makes a new file that has its name only once all of it is on disk.
func createWhole(path string, write func(io.Writer) error) error {
	if _, err := os.Lstat(path); err == nil {
		return fmt.Errorf("%s exists already", path)
	}
	draft, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".part-*")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	if err := cmp.Or(write(draft), draft.Sync(), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), path)
}

func newRestoreCommand() *cobra.Command {
	return rewindCommand(&cobra.Command{
		Use:   "restore FILE",
		Short: "Make a planner's data folder from a backup",
		Long: "Makes the data folder of a new cluster of one. It starts paused and under a new epoch, so that agents\n" +
			"follow it and nothing is preempted until fedq resume. Stop every planner of the old cluster first.",
		Example: `  fedq restore fedq.backup --data restored --reason "lost all disks"`,
	}, func(rewind federation.Rewind, path string) (federation.Rewound, error) {
		backup, err := os.Open(path)
		if err != nil {
			return federation.Rewound{}, err
		}
		defer backup.Close()
		return rewind.Restore(backup)
	})
}

func newRecoverCommand() *cobra.Command {
	return rewindCommand(&cobra.Command{
		Use:   "recover SURVIVOR_FOLDER",
		Short: "Make a planner's data folder from a survivor's, after the quorum is lost for good",
		Long: "Like fedq restore, but from the data folder of a stopped planner, which is only read. Changes that the\n" +
			"survivor had not received are lost, and its last ones are kept even if they were never acknowledged.",
		Example: `  fedq recover fedq-data --data recovered --reason "lost two of three hosts"`,
	}, federation.Rewind.Recover)
}

func rewindCommand(cmd *cobra.Command, run func(federation.Rewind, string) (federation.Rewound, error)) *cobra.Command {
	cmd.Args = exactly(1)
	dataDir := cmd.Flags().String("data", defaultDataFolder, "the new data `folder`")
	why, form := addReasonFlag(cmd), addOutputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		rewound, err := run(federation.Rewind{DataDir: *dataDir, Who: localUser(), Why: *why}, args[0])
		if err != nil {
			return fmt.Errorf("%s from %s: %w", cmd.Name(), args[0], err)
		}
		if *form == jsonOutput {
			return printJSON(cmd.OutOrStdout(), rewound)
		}
		_, err = fmt.Fprintf(cmd.OutOrStdout(),
			"%s holds configuration revision %d, %s and the audit trail up to change %d.\n"+
				"It is paused, under the new epoch %d. Start fedq planner on it, add the other planners, then fedq resume.\n",
			printable(*dataDir), rewound.ConfigRevision, plural(rewound.SubClusters, "sub-cluster"), rewound.Changes, rewound.Epoch)
		return err
	}
	return cmd
}

// localUser names who works on the files, where there is no certificate to ask.
func localUser() string {
	name := fmt.Sprintf("uid %d", os.Getuid())
	if current, err := user.Current(); err == nil {
		name = current.Username
	}
	host, _ := os.Hostname() // the user alone will do
	return "local/" + name + "@" + host
}
