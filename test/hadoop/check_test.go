package hadoop_test

import (
	"strings"
	"testing"

	"fedq/federation/api"
	"fedq/test/internal/cluster"
	"fedq/test/internal/hadoop"
)

func expectCheck(t *testing.T, args []string, passes bool, phrases ...string) {
	t.Helper()
	output, err := cluster.Try(t, append([]string{"agent", "check"}, args...)...)
	t.Logf("fedq agent check %s\n%s", strings.Join(args, " "), output)
	if passes != (err == nil) {
		t.Errorf("the check ended with the error %v", err)
	}
	for _, phrase := range phrases {
		if !strings.Contains(output, phrase) {
			t.Errorf("the check does not say %q", phrase)
		}
	}
}

func TestCheckNamesEachFix(t *testing.T) {
	t.Parallel()
	sound := with(hadoop.Queues("a", "b"), "root.b.queues", "leaf", "root.b.leaf.capacity", "100")
	yarn := hadoop.Start(t, hadoop.Options{Plugin: true, Nodes: hadoop.Nodes(1, 8192), Scheduler: sound})
	rm := yarn.RMs[0]
	overREST := []string{"--rm", rm.URL}
	full := []string{"--rm", rm.URL, "--plugin-listen", rm.AgentAddress, "--plugin-secret-file", yarn.SecretFile}
	const plugin = "fedq.yarn.FederatedPreemptionPolicy"

	expectCheck(t, full, true, "Nothing defeats enforcement")
	expectCheck(t, append([]string{"--rm", "http://" + cluster.FreeAddress(t)}, full[2:]...), true, "correct --rm")
	expectCheck(t, overREST, true, "unknown: ", "lazy", "stock preemption", "not everything could be checked")
	expectCheck(t, append(full, "--calculator", "dominant"), false, "yarn.scheduler.capacity.resource-calculator="+dominant)

	f := federate(t, `queues: [{path: root.a, capacity: 50%}, {path: root.b, capacity: 50%}, {path: root.b.leaf, capacity: 100%}]`, cluster.Options{})
	agent := f.join(t, "east", yarn)[0]
	yarn.RefreshQueues(t, with(sound,
		"root.b.ordering-policy", "utilization", "lazy-preemption-enabled", "true",
		"root.a.maximum-capacity", "60", "root.a.maximum-am-resource-percent", "0.1",
		"root.queues", "a,b,none", "root.none.capacity", "0",
	), map[string]string{monitorPolicies: plugin + "," + stockPreemption, "fedq.fallback.delay": "soon"})
	f.waitFor(t, "east", "reports the faults", func(s *api.SubCluster) bool { return len(s.GetFindings()) >= 7 })
	expectCheck(t, full, false,
		"blocker: stock preemption", monitorPolicies+"="+plugin,
		"blocker: a parent", "remove yarn.scheduler.capacity.root.b.ordering-policy",
		"blocker: lazy", "yarn.scheduler.capacity.lazy-preemption-enabled=false",
		"warning: a local maximum", "root.a.maximum-capacity", "root.a.maximum-am-resource-percent", "root.none.capacity",
		"warning: the plug-in cannot use fedq.fallback.delay")
	if _, err := f.Try(t, "subclusters", "enforce", "east"); err == nil {
		t.Error("enforce was accepted while blockers stand")
	}

	yarn.RefreshQueues(t, with(sound, "root.queues", "a,b,none", "root.none.capacity", "0"), map[string]string{monitorPolicies: plugin})
	cluster.WaitUntil(t, "enforce is accepted", func() error {
		_, err := f.Try(t, "subclusters", "enforce", "east")
		return err
	})

	agent.Kill()
	yarn.RefreshQueues(t, with(sound, "root.queues", "a,b,none", "root.none.capacity", "0", "root.ordering-policy", ""),
		map[string]string{monitorPolicies: stockPreemption})
	expectCheck(t, overREST, false, "blocker: fedq's plug-in is not installed", "root.ordering-policy")
	expectCheck(t, full, false, "blocker: fedq's plug-in does not call", "fedq.agent.address="+rm.AgentAddress, "unknown: ")
}
