package schema

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/kelpie-tui/kelpie/internal/words"
)

// home is the address of the schema under check. It has no place on a disk or a network.
const home = "kelpie:///"

// compile reads a schema that names no draft as the newest that it is valid in, as many keep an older spelling of a keyword.
// One that is to check values is adapted, which makes the validator overlook a malformed keyword below the root.
func (b *budget) compile(schema *node, adapted bool) (*jsonschema.Schema, error) {
	var first error
	document := b.admit(schema, 0)
	for _, draft := range []*jsonschema.Draft{jsonschema.Draft2020, jsonschema.Draft2019, jsonschema.Draft4} {
		b.payToCompile(schema)
		c := jsonschema.NewCompiler()
		c.DefaultDraft(draft)
		c.UseLoader(noLoader{})
		c.UseRegexpEngine(func(source string) (jsonschema.Regexp, error) { return &pattern{source: source, budget: b}, nil })
		if adapted {
			c.RegisterVocabulary(&jsonschema.Vocabulary{URL: home + "adapt", Compile: b.adapt})
			c.AssertVocabs()
		}
		if err := c.AddResource(home, document); err != nil {
			return nil, err
		}
		compiled, err := c.Compile(home)
		if err == nil {
			return compiled, nil
		}
		malformed, ok := errors.AsType[*jsonschema.SchemaValidationError](err)
		if !ok {
			return nil, errors.New(words.Clip(strings.ReplaceAll(err.Error(), home, ""), 200))
		}
		if invalid, ok := errors.AsType[*jsonschema.ValidationError](malformed.Err); ok {
			err = fmt.Errorf("the schema is malformed: %s", b.faults(invalid)[0])
		}
		if first = cmp.Or(first, err); schema.Get("$schema") != nil {
			break
		}
	}
	return nil, first
}

// noLoader takes the place of the validator's own, which reads files.
type noLoader struct{}

func (noLoader) Load(address string) (any, error) {
	panic(notFetched(strings.TrimPrefix(address, home)))
}

// adapt is called with each subschema once its keywords are compiled.
func (b *budget) adapt(ctx *jsonschema.CompilerContext, keywords map[string]any) (jsonschema.SchemaExt, error) {
	b.spend(1)
	s := ctx.Enqueue(nil)
	// A format is the one hook that runs before a schema leads to others. The schema's own only describes.
	s.Format = &jsonschema.Format{Validate: b.toll(s)}
	// Under allOf, const and enum come after the toll, and a bad name has an error around it that gives the right place.
	if s.Const != nil || s.Enum != nil || s.PropertyNames != nil {
		s.AllOf = append(s.AllOf, &jsonschema.Schema{DraftVersion: s.DraftVersion, Const: s.Const, Enum: s.Enum, PropertyNames: s.PropertyNames})
		s.Const, s.Enum, s.PropertyNames = nil, nil, nil
	}
	// Generators write false as not: {}, and it should read the same.
	if not, ok := keywords["not"].(map[string]any); ok && len(not) == 0 && s.Not != nil {
		s.Bool = new(false)
	}
	// A limit past 63 bits wraps round, and no value is so long.
	for name, limit := range map[string]**int{"maxLength": &s.MaxLength, "maxItems": &s.MaxItems, "maxProperties": &s.MaxProperties} {
		number, _ := keywords[name].(json.Number)
		if n, _ := number.Float64(); n > math.MaxInt32 {
			*limit = nil
		}
	}
	return nil, nil
}
