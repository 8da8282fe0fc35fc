package main

import (
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"golang.org/x/term"
)

// progressBar draws on a terminal once a run has taken a second. Pipes and logs get nothing.
type progressBar struct {
	terminal io.Writer
	started  time.Time
	drawn    time.Time
}

func newProgressBar(w io.Writer) *progressBar {
	bar := &progressBar{started: time.Now()}
	if file, ok := w.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		bar.terminal = w
	}
	return bar
}

func (b *progressBar) show(done float64) {
	const width, redraw = 30, 100 * time.Millisecond
	elapsed := time.Since(b.started)
	if b.terminal == nil || elapsed < time.Second || time.Since(b.drawn) < redraw || done <= 0 {
		return
	}
	b.drawn = time.Now()
	filled, left := int(done*width), time.Duration(float64(elapsed)*(1-done)/done)
	fmt.Fprintf(b.terminal, "\r\x1b[K[%s%s] %3.0f%%, about %v left",
		strings.Repeat("#", filled), strings.Repeat(".", width-filled), 100*done, left.Round(time.Second))
}

func (b *progressBar) clear() {
	if !b.drawn.IsZero() {
		fmt.Fprint(b.terminal, "\r\x1b[K")
	}
}
