package simulate

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

const mbSecondsPerGBHour = 1024 * 3600

// Table returns the comparison for a person: a heading for each policy, then one row for each measure.
func (c *Comparison) Table() [][]string {
	stock, hasStock := c.Measures[Stock]
	ofStock := func(value, base float64) string {
		if !hasStock || base == 0 {
			return ""
		}
		return percentText(value / base)
	}
	rows := []struct {
		name string
		text func(Measures) string
	}{
		{"Unmet guarantee (GB-hours)", func(m Measures) string { return numberText(m.UnmetGuarantee / mbSecondsPerGBHour) }},
		{"  of stock's", func(m Measures) string { return ofStock(m.UnmetGuarantee, stock.UnmetGuarantee) }},
		{"Work done (GB-hours)", func(m Measures) string { return numberText(m.WorkDone / mbSecondsPerGBHour) }},
		{"  of stock's", func(m Measures) string { return ofStock(m.WorkDone, stock.WorkDone) }},
		{"Work lost (GB-hours)", func(m Measures) string { return numberText(m.WorkLost / mbSecondsPerGBHour) }},
		{"Utilization", func(m Measures) string { return percentText(m.Utilization) }},
		{"Containers killed", func(m Measures) string { return numberText(float64(m.ContainersKilled)) }},
		{"Containers given up idle or saved", func(m Measures) string { return numberText(float64(m.ContainersYielded)) }},
		{"Guarantee back, median", func(m Measures) string { return m.GuaranteeRecovery.text(m.GuaranteeRecovery.Median) }},
		{"Guarantee back, 95th percentile", func(m Measures) string { return m.GuaranteeRecovery.text(m.GuaranteeRecovery.P95) }},
		{"Job time, median", func(m Measures) string { return m.JobCompletion.text(m.JobCompletion.Median) }},
		{"Job time, 95th percentile", func(m Measures) string { return m.JobCompletion.text(m.JobCompletion.P95) }},
		{"Jobs finished", func(m Measures) string {
			return fmt.Sprintf("%d of %d", m.JobCompletion.Count, m.JobCompletion.Count+m.JobsUnfinished)
		}},
	}
	table := [][]string{{"Policy"}}
	for _, policy := range c.options.Policies {
		table[0] = append(table[0], string(policy))
	}
	for _, row := range rows {
		cells := []string{row.name}
		for _, policy := range c.options.Policies {
			cells = append(cells, row.text(c.Measures[policy]))
		}
		if strings.Join(cells[1:], "") != "" {
			table = append(table, cells)
		}
	}
	return table
}

// Seeds says which seeds the figures are from.
func (c *Comparison) Seeds() string {
	if c.options.Seeds == 1 {
		return fmt.Sprintf("Seed %d.", c.options.Seed)
	}
	return fmt.Sprintf("Summed over seeds %d to %d.", c.options.Seed, c.options.Seed+uint64(c.options.Seeds)-1)
}

func (s Spread) text(seconds float64) string {
	if s.Count == 0 {
		return ""
	}
	return timeText(seconds)
}

func percentText(fraction float64) string { return fmt.Sprintf("%.1f%%", 100*fraction) }

// numberText keeps three figures of a small number, and all whole ones of a large one.
func numberText(value float64) string {
	if value >= 100 || value == math.Trunc(value) {
		return strconv.FormatFloat(value, 'f', 0, 64)
	}
	return strconv.FormatFloat(value, 'f', min(2-int(math.Floor(math.Log10(value))), 4), 64)
}

func timeText(seconds float64) string {
	text := (time.Duration(math.Round(seconds)) * time.Second).String()
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(text)
}
