package cluster

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

const loggedLinesOnFailure = 25

// Process is a program that a test can stop and start again. It is killed when the test ends, and the end of
// its log is shown if the test failed. One goroutine at a time may use it.
type Process struct {
	// Command is the program and its arguments. A change takes effect at the next Start.
	Command []string

	name    string
	logPath string
	running *exec.Cmd
	exited  chan struct{}
}

// StartProcess starts any program. The name is for messages.
func StartProcess(t testing.TB, name string, command ...string) *Process {
	t.Helper()
	p := newProcess(t, name, command)
	p.Start(t)
	return p
}

func newProcess(t testing.TB, name string, command []string) *Process {
	p := &Process{Command: command, name: name, logPath: filepath.Join(t.TempDir(), "log")}
	t.Cleanup(func() {
		p.Kill()
		if t.Failed() {
			lines := strings.Split(p.Log(), "\n")
			t.Logf("the end of the log of %s:\n%s", name, strings.Join(lines[max(0, len(lines)-loggedLinesOnFailure):], "\n"))
		}
	})
	return p
}

// Start runs the program, unless it is running. It does not wait until the program is ready.
func (p *Process) Start(t testing.TB) {
	t.Helper()
	if p.Running() {
		return
	}
	log, err := os.OpenFile(p.logPath, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		t.Fatal(err)
	}
	command, exited := exec.Command(p.Command[0], p.Command[1:]...), make(chan struct{})
	// Hiding the file puts a pipe between, so that a program that may write no files still has a log.
	pipe := io.MultiWriter(log)
	command.Stdout, command.Stderr, command.Env, command.SysProcAttr = pipe, pipe, Environment(), dieWithTest()
	command.WaitDelay = time.Second // a child of the program may hold the pipe open
	if err := command.Start(); err != nil {
		log.Close()
		t.Fatalf("start %s: %v", p.name, err)
	}
	p.running, p.exited = command, exited
	go func() {
		_ = command.Wait() // Wait reports the exit code
		log.Close()
		close(exited)
	}()
}

// Running reports whether the program has been started and has not ended. A frozen one is running.
func (p *Process) Running() bool {
	select {
	case <-p.exited:
		return false
	default:
		return p.running != nil
	}
}

// PID returns the id of the latest run.
func (p *Process) PID() int { return p.running.Process.Pid }

// Log returns what all runs have printed.
func (p *Process) Log() string {
	log, _ := os.ReadFile(p.logPath) // there is none before the first run
	return string(log)
}

// Kill is kill -9, and waits for the end.
func (p *Process) Kill() {
	if p.Running() {
		p.signal(syscall.SIGKILL)
		<-p.exited
	}
}

// Freeze suspends the program until Thaw.
func (p *Process) Freeze() { p.signal(syscall.SIGSTOP) }

// Thaw lets a frozen program go on.
func (p *Process) Thaw() { p.signal(syscall.SIGCONT) }

// Stop asks for a clean shutdown, and fails the test unless the program exits with 0.
func (p *Process) Stop(t testing.TB) {
	t.Helper()
	p.signal(syscall.SIGTERM)
	if code := p.Wait(t); code != 0 {
		t.Fatalf("%s exited with %d when it was asked to stop", p.name, code)
	}
}

// Wait returns the exit code, or -1 after a signal.
func (p *Process) Wait(t testing.TB) int {
	t.Helper()
	select {
	case <-p.exited:
	case <-time.After(Patience):
		p.signal(syscall.SIGQUIT) // puts its stacks in the log
		<-p.exited
		_, stacks, _ := strings.Cut(p.Log(), "SIGQUIT")
		t.Fatalf("%s did not exit within %s%s", p.name, Patience, stacks)
	}
	return p.running.ProcessState.ExitCode()
}

func (p *Process) signal(signal syscall.Signal) {
	_ = p.running.Process.Signal(signal) // fails only if it has ended
}
