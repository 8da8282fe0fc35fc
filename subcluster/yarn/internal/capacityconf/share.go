package capacityconf

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"fedq/globalqueue"
)

// kind is what a number in a share means, spelled as its suffix.
type kind string

const (
	amount     kind = ""
	percentage kind = "%"
	weight     kind = "w"
)

// portion is a share of one resource or, where resource is empty, of all.
type portion struct {
	resource string
	value    float64
	kind     kind
}

// share is a capacity or a maximum: one portion of all resources, or a list by resource. Nil is not set.
type share []portion

func uniform(value float64, kind kind) share { return share{{value: value, kind: kind}} }

// isUniform holds for a share that is not set, too.
func (s share) isUniform() bool { return len(s) == 0 || s[0].resource == "" }

// of returns the portion of a resource, and whether the share gives one.
func (s share) of(resource string) (portion, bool) {
	for _, p := range s {
		if p.resource == resource || p.resource == "" {
			return p, true
		}
	}
	return portion{}, false
}

func (s share) spelled() globalqueue.Share {
	entries := make([]string, len(s))
	for i, p := range s {
		// Six decimals keep the percentages of thousands of siblings within 0.1 of their total.
		entries[i] = strconv.FormatFloat(math.Round(p.value*1e6)/1e6, 'f', -1, 64) + string(p.kind)
		if p.resource != "" {
			entries[i] = p.resource + "=" + entries[i]
		}
	}
	if s.isUniform() {
		return globalqueue.Share(strings.Join(entries, ""))
	}
	return globalqueue.Share("[" + strings.Join(entries, ",") + "]")
}

var (
	numberWithSuffix = regexp.MustCompile(`^\+?((?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?) *([a-zA-Z%]*)$`)
	errSpelling      = errors.New("not a percentage (60), a weight (2w) or a list ([memory=10Gi,vcores=4])")
	// mebibytes is the size of each unit. Hadoop converts every amount that has a unit to Mi.
	mebibytes = map[string]float64{
		"": 1, "Ki": 1.0 / (1 << 10), "Mi": 1, "Gi": 1 << 10, "Ti": 1 << 20, "Pi": 1 << 30,
		"k": 1e3 / (1 << 20), "M": 1e6 / (1 << 20), "G": 1e9 / (1 << 20), "T": 1e12 / (1 << 20), "P": 1e15 / (1 << 20),
	}
)

func parseShare(text string) (share, error) {
	if text == "" {
		return nil, nil
	}
	if list, isList := strings.CutPrefix(text, "["); isList {
		return parseList(list)
	}
	value, suffix, err := parseNumber(text)
	switch {
	case err != nil:
		return nil, err
	case suffix == "w":
		return uniform(value, weight), nil
	case !slices.Contains([]string{"", "%", "f", "F", "d", "D"}, suffix): // Java reads 50f as 50.
		return nil, errSpelling
	case value > 100:
		return nil, errors.New("a percentage cannot be over 100")
	}
	return uniform(value, percentage), nil
}

func parseNumber(text string) (value float64, suffix string, err error) {
	match := numberWithSuffix.FindStringSubmatch(strings.TrimSpace(text))
	if match == nil {
		return 0, "", errSpelling
	}
	if value, err = strconv.ParseFloat(match[1], 64); err != nil || value > globalqueue.MaxAmount {
		return 0, "", fmt.Errorf("past the limit of %d on an amount", int64(globalqueue.MaxAmount))
	}
	return value, match[2], nil
}

func parseList(list string) (share, error) {
	list, closed := strings.CutSuffix(list, "]")
	if !closed {
		return nil, errSpelling
	}
	var portions share
	for entry := range strings.SplitSeq(list, ",") {
		if strings.TrimSpace(entry) == "" {
			continue
		}
		p, err := parsePortion(entry)
		if err != nil {
			return nil, err
		}
		portions = append(slices.DeleteFunc(portions, func(earlier portion) bool { return earlier.resource == p.resource }), p)
		if len(portions) > globalqueue.MaxResources {
			return nil, fmt.Errorf("past the limit of %d resources", globalqueue.MaxResources)
		}
	}
	// One order for all files, so that equal lists are spelled alike.
	rank := func(p portion) string {
		if i := slices.Index([]string{globalqueue.Memory, globalqueue.VCores}, p.resource); i >= 0 {
			return "\x00" + strconv.Itoa(i)
		}
		return p.resource
	}
	slices.SortFunc(portions, func(a, b portion) int { return strings.Compare(rank(a), rank(b)) })
	return portions, nil
}

func parsePortion(entry string) (portion, error) {
	name, text, _ := strings.Cut(entry, "=")
	if name = strings.TrimSpace(name); name == "memory-mb" {
		name = globalqueue.Memory
	}
	value, suffix, err := parseNumber(text)
	scale, isUnit := mebibytes[suffix]
	switch {
	case err != nil:
		return portion{}, err
	case name == "":
		return portion{}, errSpelling
	case isUnit:
		return portion{name, math.Floor(value * scale), amount}, nil
	case kind(suffix) == percentage || kind(suffix) == weight:
		return portion{name, value, kind(suffix)}, nil
	}
	return portion{}, fmt.Errorf("%.20q is not a unit; use Mi, Gi or Ti", suffix)
}

// parseMaximum returns nil for each of Hadoop's ways to set no maximum.
func parseMaximum(text string) (share, error) {
	if number, err := strconv.ParseFloat(text, 64); err == nil && number == -1 {
		return nil, nil
	}
	maximum, err := parseShare(text)
	memory, _ := maximum.of(globalqueue.Memory)
	if slices.Equal(maximum, uniform(100, percentage)) || memory == (portion{resource: globalqueue.Memory}) {
		return nil, nil
	}
	return maximum, err
}
