package main

import (
	"context"

	"github.com/spf13/cobra"
	"google.golang.org/grpc"

	"fedq/federation/api"
)

func newAuditCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "audit", Short: "List who changed what, when and why", Args: exactly(0)}
	limit := addLimitFlag(cmd, 50)
	return online(cmd, func(ctx context.Context, s *session, _ []string) error {
		list, err := fetchChanges(ctx, *limit, s.admin.ListChanges)
		if err != nil {
			return err
		}
		return s.print(list, func(w *page) {
			if len(list.GetChanges()) == 0 {
				w.line("Nothing has been changed.")
				return
			}
			t := w.table("CHANGE", "TIME", "WHO", "ACTION", "SUBJECT", "DETAIL", "REASON")
			for _, c := range list.GetChanges() {
				subject := c.GetSubject()
				if c.GetConfigRevision() != 0 {
					subject = "revision " + numberText(c.GetConfigRevision())
				}
				t.row(numberText(c.GetNumber()), timeText(c.GetAuthor().GetAt()), c.GetAuthor().GetWho(), c.GetAction(), subject, c.GetDetail(), c.GetAuthor().GetWhy())
			}
			w.more(list.GetNextPageToken())
		})
	})
}

type changeLister func(context.Context, *api.ListChangesRequest, ...grpc.CallOption) (*api.ChangeList, error)

func fetchChanges(ctx context.Context, limit uint, list changeLister) (*api.ChangeList, error) {
	changes, next, err := fetchPages(limit, func(size int32, token string) ([]*api.Change, string, error) {
		found, err := list(ctx, &api.ListChangesRequest{Limit: size, PageToken: token})
		return found.GetChanges(), found.GetNextPageToken(), err
	})
	return &api.ChangeList{Changes: changes, NextPageToken: next}, err
}
