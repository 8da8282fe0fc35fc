package document

import (
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json/jsontext"
)

type jsonSyntax struct {
	decoder *jsontext.Decoder
	meter   *meter
}

func newJSON(input io.Reader, meter *meter) *jsonSyntax {
	// Hadoop 2 repeats names within one object, and a Java string, such as an application's name, may hold half a
	// surrogate pair.
	return &jsonSyntax{jsontext.NewDecoder(input, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)), meter}
}

func (s *jsonSyntax) next() (jsontext.Token, error) {
	s.meter.inToken = 0
	token, err := s.decoder.ReadToken()
	if fault, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		err = fmt.Errorf("not valid JSON at byte %d: %w", fault.ByteOffset, fault.Err)
	}
	return token, err
}

func (s *jsonSyntax) fields(visit func(string) error) error {
	token, err := s.next()
	switch {
	case err != nil:
		return err
	case token.Kind() == '[':
		// Only an array within an array gets here. Hadoop has none, so its elements go without a name.
		return s.elements("", visit)
	case token.Kind() != '{':
		return nil
	}
	for {
		if token, err = s.next(); err != nil || token.Kind() == '}' {
			return err
		}
		if err := s.field(token.String(), visit); err != nil {
			return err
		}
	}
}

// field visits a field once for each value that it holds.
func (s *jsonSyntax) field(name string, visit func(string) error) error {
	if s.decoder.PeekKind() != '[' {
		return visit(name)
	}
	if _, err := s.next(); err != nil {
		return err
	}
	return s.elements(name, visit)
}

func (s *jsonSyntax) elements(name string, visit func(string) error) error {
	for s.decoder.PeekKind() != ']' {
		if err := visit(name); err != nil {
			return err
		}
	}
	_, err := s.next()
	return err
}

func (s *jsonSyntax) text() (string, error) {
	token, err := s.next()
	switch {
	case err != nil || token.Kind() == 'n':
		return "", err
	case token.Kind() == '{' || token.Kind() == '[':
		return "", errNotText
	}
	return token.String(), nil
}

var errNotText = errors.New("it holds more fields where one value is expected")

func (s *jsonSyntax) end() error {
	if _, err := s.next(); !errors.Is(err, io.EOF) {
		return errTrailing
	}
	return nil
}
