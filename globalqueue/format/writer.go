package format

import (
	"bytes"
	"cmp"
	"fmt"

	"github.com/go-json-experiment/json"
	"go.yaml.in/yaml/v3"
)

// Syntax is the notation that a file is written in.
type Syntax string

// The notations.
const (
	JSON Syntax = "json"
	YAML Syntax = "yaml"
)

// writer lays out one JSON object with a row to a line, which suits people, grep and diff alike.
type writer struct {
	text  bytes.Buffer
	depth int
	// started is set once the innermost open list or object has a member.
	started bool
	err     error
}

func (w *writer) newLine() {
	w.text.WriteByte('\n')
	for range w.depth + 1 {
		w.text.WriteString("  ")
	}
}

// member begins a field, or an item of a list if name is empty.
func (w *writer) member(name string) {
	if w.text.Len() == 0 {
		w.text.WriteByte('{')
	}
	if w.started {
		w.text.WriteByte(',')
	}
	w.started = true
	w.newLine()
	if name != "" {
		w.text.WriteString(`"` + name + `": `)
	}
}

func (w *writer) open(name string, bracket byte) {
	w.member(name)
	w.text.WriteByte(bracket)
	w.depth++
	w.started = false
}

func (w *writer) close(bracket byte) {
	if w.depth--; w.started {
		w.newLine()
	}
	w.text.WriteByte(bracket)
	w.started = true
}

var sortedKeys = json.Deterministic(true)

func writeField[Value any](w *writer, name string, value Value) {
	w.member(name)
	w.err = cmp.Or(w.err, json.MarshalWrite(&w.text, value, sortedKeys))
}

func writeRows[Item, Row any](w *writer, name string, items []Item, newRow func(*Item) Row) {
	w.open(name, '[')
	var row Row
	for i := range items {
		row = newRow(&items[i])
		writeField(w, "", &row)
	}
	w.close(']')
}

func (w *writer) finish(syntax Syntax) ([]byte, error) {
	w.close('}')
	w.text.WriteByte('\n')
	switch {
	case w.err != nil:
		return nil, w.err
	case syntax == JSON:
		return w.text.Bytes(), nil
	case syntax == YAML:
		return jsonToYAML(w.text.Bytes())
	}
	return nil, fmt.Errorf("unknown syntax %q", syntax)
}

func jsonToYAML(text []byte) ([]byte, error) {
	var document yaml.Node
	if err := yaml.Unmarshal(text, &document); err != nil {
		return nil, err
	}
	restyle(document.Content[0])
	// Settings are what people edit, so each gets a line.
	if fields := document.Content[0].Content; fields[0].Value == "settings" {
		fields[1].Style = 0
	}
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	err := cmp.Or(encoder.Encode(&document), encoder.Close())
	return out.Bytes(), err
}

// restyle keeps what JSON had on one line in braces, and drops the quotes that YAML does not need.
func restyle(n *yaml.Node) {
	if n.Kind == yaml.ScalarNode || len(n.Content) > 0 && n.Content[0].Line > n.Line {
		n.Style = 0
	}
	for _, child := range n.Content {
		restyle(child)
	}
}
