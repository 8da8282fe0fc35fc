package exchange

// Amounts has one value for each of Report.Resources, in the RM's own units. Missing ones are zero.
type Amounts []int64

// Milliseconds is a length of time.
type Milliseconds int64

// The values of Report.Status.
const (
	Active     = "active"
	Standby    = "standby"
	Recovering = "recovering"
)

// Report is the RM as it is. Unless the RM is active, it has only the first three fields.
type Report struct {
	Status string `json:"status"`
	// Interval is the time between two ticks, and Timeout the time that an exchange may take.
	Interval  Milliseconds   `json:"interval"`
	Timeout   Milliseconds   `json:"timeout"`
	Setup     Setup          `json:"setup"`
	Resources []ResourceType `json:"resources"`
	Nodes     []Node         `json:"nodes"`
	// Queues has root first, and each parent before its children.
	Queues []Queue `json:"queues"`
	// Federation is nil outside a YARN Federation.
	Federation *Federation `json:"federation"`
}

// Setup is the part of the RM's live configuration that bears on enforcement.
type Setup struct {
	Calculator           string   `json:"calculator"` // a class
	MinimumAllocation    Amounts  `json:"minimumAllocation"`
	LazyPreemption       bool     `json:"lazyPreemption"`
	IntraQueuePreemption bool     `json:"intraQueuePreemption"`
	MonitorPolicies      []string `json:"monitorPolicies"`
	FallbackPolicies     []string `json:"fallbackPolicies"`
	FallbackOrdering     string   `json:"fallbackOrdering"`
	// ZeroCapacityUnlimited means that a leaf with no local capacity has no user limit, as from Hadoop 3.4.
	ZeroCapacityUnlimited bool `json:"zeroCapacityUnlimited"`
	// Editor is "store" if the scheduler's configuration is mutable, and otherwise "file".
	Editor string `json:"editor"`
	// HTTPS is set where the cluster's web servers use it. WebProxy is yarn.web-proxy.address.
	HTTPS    bool   `json:"https"`
	WebProxy string `json:"webProxy"`
	// Faults says, by key, why the plug-in could not use a value.
	Faults map[string]string `json:"faults"`
}

// ResourceType is a resource as YARN names it.
type ResourceType struct {
	Name  string `json:"name"`
	Units string `json:"units"`
}

// Node is one NodeManager. Requests name it by Name or Rack.
type Node struct {
	ID        string  `json:"id"`
	Name      string  `json:"name"`
	Rack      string  `json:"rack"`
	Partition string  `json:"partition"`
	Size      Amounts `json:"size"`
	// Free includes the room of containers that have ended, which the RM offers once their node has confirmed that.
	Free Amounts `json:"free"`
	// Closed means that it takes no new containers.
	Closed      bool   `json:"closed"`
	ReservedFor string `json:"reservedFor"`
	WebPort     int    `json:"webPort"`
}

// Queue is a parent or a leaf.
type Queue struct {
	Path               string  `json:"path"`
	Leaf               bool    `json:"leaf"`
	Priority           int     `json:"priority"`
	PreemptionDisabled bool    `json:"preemptionDisabled"`
	AutoCreates        bool    `json:"autoCreates"`
	Dynamic            bool    `json:"dynamic"`
	Ordering           string  `json:"ordering"` // a parent's policy
	Limits             []Limit `json:"limits"`
	// Work is nil but in a leaf that has applications.
	Work *Work `json:"work"`
}

// Limit is a queue's effective limits in one partition.
type Limit struct {
	Partition  string  `json:"partition"`
	Guaranteed Amounts `json:"guaranteed"`
	Maximum    Amounts `json:"maximum"`
	// Masters is a leaf's limit on application masters.
	Masters Amounts `json:"masters"`
}

