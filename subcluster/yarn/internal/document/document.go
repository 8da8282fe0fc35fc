// Package document walks a reply of Hadoop's REST API as a stream, in the same way for JSON and XML.
//
// Hadoop derives both from one set of beans, and its JSON changes shape with the release and the data: a
// list may be an array, a lone object, null or "", and a number may be a string. So a document is only named
// fields, which repeat to form a list and which hold either more fields or text.
package document

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"math"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// The limits of a document. The reply for 5,000 queues in one partition takes about 45 MB.
const (
	MaxBytes      = 512 << 20
	MaxValueBytes = 4 << 20
	maxDepth      = 512
)

// syntax is a position in one kind of document. Each method consumes the current value.
type syntax interface {
	// fields calls visit with the position on each field's value, which visit must consume.
	fields(visit func(name string) error) error
	text() (string, error)
	// end checks that nothing follows the document.
	end() error
}

// Reader is a position in a document. Its first error sticks and ends all loops, so callers check once, with
// Finish.
type Reader struct {
	syntax   syntax
	field    string
	consumed bool
	depth    int
	err      error
}

// NewReader returns a Reader whose current value is the whole document.
func NewReader(input io.Reader) *Reader {
	if file, isFile := input.(fs.File); isFile {
		if info, err := file.Stat(); err == nil && info.Size() > MaxBytes {
			return &Reader{err: ErrTooLarge}
		}
	}
	meter := &meter{input: transform.NewReader(input, unicode.BOMOverride(transform.Nop))}
	buffered := bufio.NewReaderSize(meter, 64<<10)
	first, err := firstByte(buffered)
	switch {
	case errors.Is(err, io.EOF):
		return &Reader{err: errors.New("it is empty")}
	case err != nil:
		return &Reader{err: err}
	case first == '{':
		return &Reader{syntax: newJSON(buffered, meter)}
	case first == '<':
		return &Reader{syntax: newXML(buffered, meter)}
	}
	start, _ := buffered.Peek(min(buffered.Buffered(), 40)) // Cannot fail: the bytes are buffered.
	return &Reader{err: fmt.Errorf("it is neither a JSON object nor XML, and starts with %q", start)}
}

func firstByte(input *bufio.Reader) (byte, error) {
	for {
		next, err := input.ReadByte()
		if err != nil {
			return 0, err
		}
		if !strings.ContainsRune(" \t\r\n", rune(next)) {
			return next, input.UnreadByte()
		}
	}
}

// Fields yields the names of the current value's fields, each while its value is the current one. A value
// that the loop leaves alone is skipped.
func (r *Reader) Fields() iter.Seq[string] {
	return func(yield func(string) bool) {
		if r.depth++; r.depth > maxDepth {
			r.Fail(fmt.Errorf("it is nested deeper than the limit of %d levels", maxDepth))
		}
		if r.err == nil {
			wanted := true
			r.Fail(r.syntax.fields(func(name string) error {
				r.field, r.consumed = name, false
				wanted = wanted && yield(name)
				if !r.consumed {
					r.skip()
				}
				return r.err
			}))
		}
		r.depth--
		r.consumed = true
	}
}

// Each yields once for each field of the current value that has the given name, and fails past limit times.
func (r *Reader) Each(name string, limit int) func(yield func() bool) {
	return func(yield func() bool) {
		count := 0
		for field := range r.Fields() {
			if field != name {
				continue
			}
			if count++; count > limit {
				r.Fail(fmt.Errorf("field %s: past the limit of %d entries", name, limit))
			}
			if r.err != nil || !yield() {
				return
			}
		}
	}
}

func (r *Reader) skip() { r.Fields()(func(string) bool { return false }) }

// Text returns the current value as text. A null is empty.
func (r *Reader) Text() string {
	r.consumed = true
	if r.err != nil {
		return ""
	}
	text, err := r.syntax.text()
	if err != nil {
		r.Fail(fmt.Errorf("field %s: %w", r.field, err))
	}
	return strings.TrimSpace(text)
}

// Int returns the current value as a whole number, which never passes through a float. An empty one is 0.
func (r *Reader) Int() int64 {
	text := cmp.Or(r.Text(), "0")
	number, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		r.refuse(text, "a whole number")
	}
	return number
}

// Float returns the current value as a finite number.
func (r *Reader) Float() float64 {
	text := r.Text()
	number, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsNaN(number) || math.IsInf(number, 0) {
		r.refuse(text, "a number")
	}
	return number
}

// Bool returns the current value as true or false. An empty one is false.
func (r *Reader) Bool() bool {
	text := cmp.Or(r.Text(), "false")
	value, err := strconv.ParseBool(text)
	if err != nil {
		r.refuse(text, "true or false")
	}
	return value
}

func (r *Reader) refuse(text, kind string) {
	r.Fail(fmt.Errorf("field %s: %.40q is not %s", r.field, text, kind))
}

// Fail stops the reading with err, unless that is nil or the reading has already failed.
func (r *Reader) Fail(err error) {
	if r.err == nil {
		r.err = err
	}
}

// Err returns the first error so far.
func (r *Reader) Err() error { return r.err }

// Finish returns the first error, once the whole document has been walked.
func (r *Reader) Finish() error {
	if r.err == nil {
		r.err = r.syntax.end()
	}
	return r.err
}

// ErrTooLarge refuses a document of more than MaxBytes.
var ErrTooLarge = fmt.Errorf("it is larger than the limit of %d MiB", MaxBytes>>20)

var errTrailing = errors.New("more text follows the end of the document")

// meter enforces the limits on size. A decoder holds one token in memory, so each token resets inToken.
type meter struct {
	input          io.Reader
	total, inToken int
}

func (m *meter) Read(buffer []byte) (int, error) {
	if m.total > MaxBytes {
		return 0, ErrTooLarge
	}
	if m.inToken > MaxValueBytes {
		return 0, fmt.Errorf("one of its values is larger than the limit of %d MiB", MaxValueBytes>>20)
	}
	n, err := m.input.Read(buffer[:min(len(buffer), 64<<10)])
	m.total += n
	m.inToken += n
	return n, err
}
