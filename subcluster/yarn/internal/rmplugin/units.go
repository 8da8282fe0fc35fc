package rmplugin

import (
	"fedq/globalqueue"
	"fedq/subcluster/yarn/internal/demand"
	"fedq/subcluster/yarn/internal/exchange"
)

// units converts between one RM's amounts and fedq's. Every RM has memory, in MB, and cores as its first two.
type units []exchange.ResourceType

// resources takes what is below zero as zero: a calculator that ignores a resource lets nodes overdraw it.
func (u units) resources(amounts exchange.Amounts) (r globalqueue.Resources) {
	for i, amount := range amounts[:min(len(amounts), len(u))] {
		if amount > 0 {
			r = r.With(u.name(i), demand.Amount(amount, u[i].Units))
		}
	}
	return r
}

func (u units) amounts(r globalqueue.Resources) exchange.Amounts {
	if r.IsZero() {
		return nil
	}
	amounts := make(exchange.Amounts, len(u))
	for i, resource := range u {
		amounts[i] = r.Get(u.name(i)) / demand.Amount(1, resource.Units)
	}
	return amounts
}

func (u units) name(index int) string {
	if index == 0 {
		return globalqueue.Memory
	}
	return u[index].Name
}
