package wiring

import (
	"cmp"
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/kelpie-tui/kelpie/backend/fleet"
	"github.com/kelpie-tui/kelpie/backend/kube"
)

// Value is that of one variable.
type Value struct {
	Text, From string
	Unknown    string // why it cannot be told
	Doubt      string // a whole Secret in the environment may set it
	Missing    string // what it refers to that does not exist, so that no pod starts
}

func (t *Tracer) configMap(ctx context.Context, namespace, name, key string, optional *bool) (v Value, found bool) {
	from := "ConfigMap " + name
	settings, err := once(t, "configmap "+namespace+"/"+name, func() (*corev1.ConfigMap, error) {
		return kube.Get[corev1.ConfigMap](ctx, t.cluster.Client, kube.ConfigMaps.Named(namespace, name))
	})
	switch {
	case kube.IsNotFound(err):
		return Value{From: from, Missing: "the " + from + " does not exist"}, optional == nil || !*optional
	case err != nil:
		return Value{From: from, Unknown: err.Error()}, true
	}
	text, found := settings.Data[key]
	return Value{Text: text, From: from}, found
}

// Variable returns what the workload's containers get under that name. As in a pod, env wins over envFrom, and the later over the earlier.
func (t *Tracer) Variable(ctx context.Context, w *fleet.Spec, name string) (v Value, set bool) {
	for _, env := range slices.Backward(w.Env.Vars) {
		switch from := env.ValueFrom; {
		case env.Name != name:
		case from == nil && strings.Contains(env.Value, "$("):
			return Value{Unknown: "it is put together from other variables"}, true
		case from == nil:
			return Value{Text: env.Value}, true
		case from.ConfigMapKeyRef != nil:
			ref := from.ConfigMapKeyRef
			if v, set = t.configMap(ctx, w.Namespace, ref.Name, ref.Key, ref.Optional); set {
				return v, true
			} else if ref.Optional == nil || !*ref.Optional {
				return Value{From: v.From, Missing: "the " + v.From + " has no key " + ref.Key}, true
			}
		case from.SecretKeyRef != nil:
			return Value{From: "Secret " + from.SecretKeyRef.Name, Unknown: name + " comes from the Secret " + from.SecretKeyRef.Name + ", which kelpie does not read"}, true
		default:
			return Value{Unknown: "it comes from a field of the pod"}, true
		}
	}
	var unset Value
	for _, from := range slices.Backward(w.Env.From) {
		if key, fits := strings.CutPrefix(name, from.Prefix); fits && from.ConfigMapRef != nil {
			if v, set = t.configMap(ctx, w.Namespace, from.ConfigMapRef.Name, key, from.ConfigMapRef.Optional); set {
				v.Doubt = unset.Doubt
				return v, true
			}
		} else if fits && from.SecretRef != nil && unset.From == "" {
			unset = Value{From: "Secret " + from.SecretRef.Name, Doubt: "the Secret " + from.SecretRef.Name + " may set " + name + ", and kelpie does not read it"}
		}
	}
	return unset, false
}

// Tools returns the addresses in MCP_URL and MCP_URLS. If there is none, but a whole Secret is in the environment, that is one unknown.
func (t *Tracer) Tools(ctx context.Context, w *fleet.Spec) (links []Link) {
	var unset Value
	for _, name := range fleet.ToolVariables {
		if v, set := t.Variable(ctx, w, name); set {
			links = append(links, t.Follow(ctx, w, v)...)
		} else {
			unset = cmp.Or(unset, v)
		}
	}
	if links == nil && unset.Doubt != "" {
		return []Link{{From: unset.From, End: Unknown, Why: unset.Doubt}}
	}
	return slices.Compact(links)
}
