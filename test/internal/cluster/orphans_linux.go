package cluster

import "syscall"

// dieWithTest leaves no process behind when a test panics or times out.
func dieWithTest() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }
