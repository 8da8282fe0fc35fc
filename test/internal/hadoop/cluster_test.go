package hadoop

import "testing"

func TestApplicationsGetContainers(t *testing.T) {
	cluster := Start(t, Options{Nodes: Nodes(2, 4096)})
	unmanaged := cluster.Submit(t, Load{Queue: "a", Containers: 3})
	managed := cluster.Submit(t, Load{Queue: "b", Containers: 2, MasterMB: 1024})
	unmanaged.WaitToHold(t, 3)
	managed.WaitToHold(t, 2)
	unmanaged.Want(t, 1)
	unmanaged.WaitToHold(t, 1)
	if killed := unmanaged.Status(t).Killed(); len(killed) > 0 {
		t.Errorf("released containers count as killed: %v", killed)
	}
}
