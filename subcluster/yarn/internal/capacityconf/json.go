package capacityconf

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"

	"github.com/go-json-experiment/json/jsontext"
)

const maxJSONDepth = 32

// parseJSON takes the one set of properties that names root's queues, wherever the document keeps it. A set is
// an object of keys and values, as from Ambari, or a list of names and values, as from /scheduler-conf.
func (l *loader) parseJSON(content []byte) error {
	finder := setFinder{decoder: jsontext.NewDecoder(bytes.NewBuffer(content), jsontext.AllowDuplicateNames(true))}
	_, _, err := finder.value()
	if rest := bytes.TrimSpace(content[finder.decoder.InputOffset():]); err == nil && len(rest) > 0 {
		err = errors.New("more text follows the end of the document")
	}
	if fault, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		err = fault.Err
	}
	if err != nil {
		return fmt.Errorf("line %d: not valid JSON: %w", 1+bytes.Count(content[:finder.decoder.InputOffset()], []byte("\n")), err)
	}
	for _, set := range finder.sets {
		if !maps.Equal(set, finder.sets[0]) {
			return fmt.Errorf("it holds %d versions of the configuration; ask Ambari for one tag", len(finder.sets))
		}
		l.properties = set
	}
	return nil
}

type setFinder struct {
	decoder *jsontext.Decoder
	sets    []properties
}

func (f *setFinder) offer(set properties) {
	if _, found := set[prefix+"root.queues"]; found {
		f.sets = append(f.sets, set)
	} else if _, found := set[prefix+"root.auto-queue-creation-v2.enabled"]; found {
		f.sets = append(f.sets, set)
	}
}

// value reads one value, and returns its text or, for an object, the text of its members.
func (f *setFinder) value() (text string, members properties, err error) {
	token, err := f.decoder.ReadToken()
	switch kind := token.Kind(); {
	case err != nil || kind == 'n':
		return "", nil, err
	case f.decoder.StackDepth() > maxJSONDepth:
		return "", nil, fmt.Errorf("past the limit of %d levels", maxJSONDepth)
	case kind == '{':
		members, err = f.object()
		return "", members, err
	case kind == '[':
		return "", nil, f.list()
	}
	return token.String(), nil, nil
}

func (f *setFinder) object() (properties, error) {
	members := properties{}
	for f.decoder.PeekKind() != '}' {
		name, _, err := f.value()
		switch {
		case err != nil:
		case name == "properties_attributes": // Ambari says here, under the same keys, which are final.
			err = f.decoder.SkipValue()
		default:
			members[name], _, err = f.value()
		}
		if err != nil {
			return nil, err
		}
	}
	f.offer(members)
	_, err := f.decoder.ReadToken()
	return members, err
}

func (f *setFinder) list() error {
	entries := newLoader()
	for f.decoder.PeekKind() != ']' {
		_, entry, err := f.value()
		if err != nil {
			return err
		}
		entries.set(cmp.Or(entry["name"], entry["key"]), entry["value"], false)
	}
	f.offer(entries.properties)
	_, err := f.decoder.ReadToken()
	return err
}
