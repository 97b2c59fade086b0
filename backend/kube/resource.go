package kube

import (
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
)

// Resource names a kind of object in one API version.
type Resource struct {
	Group, Version, Kind, Plural string
}

// The built-in resources that kelpie uses.
var (
	Pods            = Resource{"", "v1", "Pod", "pods"}
	Services        = Resource{"", "v1", "Service", "services"}
	ConfigMaps      = Resource{"", "v1", "ConfigMap", "configmaps"}
	Namespaces      = Resource{"", "v1", "Namespace", "namespaces"}
	Events          = Resource{"", "v1", "Event", "events"}
	Deployments     = Resource{"apps", "v1", "Deployment", "deployments"}
	StatefulSets    = Resource{"apps", "v1", "StatefulSet", "statefulsets"}
	Jobs            = Resource{"batch", "v1", "Job", "jobs"}
	NetworkPolicies = Resource{"networking.k8s.io", "v1", "NetworkPolicy", "networkpolicies"}
)

// APIVersion returns the resource's group and version as manifests write them.
func (r Resource) APIVersion() string {
	if r.Group == "" {
		return r.Version
	}
	return r.Group + "/" + r.Version
}

// Named returns a reference to one object.
func (r Resource) Named(namespace, name string) Ref { return Ref{r, namespace, name} }

// In returns a query for the objects of one namespace, or of all when it is empty.
func (r Resource) In(namespace string) Query { return Query{Resource: r, Namespace: namespace} }

func (r Resource) root() string {
	if r.Group == "" {
		return "/api/" + r.Version
	}
	return "/apis/" + r.APIVersion()
}

// Ref names one object.
type Ref struct {
	Resource
	Namespace, Name string
}

func (r Ref) String() string {
	if r.Namespace == "" {
		return r.Kind + " " + r.Name
	}
	return r.Kind + " " + r.Namespace + "/" + r.Name
}

// Query names a set of objects.
type Query struct {
	Resource
	Older          []string // versions to try when Version is not served
	Namespace      string
	Labels, Fields string // selectors

	cached bool // the server may answer from its cache, as it does for any controller that goes on to watch
}

// Labelled returns q narrowed by a label selector.
func (q Query) Labelled(selector string) Query {
	if q.Labels != "" && selector != "" {
		q.Labels += ","
	}
	q.Labels += selector
	return q
}

func (c *Client) request(verb string, ref Ref) *rest.Request {
	request := c.link.Load().rest.Verb(verb).AbsPath(ref.root()).NamespaceIfScoped(ref.Namespace, ref.Namespace != "").Resource(ref.Plural)
	if ref.Name != "" {
		request = request.Name(ref.Name)
	}
	return request
}

// Object is a pointer to a type that Kubernetes objects decode into: an API type, or a struct that embeds Meta.
type Object[T any] interface {
	*T
	GetNamespace() string
	GetName() string
	GetResourceVersion() string
}

// Meta is the part of a custom resource's metadata that kelpie reads. Skipping the rest makes large lists quick.
type Meta struct {
	Namespace       string            `json:"namespace"`
	Name            string            `json:"name"`
	UID             types.UID         `json:"uid"`
	ResourceVersion string            `json:"resourceVersion"`
	Generation      int64             `json:"generation"`
	Created         time.Time         `json:"creationTimestamp"`
	Annotations     map[string]string `json:"annotations"`
}

// GetNamespace implements Object.
func (m *Meta) GetNamespace() string { return m.Namespace }

// GetName implements Object.
func (m *Meta) GetName() string { return m.Name }

// GetResourceVersion implements Object.
func (m *Meta) GetResourceVersion() string { return m.ResourceVersion }
