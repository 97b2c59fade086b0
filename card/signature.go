package card

import (
	"encoding/base64"
	"errors"
	"fmt"

	"github.com/kelpie-tui/kelpie/internal/jsondoc"
)

// Signature is what one entry of the card's signatures claims. Nothing in it has been checked.
type Signature struct {
	Algorithm      string `json:"algorithm"`
	KeyID          string `json:"keyId"`
	KeyUnprotected bool   `json:"keyIdUnprotected,omitzero"` // the key id is outside the signed header
	Certificates   int    `json:"certificates"`

	protected, value string
	header           *jsondoc.Node
	err              error // why the entry cannot be read
}

func readSignature(entry object) Signature {
	s := Signature{protected: entry.text("protected"), value: entry.text("signature")}
	if s.header, s.err = readHeader(s.protected); s.err != nil {
		entry.problem(entry.at("protected"), "%v", s.err)
	}
	s.Algorithm, s.KeyID, s.Certificates = s.header.Get("alg").Str(), s.header.Get("kid").Str(), len(s.header.Get("x5c").Items())
	if s.KeyID == "" {
		s.KeyID = entry.object("header").text("kid")
		s.KeyUnprotected = s.KeyID != ""
	}
	return s
}

func readHeader(protected string) (*jsondoc.Node, error) {
	if protected == "" {
		return nil, errors.New("is missing")
	}
	text, err := base64.RawURLEncoding.DecodeString(protected)
	if err != nil {
		return nil, errors.New("is not unpadded base64url")
	}
	header, err := jsondoc.Parse(text)
	switch {
	case err != nil:
		return nil, fmt.Errorf("is %w", err)
	case header.Kind != jsondoc.Object:
		return nil, fmt.Errorf("holds %s, not an object", header.Kind)
	}
	return header, nil
}
