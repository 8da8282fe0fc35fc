//go:build !linux

package cluster

import "syscall"

// dieWithTest has no equal outside Linux, where a test that panics leaves its processes behind.
func dieWithTest() *syscall.SysProcAttr { return nil }
