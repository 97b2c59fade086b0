package mcp

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/kelpie-tui/kelpie/inspector/wire"
	"github.com/kelpie-tui/kelpie/internal/jsondoc"
	"github.com/kelpie-tui/kelpie/internal/words"
)

const maxPages, maxItems = 1000, 50_000

var errTooMany = fmt.Errorf("there are more items than the limit of %d", maxItems)

// Kind is one of the lists that a server has.
type Kind string

// The kinds, as the commands name them.
const (
	Tools     Kind = "tools"
	Resources Kind = "resources"
	Templates Kind = "templates"
	Prompts   Kind = "prompts"
)

// Kinds lists them all.
var Kinds = []Kind{Tools, Resources, Templates, Prompts}

// Capability names the one that declares the list.
func (k Kind) Capability() string {
	if k == Templates {
		return string(Resources)
	}
	return string(k)
}

// Noun is the word for one of them.
func (k Kind) Noun() string { return string(k[:len(k)-1]) }

// Verb is the command that uses one of them.
func (k Kind) Verb() string {
	return cmp.Or(map[Kind]string{Tools: "call", Prompts: "prompt"}[k], "read")
}

type page struct {
	Tools     []jsontext.Value `json:"tools"`
	Resources []jsontext.Value `json:"resources"`
	Templates []jsontext.Value `json:"resourceTemplates"`
	Prompts   []jsontext.Value `json:"prompts"`
	Next      string           `json:"nextCursor"`
}

// List returns the items of one kind from every page. With an error it returns those that it has read.
// A server that does not have such a list has no items.
func (s *Session) List(ctx context.Context, kind Kind) (items []*Item, err error) {
	named, cursors, size := map[string]*Item{}, map[string]bool{}, 0
	for cursor := ""; err == nil; {
		var more []*Item
		cursors[cursor] = true
		more, cursor, err = s.page(ctx, kind, cursor)
		for _, item := range more {
			size += len(item.Raw)
			if twin := named[item.ID()]; twin == nil {
				named[item.ID()], items = item, append(items, item)
			} else if !bytes.Equal(twin.Raw, item.Raw) {
				item.Flags, items = append(item.Flags, "another "+kind.Noun()+" has the same name"), append(items, item)
			}
		}
		switch refusal, _ := errors.AsType[*wire.RPCError](err); {
		case err == nil && cursor == "", refusal != nil && refusal.Code == wire.MethodNotFound && !s.Info().Offers(kind.Capability()),
			refusal != nil && refusal.Code == wire.MethodNotFound && kind == Templates:
			return items, nil
		case err != nil:
		case cursors[cursor]:
			err = fmt.Errorf("the server's pages go round in a loop after %s", words.Count(len(cursors), "page"))
		case len(cursors) >= maxPages:
			err = fmt.Errorf("there are more pages than the limit of %d", maxPages)
		case len(items) > maxItems:
			err = errTooMany
		case size > wire.MaxReply:
			err = &wire.TooLarge{What: "the list", Limit: wire.MaxReply}
		}
	}
	return items, fmt.Errorf("list %s: %w", kind, err)
}

func (s *Session) page(ctx context.Context, kind Kind, cursor string) (items []*Item, next string, err error) {
	var accepted map[string]bool // the tools whose headers the SDK can send; nil if it could not read the page
	raw, err := s.request(ctx, "", wire.Script{Command: []string{"mcp", string(kind)}}, func(ctx context.Context, l *link) (err error) {
		switch kind {
		case Resources:
			_, err = l.ListResources(ctx, &sdk.ListResourcesParams{Cursor: cursor})
		case Templates:
			_, err = l.ListResourceTemplates(ctx, &sdk.ListResourceTemplatesParams{Cursor: cursor})
		case Prompts:
			_, err = l.ListPrompts(ctx, &sdk.ListPromptsParams{Cursor: cursor})
		default:
			var result *sdk.ListToolsResult
			l.listed.Store(true)
			if result, err = l.ListTools(ctx, &sdk.ListToolsParams{Cursor: cursor}); err == nil {
				accepted = map[string]bool{}
				for _, tool := range result.Tools {
					accepted[tool.Name] = true
				}
			}
		}
		return err
	})
	if err != nil {
		return nil, "", err
	}
	var p page
	if json.Unmarshal(raw, &p, jsondoc.Lenient) != nil {
		return nil, "", fmt.Errorf("the result is not a list of %s: %s", kind, words.Clip(s.Wire.Log.Mask(string(raw)), 200))
	}
	listed := slices.Concat(p.Tools, p.Resources, p.Templates, p.Prompts)
	if len(listed) > maxItems {
		return nil, "", errTooMany
	}
	for _, raw := range listed {
		item := readItem(kind, s.Wire.Log.Keys().MaskJSON(raw))
		if accepted != nil && !accepted[item.Name] && item.sendsHeaders() {
			item.Flags = append(item.Flags, "an x-mcp-header in its schema is not valid, so clients of "+stateless+" must not call it")
			item.barred = s.Info().Revision >= stateless
		}
		items = append(items, item)
	}
	return items, p.Next, nil
}

// Lookup returns the item that a user names. A resource or a template need not be listed.
func (s *Session) Lookup(ctx context.Context, kind Kind, id string) (*Item, error) {
	if kind == Resources || kind == Templates {
		return Resource(id), nil
	}
	items, listErr := s.List(ctx, kind)
	item, err := find(items, kind, id)
	if err != nil {
		return nil, cmp.Or(listErr, err)
	}
	return item, nil
}

// find returns the item with that name or URI, or says which there are.
func find(items []*Item, kind Kind, id string) (*Item, error) {
	var ids []string
	for _, item := range items {
		if item.ID() == id {
			return item, nil
		}
		ids = append(ids, words.Clip(item.ID(), 100))
	}
	return nil, fmt.Errorf("it has no %s named %s; it offers %s", kind.Noun(), id, cmp.Or(words.Some(ids, 10), "none"))
}

// Complete returns the server's suggestions for an argument of a prompt or a template. arguments are those given so far.
func (s *Session) Complete(ctx context.Context, item *Item, name, typed string, arguments jsontext.Value) ([]string, error) {
	params := &sdk.CompleteParams{
		Ref: &sdk.CompleteReference{Type: "ref/prompt", Name: item.Name}, Argument: sdk.CompleteParamsArgument{Name: name, Value: typed},
		Context: &sdk.CompleteContext{Arguments: texts(arguments)},
	}
	if delete(params.Context.Arguments, name); item.Kind == Templates {
		params.Ref = &sdk.CompleteReference{Type: "ref/resource", URI: item.URI}
	}
	raw, err := s.request(ctx, "", wire.Script{Command: []string{"mcp", "complete"}, Operands: []string{item.ID(), name + "=" + typed}}, func(ctx context.Context, l *link) error {
		_, err := l.Complete(ctx, params)
		return err
	})
	if err != nil {
		return nil, err
	}
	var result struct {
		Completion struct {
			Values []string `json:"values"`
		} `json:"completion"`
	}
	if json.Unmarshal(s.Wire.Log.Secrets().MaskJSON(raw), &result, jsondoc.Lenient) != nil {
		return nil, fmt.Errorf("the result is not a list of completions: %s", words.Clip(s.Wire.Log.Mask(string(raw)), 200))
	}
	return result.Completion.Values, nil
}