// Work is what a leaf holds and wants.
type Work struct {
	// UserLimitFactor is the configured one, and FactorInForce the one that a lease may have lifted.
	UserLimitFactor float64 `json:"userLimitFactor"`
	FactorInForce   float64 `json:"factorInForce"`
	// Applications is in the order of service.
	Applications []Application `json:"applications"`
}

// Application is one application of a leaf.
type Application struct {
	ID         string  `json:"id"`
	User       string  `json:"user"`
	UserWeight float64 `json:"userWeight"`
	// Inactive means that a limit on masters or on running applications holds it back.
	Inactive bool `json:"inactive"`
	// Blacklist names the nodes and racks that it refuses.
	Blacklist []string `json:"blacklist"`
	// Holdings is by partition.
	Holdings map[string]Holding `json:"holdings"`
	// Asks is in the order of service.
	Asks []Ask `json:"asks"`
}

// Holding sums up an application's containers. Used leaves reservations out, and Largest the master.
type Holding struct {
	Used     Amounts `json:"used"`
	Reserved Amounts `json:"reserved"`
	Masters  Amounts `json:"masters"`
	Largest  Amounts `json:"largest"`
}

// Ask is a number of equal containers that an application waits for.
type Ask struct {
	Partition string  `json:"partition"`
	Size      Amounts `json:"size"`
	Count     int64   `json:"count"`
	// Pinned means that weights do not move it: it names hosts or racks, or is for the master.
	Pinned bool `json:"pinned"`
	// Strict means that only the nodes and racks in Places will do.
	Strict bool     `json:"strict"`
	Places []string `json:"places"`
}

// command is the agent's turn. With neither field it ends the exchange and leaves the RM as it is.
type command struct {
	List []string `json:"list,omitzero"`
	// Compact asks for the listing in batches. An older plug-in ignores it.
	Compact bool    `json:"compact,omitempty"`
	Orders  *Orders `json:"orders,omitempty"`
}

// Orders replaces all earlier ones, as subcluster.Orders does. The lease runs from the start of the exchange.
type Orders struct {
	Lease          Milliseconds `json:"lease,omitempty"`
	Observing      bool         `json:"observing,omitempty"`
	Draining       bool         `json:"draining,omitempty"`
	PreemptMasters bool         `json:"preemptMasters,omitempty"`
	Shares         []Share      `json:"shares,omitempty"`
	Capped         []Place      `json:"capped,omitempty"`
	Deferred       []string     `json:"deferred,omitempty"`
	// UserLimitFactors lists the leaves whose factor is lifted.
	UserLimitFactors map[string]float64 `json:"userLimitFactors,omitempty"`
	// Notices has the grace period of each container under notice.
	Notices map[string]Milliseconds `json:"notices,omitempty"`
	Kills   []string                `json:"kills,omitempty"`
	Routing *Routing                `json:"routing,omitempty"`
}

// Place is a queue in a partition.
type Place struct {
	Queue     string `json:"queue"`
	Partition string `json:"partition,omitempty"`
}

// Share is as subcluster.QueueOrder.
type Share struct {
	Place
	Ideal    Amounts `json:"ideal,omitempty"`
	Ceiling  Amounts `json:"ceiling,omitempty"`
	Next     Amounts `json:"next,omitempty"`
	First    bool    `json:"first,omitempty"`
	Withheld bool    `json:"withheld,omitempty"`
}

// Outcome confirms orders.
type Outcome struct {
	// Refused says why each container that was to be killed lives.
	Refused map[string]string `json:"refused"`
}

// Verdict is a running agent's answer to a check, which calls in a role of its own. Both fields are empty until
// the agent has tried to read its RM.
type Verdict struct {
	// Findings is nil unless the last read succeeded.
	Findings []Finding `json:"findings"`
	Fault    string    `json:"fault"`
}

// Finding is as subcluster.Finding.
type Finding struct {
	Severity string `json:"severity"`
	Problem  string `json:"problem"`
	Fix      string `json:"fix"`
}
