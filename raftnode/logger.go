package raftnode

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
)

// A member that is down would otherwise cost several lines a second.
const repeatWarningAfter = 10 * time.Second

func newRaftLogger(logger *slog.Logger) hclog.Logger {
	bridge := hclog.NewInterceptLogger(&hclog.LoggerOptions{Output: io.Discard, Level: hclog.Off})
	bridge.RegisterSink(&logSink{logger: logger.With("component", "raft"), warned: map[string]time.Time{}})
	return bridge
}

// logSink passes Raft's log on to slog, one level lower: what Raft calls an error is an everyday fault of a
// peer. hclog never calls it from two goroutines at once, but does not promise that.
type logSink struct {
	logger *slog.Logger
	mutex  sync.Mutex
	warned map[string]time.Time
}

func (s *logSink) Accept(_ string, level hclog.Level, message string, pairs ...any) {
	ours := slog.LevelDebug
	if level >= hclog.Error && s.isDue(message) {
		ours = slog.LevelWarn
	}
	if !s.logger.Enabled(context.Background(), ours) {
		return
	}
	var attributes []slog.Attr
	for i := 0; i+1 < len(pairs); i += 2 {
		attributes = append(attributes, slog.String(fmt.Sprint(pairs[i]), fmt.Sprint(pairs[i+1])))
	}
	s.logger.LogAttrs(context.Background(), ours, message, attributes...)
}

func (s *logSink) isDue(message string) bool {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if time.Since(s.warned[message]) < repeatWarningAfter {
		return false
	}
	s.warned[message] = time.Now()
	return true
}
