package document

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

// sizes reads list.item[].size, and skips all else.
func sizes(input io.Reader) ([]int64, error) {
	reader := NewReader(input)
	var found []int64
	for range reader.Each("list", 1) {
		for range reader.Each("item", 2) {
			for range reader.Each("size", 1) {
				found = append(found, reader.Int())
			}
		}
	}
	return found, reader.Finish()
}

func TestEveryShapeOfAList(t *testing.T) {
	const largest = 1<<63 - 1
	for text, want := range map[string][]int64{
		`{"list":{"item":[{"size":1},{"size":9223372036854775807}]}}`:              {1, largest},
		`{"list":{"item":{"size":"7"}}}`:                                           {7},
		`{"list":{"item":{"size":1},"item":{"size":2}}}`:                           {1, 2},
		`{"other":[[1,{"size":5}],{"list":{}}],"list":{"item":{"size":3,"x":[]}}}`: {3},
		`{"list":{"item":[]}}`:                                                     nil,
		`{"name":"\ud800","list":{"item":{"size":4}}}`:                             {4},
		`{"list":null}`: nil,
		`{"list":""}`:   nil,
		`<?xml version="1.0"?><!-- c --><list><item a="b"><size> 1 </size><x><size>5</size></x></item><item><size>2</size></item></list>`: {1, 2},
		`<list/>`: nil,
	} {
		utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
		if err != nil {
			t.Fatal(err)
		}
		for _, saved := range []string{text, "\ufeff" + text, "\r\n\r\n" + text + "\r\n\r\n", utf16} {
			if got, err := sizes(strings.NewReader(saved)); err != nil || !slices.Equal(got, want) {
				t.Errorf("%q: got %v, %v; want %v", saved, got, err, want)
			}
		}
	}
}

func TestNonsenseIsNamed(t *testing.T) {
	for text, want := range map[string]string{
		" \n":                                         "empty",
		"This is standby RM":                          `starts with "This is standby RM"`,
		`{"list":{"item":[{"size":1}`:                 "unexpected EOF",
		`<list><item>`:                                "unexpected EOF",
		`{"list":{"item":{"size":1.5}}}`:              `field size: "1.5" is not a whole number`,
		`{"list":{"item":{"size":{}}}}`:               "field size: it holds more fields",
		`<list><item><size><a/></size></item></list>`: "field size: it holds more fields",
		`{"list":null}{"list":null}`:                  "more text follows",
		`{"list":{"item":[1,2,3]}}`:                   "field item: past the limit of 2 entries",
		`{"list":NaN}`:                                "not valid JSON at byte 8",
		`<list/><list/>`:                              "more text follows",
		strings.Repeat(`{"a":`, 5000):                 "limit of 512 levels",
		strings.Repeat(`<a>`, 5000):                   "limit of 512 levels",
		`<!DOCTYPE l [<!ENTITY e "1">]><list><item><size>&e;</size></item></list>`: "entity",
	} {
		if _, err := sizes(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60q: got %v, want %q", text, err, want)
		}
	}
}

// endless repeats a byte, and counts how many were taken.
type endless struct {
	fill  byte
	taken int
}

func (e *endless) Read(buffer []byte) (int, error) {
	for i := range buffer {
		buffer[i] = e.fill
	}
	e.taken += len(buffer)
	return len(buffer), nil
}

func TestAnEndlessValueIsRefusedEarly(t *testing.T) {
	for start, fill := range map[string]byte{`{"a":"`: 'x', `<a>`: 'x', `{"a":`: ' ', ``: ' '} {
		rest := &endless{fill: fill}
		_, err := sizes(io.MultiReader(strings.NewReader(start), rest))
		if err == nil || !strings.Contains(err.Error(), "limit of 4 MiB") || rest.taken > 2*MaxValueBytes {
			t.Errorf("%q: got %v after %d bytes", start, err, rest.taken)
		}
	}
}

func TestTheWholeIsLimitedToo(t *testing.T) {
	file, err := os.Create(filepath.Join(t.TempDir(), "large"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	if err := file.Truncate(MaxBytes + 1); err != nil {
		t.Fatal(err)
	}
	if _, err := sizes(file); !errors.Is(err, ErrTooLarge) {
		t.Errorf("a large file: %v", err)
	}
	rest := &endless{fill: 'x'}
	meter := &meter{input: rest, total: MaxBytes - 10}
	if _, err := io.Copy(io.Discard, meter); err == nil || !strings.Contains(err.Error(), "limit of 512 MiB") {
		t.Errorf("got %v after %d bytes", err, rest.taken)
	}
}
