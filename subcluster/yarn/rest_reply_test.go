package yarn

import (
	"encoding/json"
	"fmt"
	"html"
	"maps"
	"math"
	"slices"
	"strings"

	"fedq/globalqueue"
)

// bean is one of Hadoop's reply objects. Its values are beans, lists of beans, or plain.
type bean map[string]any

func (b bean) with(fields bean) bean {
	merged := maps.Clone(b)
	maps.Copy(merged, fields)
	return merged
}

func gigabytes(n int64) globalqueue.Resources {
	return globalqueue.Resources{Memory: n * 1024, VCores: n}
}

func resourceBean(gb int64, further ...bean) bean {
	return bean{"memory": gb * 1024, "vCores": gb, "resourceInformations": bean{"resourceInformation": append([]bean{
		{"name": "memory-mb", "units": "Mi", "value": gb * 1024, "maximumAllocation": math.MaxInt64, "attributes": bean{}},
		{"name": "vcores", "units": "", "value": gb, "maximumAllocation": math.MaxInt64, "attributes": bean{}},
	}, further...)}}
}

func limitBean(partition string, guaranteed, maximum int64) bean {
	return bean{"partitionName": partition, "effectiveMinResource": resourceBean(guaranteed), "effectiveMaxResource": resourceBean(maximum)}
}

func limitsOf(rows ...bean) bean { return bean{"capacities": bean{"queueCapacitiesByPartition": rows}} }

func usageBean(partition string, used, pending int64) bean {
	return bean{"partitionName": partition, "used": resourceBean(used), "pending": resourceBean(pending), "reserved": resourceBean(0)}
}

func usagesOf(rows ...bean) bean { return bean{"resources": bean{"resourceUsagesByPartition": rows}} }

func userBean(used int64) bean {
	return usagesOf(usageBean("", used, 0)).with(bean{"userWeight": 1.0, "isActive": true, "numActiveApplications": 1})
}

func usersOf(users ...bean) bean { return bean{"users": bean{"user": users}} }

func parentBean(name string, guaranteed, maximum int64, children ...bean) bean {
	return limitsOf(limitBean("", guaranteed, maximum)).with(bean{
		"queueName": name, "queuePriority": 0, "orderingPolicyInfo": "utilization", "queues": bean{"queue": children},
	})
}

func leafBean(name string, guaranteed, maximum, used, pending int64) bean {
	return parentBean(name, guaranteed, maximum).with(usagesOf(usageBean("", used, pending))).with(usersOf()).with(bean{
		"orderingPolicyInfo": "fifo", "userLimitFactor": 1.0, "preemptionDisabled": false,
		"numActiveApplications": min(used+pending, 1), "numPendingApplications": 0,
	})
}

func schedulerBean(root bean) bean { return bean{"scheduler": bean{"schedulerInfo": root}} }

func clusterBean(gb int64, queues ...bean) bean {
	return schedulerBean(parentBean("root", gb, gb, queues...))
}

// dialects has the ways in which Hadoop's releases write the same beans.
var dialects = map[string]func(bean) string{
	"arrays and numbers":       plainJSON[bean],
	"lone objects and strings": func(b bean) string { return plainJSON(collapsed(b, "")) },
	"nulls":                    func(b bean) string { return plainJSON(collapsed(b, nil)) },
	"XML":                      plainXML,
}

func plainJSON[T any](value T) string {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(text)
}

func collapsed(value, empty any) any {
	switch value := value.(type) {
	case bean:
		fields := bean{}
		for name, field := range value {
			if list, ok := field.([]bean); !ok || len(list) > 0 {
				fields[name] = collapsed(field, empty)
			}
		}
		if len(fields) == 0 {
			return empty
		}
		return fields
	case []bean:
		var list []any
		for _, element := range value {
			list = append(list, collapsed(element, empty))
		}
		if len(list) == 1 {
			return list[0]
		}
		return list
	}
	return fmt.Sprint(value)
}

func plainXML(b bean) string {
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(b)) {
		switch value := b[name].(type) {
		case bean:
			fmt.Fprintf(&text, "<%s>%s</%[1]s>", name, plainXML(value))
		case []bean:
			for _, element := range value {
				text.WriteString(plainXML(bean{name: element}))
			}
		default:
			fmt.Fprintf(&text, "<%s>%s</%[1]s>", name, html.EscapeString(fmt.Sprint(value)))
		}
	}
	return text.String()
}
