package simulate

import (
	"cmp"
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"fedq/globalqueue"
)

//go:embed report.html
var reportSource string

var reportTemplate = template.Must(template.New("report").Parse(reportSource))

// reportedQueues is how many of the queues that went without most the report lists.
const reportedQueues = 15

// WriteHTML writes a report that needs no other file, and runs no script.
func (c *Comparison) WriteHTML(w io.Writer) error {
	seeds := float64(c.options.Seeds)
	return reportTemplate.Execute(w, struct {
		Scenario      *Scenario
		Seeds         string
		Policies      []Policy
		Table, Queues [][]string
		Plots         []plot
	}{
		Scenario: c.scenario, Seeds: c.Seeds(), Policies: c.options.Policies, Table: c.Table(), Queues: c.queueTable(),
		Plots: []plot{
			c.plotOverTime("Unmet guarantee", "GB", func(m moment) float64 { return m.unmet / float64(m.steps) / 1024 }),
			c.plotOverTime("Utilization", "% of memory", func(m moment) float64 { return 100 * m.held / max(m.available, 1) }),
			c.plotOverTime("Work lost so far", "GB-hours", func(m moment) float64 { return m.workLost / mbSecondsPerGBHour / seeds }),
			c.plotOverTime("Containers killed so far", "containers", func(m moment) float64 { return m.killed / seeds }),
			c.plotSpread("Time to get a guarantee back", "% of shortfalls ended", func(t tally) ([]time.Duration, int) { return t.recoveries, 0 }),
			c.plotSpread("Job completion time", "% of jobs finished", func(t tally) ([]time.Duration, int) { return t.completions, t.unfinished }),
		},
	})
}

func (c *Comparison) queueTable() [][]string {
	worst := map[globalqueue.QueuePath]float64{}
	for _, measures := range c.Measures {
		for path, queue := range measures.Queues {
			worst[path] = max(worst[path], queue.UnmetGuarantee)
		}
	}
	paths := slices.SortedFunc(maps.Keys(worst), func(a, b globalqueue.QueuePath) int {
		return cmp.Or(cmp.Compare(worst[b], worst[a]), cmp.Compare(a, b))
	})
	var table [][]string
	for _, path := range paths[:min(len(paths), reportedQueues)] {
		var unmet, killed []string
		for _, policy := range c.options.Policies {
			queue := c.Measures[policy].Queues[path]
			unmet = append(unmet, numberText(queue.UnmetGuarantee/mbSecondsPerGBHour))
			killed = append(killed, fmt.Sprint(queue.ContainersKilled))
		}
		table = append(table, slices.Concat([]string{string(path)}, unmet, killed))
	}
	return table
}

// The area of a plot that lines are drawn in, in the units of report.html.
const (
	plotLeft, plotRight = 52.0, 470.0
	plotTop, plotBottom = 10.0, 200.0
)

type plot struct {
	Title, Unit    string
	Lines          []line
	XTicks, YTicks []tick
}

type line struct {
	Policy Policy
	Points string
}

type tick struct {
	At    float64
	Label string
}

type point struct{ seconds, value float64 }

func (c *Comparison) plotOverTime(title, unit string, value func(moment) float64) plot {
	return c.newPlot(title, unit, c.scenario.WarmUp.value().Seconds(), func(t tally) (points []point) {
		for _, m := range t.timeline {
			points = append(points, point{m.at.Seconds(), value(m)})
		}
		return points
	})
}

// plotSpread draws the share of the times that are within each length. They have been sorted.
func (c *Comparison) plotSpread(title, unit string, pick func(tally) (times []time.Duration, unfinished int)) plot {
	return c.newPlot(title, unit, 0, func(t tally) (points []point) {
		times, unfinished := pick(t)
		below := 0.0
		for i, length := range times {
			if stride := len(times)/plotPoints + 1; i%stride == 0 || i == len(times)-1 {
				within := 100 * float64(i+1) / float64(len(times)+unfinished)
				points, below = append(points, point{length.Seconds(), below}, point{length.Seconds(), within}), within
			}
		}
		return points
	})
}

func (c *Comparison) newPlot(title, unit string, start float64, pointsOf func(tally) []point) plot {
	series := make([][]point, len(c.options.Policies))
	end, highest := start+1, 0.0
	for i, policy := range c.options.Policies {
		series[i] = pointsOf(c.tallies[policy])
		for _, p := range series[i] {
			end, highest = max(end, p.seconds), max(highest, p.value)
		}
	}
	rise := roundStep(cmp.Or(highest, 1) / 4)
	top := rise * math.Ceil(cmp.Or(highest, 1)/rise)
	x := func(seconds float64) float64 {
		return math.Round(10*(plotLeft+(plotRight-plotLeft)*(seconds-start)/(end-start))) / 10
	}
	y := func(value float64) float64 { return math.Round(10*(plotBottom-(plotBottom-plotTop)*value/top)) / 10 }

	p := plot{Title: title, Unit: unit}
	for i := 0.0; i*rise < top+rise/2; i++ {
		p.YTicks = append(p.YTicks, tick{y(i * rise), fmt.Sprintf("%.6g", i*rise)})
	}
	stride := timeStep((end - start) / 6)
	for at := stride * math.Ceil(start/stride); at <= end; at += stride {
		p.XTicks = append(p.XTicks, tick{x(at), timeText(at)})
	}
	for i, points := range series {
		var text strings.Builder
		for _, at := range points {
			fmt.Fprintf(&text, "%v,%v ", x(at.seconds), y(at.value))
		}
		if len(points) > 0 {
			p.Lines = append(p.Lines, line{c.options.Policies[i], text.String()})
		}
	}
	return p
}

// roundStep returns the smallest of 1, 2, 2.5 or 5 times a power of ten that is at least least.
func roundStep(least float64) float64 {
	power := math.Pow(10, math.Floor(math.Log10(least)))
	for _, multiple := range []float64{1, 2, 2.5, 5} {
		if multiple*power >= least {
			return multiple * power
		}
	}
	return 10 * power
}

// timeStep is roundStep for seconds on a clock.
func timeStep(least float64) float64 {
	const hour, day = 3600, 24 * 3600
	for _, seconds := range []float64{1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, hour, 2 * hour, 6 * hour, 12 * hour} {
		if seconds >= least {
			return seconds
		}
	}
	return day * math.Ceil(least/day)
}
