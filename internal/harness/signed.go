package harness

import (
	"bytes"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"

	"example.com/longhaul/internal/text"
)

// JSON is v in compact JSON, as replies and stored files spell it. It panics on a type
// that JSON cannot hold, which is a fault in the program.
func JSON(v any, options ...json.Options) []byte {
	data, err := json.Marshal(v, json.Deterministic(true), jsontext.AllowInvalidUTF8(true),
		jsonv1.OmitEmptyWithLegacySemantics(true), json.JoinOptions(options...))
	if err != nil {
		panic(err)
	}
	return data
}

// Signature makes an edit to a stored file show. It is a checksum of the file's path
// and values, so reformatting keeps it, and so does a new field that is left empty. It
// has no secret: it stops haste, not forgery.
type Signature struct {
	Sum string `json:"sum"`
}

func (s *Signature) signature() *Signature { return s }

type signable interface{ signature() *Signature }

func checksum(path string, v signable) string {
	s := v.signature()
	defer func(sum string) { s.Sum = sum }(s.Sum)
	s.Sum = ""
	return text.Digest(path, string(JSON(v)))
}

// sign sets v's checksum and returns the file to store at path.
func sign(path string, v signable) []byte {
	v.signature().Sum = checksum(path, v)
	return append(JSON(v, jsontext.WithIndent("  ")), '\n')
}

// decodeSigned returns the value stored at path, or nil unless longhaul wrote it there.
func decodeSigned[T any, P interface {
	*T
	signable
}](path string, data []byte) P {
	v := P(new(T))
	if json.Unmarshal(bytes.TrimPrefix(data, []byte("\ufeff")), v) != nil || v.signature().Sum != checksum(path, v) {
		return nil
	}
	return v
}

func now() time.Time { return time.Now().UTC().Truncate(time.Millisecond) }
