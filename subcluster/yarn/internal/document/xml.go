package document

import (
	"encoding/xml"
	"errors"
	"io"
	"strings"
)

// xmlSyntax treats elements as fields and ignores attributes. The root element is the document's one field.
type xmlSyntax struct {
	decoder *xml.Decoder
	meter   *meter
	opened  bool
}

func newXML(input io.Reader, meter *meter) *xmlSyntax {
	decoder := xml.NewDecoder(input)
	// The input is UTF-8 by now, whatever a file that was saved again still declares.
	decoder.CharsetReader = func(_ string, input io.Reader) (io.Reader, error) { return input, nil }
	return &xmlSyntax{decoder: decoder, meter: meter}
}

func (s *xmlSyntax) fields(visit func(string) error) error {
	outermost := !s.opened
	s.opened = true
	for {
		s.meter.inToken = 0
		token, err := s.decoder.Token()
		if err != nil {
			return err
		}
		switch token := token.(type) {
		case xml.StartElement:
			if err := visit(token.Name.Local); err != nil || outermost {
				return err
			}
		case xml.EndElement:
			return nil
		}
	}
}

func (s *xmlSyntax) text() (string, error) {
	var text strings.Builder
	for {
		token, err := s.decoder.Token()
		if err != nil {
			return "", err
		}
		switch token := token.(type) {
		case xml.CharData:
			text.Write(token)
		case xml.StartElement:
			return "", errNotText
		case xml.EndElement:
			return text.String(), nil
		}
	}
}

func (s *xmlSyntax) end() error {
	for {
		token, err := s.decoder.Token()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if _, element := token.(xml.StartElement); element || err != nil {
			return errTrailing
		}
	}
}
