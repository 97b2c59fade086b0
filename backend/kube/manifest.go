package kube

import (
	"context"
	"slices"
	"strings"

	"github.com/kelpie-tui/kelpie/internal/jsondoc"
	"github.com/kelpie-tui/kelpie/internal/secret"
)

// Manifest returns an object as YAML for people, and the secrets that were masked in it.
func (c *Client) Manifest(ctx context.Context, ref Ref) (string, secret.Values, error) {
	body, err := c.JSON(ctx, ref)
	if err != nil {
		return "", nil, err
	}
	object, err := jsondoc.Parse(body)
	if err != nil {
		return "", nil, err
	}
	var found secret.Values
	tidy(object, &found)
	text, err := object.YAML()
	return found.Mask(text), found, err
}

func tidy(node *jsondoc.Node, found *secret.Values) {
	// Both only repeat the object, and the second would repeat its secrets.
	node.Children = slices.DeleteFunc(node.Children, func(n *jsondoc.Node) bool {
		return n.Name == "managedFields" || n.Name == "kubectl.kubernetes.io/last-applied-configuration"
	})
	hide := func(name string, value *jsondoc.Node) {
		if value.Str() != "" && secret.Named(name) {
			found.Add(value.Text)
			value.Text = secret.Masked
		}
	}
	hide(node.Get("name").Str(), node.Get("value"))
	// In a container's arguments: --api-key VALUE.
	for i, item := range node.Items() {
		if flag := item.Str(); strings.HasPrefix(flag, "-") && !strings.Contains(flag, "=") && i+1 < len(node.Children) && !strings.HasPrefix(node.Children[i+1].Str(), "-") {
			hide(flag, node.Children[i+1])
		}
	}
	if node.Kind == jsondoc.String {
		node.Text = secret.Scrub(node.Text)
	}
	for _, child := range node.Children {
		tidy(child, found)
	}
}
