package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"fedq/federation/api"
	"fedq/federation/web"
)

var (
	attemptID  = regexp.MustCompile(`^appattempt_(\d+_\d+)_\d+$`)
	wholeID    = regexp.MustCompile(`^(application_\d+_\d{4,}|container_(e\d+_)?\d+_\d{4,}_\d+_\d{6,})$`)
	lossStages = []api.Stage{api.Stage_STAGE_KILLED, api.Stage_STAGE_RELEASED}
)

func newWhyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "why APPLICATION_OR_CONTAINER",
		Short: "Say why an application or container was preempted, or that fedq did not do it",
		Long: "Says when and under which plan each container was preempted, what its queue held and was due in that\n" +
			"sub-cluster and globally, who gained, and whether they took the room.",
		Example: "fedq why application_1700000000000_0042",
		Args:    exactly(1),
	}
	limit := addLimitFlag(cmd, 10)
	return online(cmd, func(ctx context.Context, s *session, args []string) error {
		id := attemptID.ReplaceAllString(strings.TrimSpace(args[0]), "application_$1")
		if id == "" {
			return errors.New("the id is empty")
		}
		story, err := fetchStory(ctx, s, id, *limit)
		if err != nil {
			return err
		}
		if s.format == jsonOutput {
			return story.printJSON(s)
		}
		return s.print(story.list, story.print)
	})
}

// story is what fedq did to an application or a container.
type story struct {
	id        string
	preempted bool
	list      *api.PreemptionList
	// near is set where the id matches nothing whole, but is part of a name that was recorded.
	near bool
}

func fetchStory(ctx context.Context, s *session, id string, limit uint) (story, error) {
	// Losses are asked for apart, so that the verdict does not depend on how many notices came to nothing since.
	lost, err := fetchPreemptions(ctx, s, &api.ListPreemptionsRequest{Id: id, Stages: lossStages}, 1)
	if err != nil {
		return story{}, err
	}
	list, err := fetchPreemptions(ctx, s, &api.ListPreemptionsRequest{Id: id}, limit)
	if err != nil {
		return story{}, err
	}
	result := story{id: id, list: list, preempted: len(lost.GetRecords()) > 0}
	if result.preempted && !slices.ContainsFunc(list.GetRecords(), atStage(lossStages...)) {
		list.Records = append(list.Records, lost.GetRecords()...)
	}
	if len(list.GetRecords()) == 0 && !wholeID.MatchString(id) {
		similar, err := fetchPreemptions(ctx, s, &api.ListPreemptionsRequest{Text: id}, 1)
		result.near = len(similar.GetRecords()) > 0
		return result, err
	}
	return result, nil
}

func atStage(stages ...api.Stage) func(*api.PreemptionRecord) bool {
	return func(record *api.PreemptionRecord) bool {
		return slices.Contains(stages, record.GetPreemption().GetStage())
	}
}

func (st story) printJSON(s *session) error {
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(web.JSON(st.list), &fields); err != nil {
		return err
	}
	fields["preempted"] = json.RawMessage(fmt.Sprint(st.preempted))
	return printJSON(s.out, fields)
}

func (st story) print(w *page) {
	switch {
	case st.preempted:
		w.line("fedq preempted %s.", st.id)
	case slices.ContainsFunc(st.list.GetRecords(), atStage(api.Stage_STAGE_NOTICED, api.Stage_STAGE_CONDEMNED)):
		w.line("fedq has given notice to %s, and taken nothing yet.", st.id)
	default:
		w.line("fedq did not preempt %s%s.", st.id, keptText(st.list))
	}
	if st.near {
		w.line("That is not a whole id, but recorded names contain it; fedq preemptions searches them.")
	}
	for _, record := range st.list.GetRecords() {
		w.blank()
		printRecord(w, record)
	}
	w.more(st.list.GetNextPageToken())
}

