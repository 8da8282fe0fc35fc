// Package demand leaves out of a leaf's pending amount what its ResourceManager (RM) would not run even if
// there were room, so that nothing is preempted for it. It also puts the RM's amounts into fedq's units.
package demand

import (
	"math"
	"slices"
	"strings"

	"fedq/globalqueue"
	"fedq/subcluster"
)

// The causes that Cell.BlockedBy names.
const (
	MasterLimit  = "the limit on application masters"
	UserLimit    = "user-limit-factor"
	LocalMaximum = "the queue's local maximum"
)

// Block moves amount from the cell's pending demand to its blocked demand. A reserved request stays pending.
func Block(cell *subcluster.Cell, amount globalqueue.Resources, cause string) {
	amount = amount.Min(cell.Pending.Sub(cell.Reserved))
	if amount.IsZero() {
		return
	}
	cell.Pending = cell.Pending.Sub(amount)
	cell.Blocked = cell.Blocked.Add(amount)
	if cell.BlockedBy != "" {
		cell.BlockedBy += ", "
	}
	cell.BlockedBy += cause
}

// Limit blocks the demand that does not fit in room, which is how much more the cell may hold. What is left
// keeps the shape of the requests.
func Limit(cell *subcluster.Cell, room globalqueue.Resources, calculator globalqueue.Calculator, cause string) {
	waiting := cell.Pending.Sub(cell.Reserved)
	fraction := 1.0
	for name, amount := range calculator.Counted(waiting).All() {
		fraction = min(fraction, float64(room.Get(name))/float64(amount))
	}
	if fraction < 1 {
		Block(cell, waiting.Sub(scale(waiting, fraction)), cause)
	}
}

// LimitToMaximum blocks the demand beyond the leaf's local maximum. A maximum of the whole partition is no
// limit of the queue's, and is left to the calculator.
func LimitToMaximum(cell *subcluster.Cell, maximum, partition globalqueue.Resources, calculator globalqueue.Calculator) {
	room := maximum.Sub(cell.Used)
	for name, amount := range cell.Pending.All() {
		if maximum.Get(name) >= partition.Get(name) {
			room = room.With(name, amount)
		}
	}
	Limit(cell, room, calculator, LocalMaximum)
}

// User is one user of a leaf who waits for containers.
type User struct {
	Weight float64
	Used   globalqueue.Resources // in the cell's partition
}

// LimitToUsers blocks the demand beyond what the users may hold: each factor times guaranteed, by weight. As
// in the RM, a negative factor sets no limit.
func LimitToUsers(cell *subcluster.Cell, users []User, factor float64, guaranteed globalqueue.Resources, calculator globalqueue.Calculator) {
	if factor < 0 || len(users) == 0 {
		return
	}
	var room globalqueue.Resources
	for _, user := range users {
		room = room.Max(room.Add(scale(guaranteed, factor*user.Weight).Sub(user.Used)))
	}
	Limit(cell, room, calculator, UserLimit)
}

// ceiling is far above any real amount, and far enough below the largest int64 for sums.
const ceiling = 1 << 53

func scale(amounts globalqueue.Resources, factor float64) globalqueue.Resources {
	for name, amount := range amounts.All() {
		amounts = amounts.With(name, int64(min(math.Round(float64(amount)*factor), ceiling)))
	}
	return amounts
}

// Amount returns a further resource's value in Mi or M, where the RM gives it in a larger unit, so that RMs
// with different units add up. Smaller units would lose precision, and are left as they are.
func Amount(value int64, units string) int64 {
	prefix, binary := strings.CutSuffix(units, "i")
	step := int64(1000)
	if binary {
		step = 1024
	}
	for range slices.Index([]string{"G", "T", "P"}, prefix) + 1 {
		if value > math.MaxInt64/step {
			return math.MaxInt64
		}
		value *= step
	}
	return value
}
