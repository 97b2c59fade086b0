// Package catalog asks the fleet's tools, and the MCP Gateway, what they offer now.
package catalog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kelpie-tui/kelpie/backend/fleet"
	"github.com/kelpie-tui/kelpie/backend/kube"
	"github.com/kelpie-tui/kelpie/backend/target"
	"github.com/kelpie-tui/kelpie/inspector/mcp"
	"github.com/kelpie-tui/kelpie/internal/jsondoc"
	"github.com/kelpie-tui/kelpie/internal/needle"
)

const listTimeout = 15 * time.Second

// Offer is what one workload serves.
type Offer struct {
	Workload *fleet.Workload
	Tools    []*mcp.Item
	Err      error // why Tools is not all
}

// Idle reports whether the workload serves nothing by design.
func (o Offer) Idle() bool { return o.Err != nil && o.Workload.Replicas == 0 }

// Offers lists the tools of every MCP server among the workloads, and hands each over as it comes. It runs none.
func Offers(ctx context.Context, c *kube.Client, workloads []*fleet.Workload, o target.Options, each func(Offer)) {
	target.Each(ctx, c, workloads, fleet.Tool, func(w *fleet.Workload, find target.Finder) Offer {
		tools, err := toolsOf(ctx, func(ctx context.Context) (*target.Target, error) {
			route, err := find(ctx)
			if err != nil {
				return nil, err
			}
			return route.Target(o.Looking()), nil
		})
		return Offer{w, tools, err}
	}, each)
}

func toolsOf(ctx context.Context, reach func(context.Context) (*target.Target, error)) (tools []*mcp.Item, err error) {
	limited, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	defer func() {
		if err != nil && errors.Is(limited.Err(), context.DeadlineExceeded) && ctx.Err() == nil {
			err = fmt.Errorf("it did not list its tools within %s", listTimeout)
		}
	}()
	server, err := reach(limited)
	if err != nil {
		return nil, err
	}
	defer server.Close()
	session, err := mcp.Connect(limited, server.Client, mcp.Options{})
	if err != nil {
		return nil, err
	}
	defer session.Close()
	return session.List(limited, mcp.Tools)
}

// Function is one tool of one workload.
type Function struct {
	Workload *fleet.Workload
	*mcp.Item
}

// Functions returns the tools of all offers by name, so that namesakes stand together.
func Functions(offers []Offer) (all []Function) {
	for _, offer := range offers {
		for _, tool := range offer.Tools {
			all = append(all, Function{offer.Workload, tool})
		}
	}
	slices.SortStableFunc(all, func(a, b Function) int {
		return cmp.Or(strings.Compare(a.Name, b.Name), strings.Compare(a.Workload.Namespace, b.Workload.Namespace), strings.Compare(a.Workload.Name, b.Workload.Name))
	})
	return all
}

// Filter returns the functions that have every word in their name, their description or their workload's name.
func Filter(all []Function, filter string) []Function {
	return needle.Best(needle.Filter(all, filter, func(f Function, word *needle.Needle) bool {
		return f.Mentions(word) || word.In(f.Workload.Key.String())
	}), filter, Function.ID)
}

// JSON returns the server's own object, with the fields namespace and workload added.
func (f Function) JSON() jsontext.Value {
	object, _ := jsondoc.Parse(f.Raw) // one that is too deep has only its name
	members := slices.DeleteFunc(object.Members(), func(n *jsondoc.Node) bool { return n.Name == "namespace" || n.Name == "workload" || n.Name == "name" })
	return (&jsondoc.Node{Kind: jsondoc.Object, Children: append([]*jsondoc.Node{
		jsondoc.Member("namespace", f.Workload.Namespace), jsondoc.Member("workload", f.Workload.Name), jsondoc.Member("name", f.Name),
	}, members...)}).JSON()
}