func printRecord(w *page, record *api.PreemptionRecord) {
	p := record.GetPreemption()
	w.line("%s of %s", p.GetContainer(), p.GetApplication())
	t := w.table()
	t.row("  Outcome", outcomeText(p))
	t.row("  Container", fmt.Sprintf("%s on %s in %s", amountText(p.GetSize().Value()), p.GetNode(), inPartition(record.GetSubcluster(), p.GetPartition())))
	if p.GetStage() != api.Stage_STAGE_OBSERVED && !p.GetReservation() {
		contract := "negotiable: other containers could be given up instead"
		if p.GetStrict() {
			contract = "strict: only this container would do"
		}
		t.row("  Notice", fmt.Sprintf("%s, with %s of grace (%s)", timeText(p.GetNoticedAt()), spanText(p.GetDeadline().AsTime().Sub(p.GetNoticedAt().AsTime())), contract))
	}
	t.row("  Why", causeText(p))
	if record.GetVictim() != nil {
		printStanding(t, "  Its queue", p.GetQueue(), record.GetSubcluster(), record.GetVictim())
	}
	if record.GetGainer() != nil {
		printStanding(t, "  Gainer", p.GetGainerQueue(), record.GetSubcluster(), record.GetGainer())
	}
	if record.GetSharesPlan() != p.GetPlan() && record.GetSharesPlan() != 0 {
		t.row(" ", fmt.Sprintf("(these shares are those of plan %d)", record.GetSharesPlan()))
	}
	if room := uptakeText(p); room != "" {
		t.row("  The room", room)
	}
}

func printStanding(t *table, label, queue, subCluster string, standing *api.QueueStanding) {
	amounts := shownFor(standing.GetIdeal())
	t.row(label, fmt.Sprintf("%s in %s: used %s; pending %s; ideal %s", queue, subCluster,
		amounts.text(standing.GetUsedHere()), amounts.text(standing.GetPendingHere()), amounts.text(standing.GetIdealHere())))
	t.row(" ", fmt.Sprintf("%s globally: used %s; pending %s; ideal %s; guaranteed %s", queue,
		amounts.text(standing.GetUsed()), amounts.text(standing.GetPending()), amounts.text(standing.GetIdeal()), amounts.text(standing.GetGuaranteed())))
}

func outcomeText(p *api.Preemption) string {
	plan, ended := fmt.Sprintf(", under plan %d", p.GetPlan()), timeText(p.GetEndedAt())
	switch p.GetStage() {
	case api.Stage_STAGE_KILLED:
		if p.GetReservation() {
			return "its reservation was dropped at " + ended + plan + "; no work was lost"
		}
		if p.GetStartedAt() != nil {
			plan += ", after running for " + spanText(p.GetEndedAt().AsTime().Sub(p.GetStartedAt().AsTime()))
		}
		return "killed at " + ended + plan
	case api.Stage_STAGE_RELEASED:
		return "given up or finished under notice at " + ended + plan
	case api.Stage_STAGE_SPARED:
		return "spared at " + ended + ": its room was no longer needed"
	case api.Stage_STAGE_OBSERVED:
		return "untouched, since fedq only observed; it would have been preempted at " + timeText(p.GetNoticedAt()) + plan
	default:
		return "under notice until " + timeText(p.GetDeadline()) + plan
	}
}

func causeText(p *api.Preemption) string {
	switch p.GetReason() {
	case api.Reason_REASON_GUARANTEE:
		return p.GetGainerQueue() + " was waiting for room within its guarantee"
	case api.Reason_REASON_SURPLUS:
		return p.GetGainerQueue() + " was waiting for its share of the spare capacity"
	case api.Reason_REASON_MAXIMUM:
		return p.GetQueue() + " was over its maximum, and " + p.GetGainerQueue() + " was waiting for the room"
	case api.Reason_REASON_DRAIN:
		return "the sub-cluster was being drained"
	default:
		return enumText(p.GetReason())
	}
}

func uptakeText(p *api.Preemption) string {
	gainer := p.GetGainerQueue()
	if p.GetGainerApplication() != "" {
		gainer += " (" + p.GetGainerApplication() + ")"
	}
	switch p.GetUptake() {
	case api.Uptake_UPTAKE_TAKEN:
		return "was taken by " + gainer
	case api.Uptake_UPTAKE_UNCLAIMED:
		return "was left unclaimed by " + gainer
	case api.Uptake_UPTAKE_WITHDRAWN:
		return "was not taken: " + gainer + " stopped asking"
	}
	if gainer != "" && slices.Contains(lossStages, p.GetStage()) {
		return "was offered to " + gainer + ", which has not been seen to take it yet"
	}
	return ""
}
