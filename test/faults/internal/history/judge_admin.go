package history

import (
	"cmp"
	"math"
	"slices"

	"github.com/anishathalye/porcupine"
)

// configModel is a register with compare-and-set, whose revision rises by one with each write.
func configModel(first Config) porcupine.Model {
	return porcupine.Model{
		Init: func() any { return first },
		Step: func(state, input, _ any) (bool, any) {
			current, call := state.(Config), input.(Call)
			mayWrite := call.Expected == nil || *call.Expected == current.Revision
			switch {
			case call.Kind == Read:
				return call.Config == current, current
			case call.Outcome == Conflict:
				return !mayWrite, current
			default:
				return mayWrite && call.Config.Revision == current.Revision+1, call.Config
			}
		},
	}
}

// judgeLinearizable looks up each write of unknown outcome in the audit trail, which keeps the search short.
// One that is there may have taken effect at any time after its start. One that is not must never be read.
func (h *History) judgeLinearizable(f *findings) {
	for number, era := range h.Eras {
		revisions := era.revisions()
		var operations []porcupine.Operation
		for _, call := range h.Calls {
			if call.Era != number || call.Kind == Status {
				continue
			}
			if call.Outcome == Unknown {
				if call.Config.Revision, call.End = revisions[call.Config.Value], math.MaxInt64; call.Config.Revision == 0 {
					continue
				}
			}
			operations = append(operations, porcupine.Operation{ClientId: call.Client, Input: call, Call: int64(call.Start), Return: int64(call.End)})
		}
		if len(operations) > 0 {
			result := porcupine.CheckOperationsTimeout(configModel(era.First), operations, checkerTimeout)
			f.check(result == porcupine.Ok, "the %d calls of era %d are %s", len(operations), number, result)
			f.checked += len(operations) - 1
		}
	}
}

// revisions maps each value in the trail to the revision that it made.
func (e Era) revisions() map[int]uint64 {
	revisions := map[int]uint64{}
	for _, config := range e.Trail {
		revisions[config.Value] = config.Revision
	}
	return revisions
}

func (h *History) judgeNothingLost(f *findings) {
	for number, era := range h.Eras {
		revisions := era.revisions()
		if len(revisions) != len(era.Trail) {
			f.check(false, "era %d applied a write twice", number)
		}
		for _, call := range h.Calls {
			if call.Era == number && call.Kind == Write && call.Outcome == Done {
				f.check(revisions[call.Config.Value] == call.Config.Revision, "%+v was acknowledged at %v, and is not in the audit trail", call.Config, call.End)
			}
		}
	}
}

func (h *History) judgePlansRise(f *findings) {
	byStart := slices.DeleteFunc(slices.Clone(h.Calls), func(call Call) bool { return call.Kind != Status })
	byEnd := slices.Clone(byStart)
	slices.SortFunc(byStart, func(a, b Call) int { return cmp.Compare(a.Start, b.Start) })
	slices.SortFunc(byEnd, func(a, b Call) int { return cmp.Compare(a.End, b.End) })
	var newest PlanID
	for _, call := range byStart {
		for ; len(byEnd) > 0 && byEnd[0].End < call.Start; byEnd = byEnd[1:] {
			if newest.before(byEnd[0].Plan) {
				newest = byEnd[0].Plan
			}
		}
		f.check(!call.Plan.before(newest), "at %v, the status showed %v after %v", call.Start, call.Plan, newest)
	}
}
