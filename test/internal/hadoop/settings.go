package hadoop

import (
	"encoding/xml"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const logSettings = `log4j.rootLogger=INFO,console
log4j.appender.console=org.apache.log4j.ConsoleAppender
log4j.appender.console.Target=System.err
log4j.appender.console.layout=org.apache.log4j.PatternLayout
log4j.appender.console.layout.ConversionPattern=%d{ABSOLUTE} %p %c{1}: %m%n
log4j.logger.org.apache.hadoop.yarn.server.nodemanager=WARN
`

// siteSettings returns what all of a cluster's processes share. It keeps them on loopback, quick and small.
func (c *Cluster) siteSettings() map[string]string {
	site := map[string]string{
		"hadoop.tmp.dir":                                                                c.Folder + "/tmp",
		"yarn.resourcemanager.hostname":                                                 "127.0.0.1",
		"yarn.resourcemanager.connect.retry-interval.ms":                                "200",
		"yarn.resourcemanager.client.thread-count":                                      "2",
		"yarn.resourcemanager.scheduler.client.thread-count":                            "2",
		"yarn.resourcemanager.resource-tracker.client.thread-count":                     "2",
		"yarn.resourcemanager.amlauncher.thread-count":                                  "2",
		"yarn.resourcemanager.nodemanagers.heartbeat-interval-ms":                       "200",
		"yarn.scheduler.include-port-in-node-name":                                      "true",
		"yarn.scheduler.maximum-allocation-mb":                                          "65536",
		"yarn.cluster.max-application-priority":                                         "10",
		"yarn.client.application-client-protocol.poll-interval-ms":                      "50",
		"yarn.resourcemanager.placement-constraints.handler":                            "scheduler",
		"yarn.node-labels.enabled":                                                      "true",
		"yarn.node-labels.fs-store.root-dir":                                            "file://" + c.Folder + "/labels",
		"yarn.nodemanager.hostname":                                                     "127.0.0.1",
		"yarn.nodemanager.address":                                                      "127.0.0.1:0",
		"yarn.nodemanager.localizer.address":                                            "127.0.0.1:0",
		"yarn.nodemanager.webapp.address":                                               "127.0.0.1:0",
		"yarn.nodemanager.container-manager.thread-count":                               "2",
		"yarn.nodemanager.localizer.client.thread-count":                                "1",
		"yarn.nodemanager.pmem-check-enabled":                                           "false",
		"yarn.nodemanager.vmem-check-enabled":                                           "false",
		"yarn.nodemanager.container-monitor.enabled":                                    "false",
		"yarn.nodemanager.resource-monitor.interval-ms":                                 "0",
		"yarn.nodemanager.disk-health-checker.enable":                                   "false",
		"yarn.nodemanager.disk-health-checker.max-disk-utilization-per-disk-percentage": "100",
		"yarn.nodemanager.log-container-debug-info.enabled":                             "false",
		"yarn.nodemanager.sleep-delay-before-sigkill.ms":                                "50",
		"ipc.client.connect.retry.interval":                                             "100",
	}
	if c.options.HA {
		maps.Copy(site, map[string]string{
			"yarn.resourcemanager.ha.enabled":                    "true",
			"yarn.resourcemanager.ha.automatic-failover.enabled": "false",
			"yarn.resourcemanager.ha.rm-ids":                     "rm1,rm2",
			"yarn.resourcemanager.cluster-id":                    "rig",
			"yarn.resourcemanager.recovery.enabled":              "true",
			"yarn.resourcemanager.store.class":                   "org.apache.hadoop.yarn.server.resourcemanager.recovery.FileSystemRMStateStore",
			"yarn.resourcemanager.fs.state-store.uri":            "file://" + c.Folder + "/state",
		})
	}
	if c.options.GPUsPerNode > 0 {
		site["yarn.resource-types"] = "yarn.io/gpu"
		site["yarn.nodemanager.resource-type.yarn.io/gpu"] = strconv.Itoa(c.options.GPUsPerNode)
	}
	if c.options.MapReduce {
		maps.Copy(site, c.mapReduceSettings())
	}
	return site
}

// Queues returns scheduler settings for leaves under root, each with the same capacity. Add to it as needed.
func Queues(names ...string) map[string]string {
	scheduler := map[string]string{"root.queues": strings.Join(names, ",")}
	for _, name := range names {
		scheduler["root."+name+".capacity"] = strconv.FormatFloat(100/float64(len(names)), 'f', -1, 64)
	}
	return scheduler
}

func (c *Cluster) writeScheduler(t testing.TB, folder string, scheduler map[string]string) {
	t.Helper()
	settings := map[string]string{
		// The stock tenth of a small queue would admit one application.
		"maximum-am-resource-percent": "1",
		// The stock 5 ms would keep a core busy.
		"schedule-asynchronously.scheduling-interval-ms": "50",
	}
	if c.options.Plugin {
		settings["root.ordering-policy"] = "fedq.yarn.FederatedQueueOrder"
	}
	maps.Copy(settings, scheduler)
	writeSettings(t, filepath.Join(folder, "capacity-scheduler.xml"), "yarn.scheduler.capacity.", settings)
}

// writeSettings writes a Hadoop configuration file. An empty value leaves its key out.
func writeSettings(t testing.TB, path, prefix string, settings map[string]string) {
	t.Helper()
	type property struct {
		Name  string `xml:"name"`
		Value string `xml:"value"`
	}
	var file struct {
		XMLName    xml.Name   `xml:"configuration"`
		Properties []property `xml:"property"`
	}
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		if settings[key] != "" {
			file.Properties = append(file.Properties, property{prefix + key, settings[key]})
		}
	}
	text, err := xml.MarshalIndent(file, "", "  ")
	must(t, err)
	must(t, os.WriteFile(path, text, 0o644))
}
