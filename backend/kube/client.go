// Package kube is kelpie's connection to one Kubernetes API server.
package kube

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/transport"
	"k8s.io/klog/v2"
)

const dialTimeout = 5 * time.Second

// Options are kubectl's flags, and whether writes are allowed.
type Options struct {
	Kubeconfig    string
	Context       string
	As            string
	AsGroups      []string
	Namespaces    []string
	AllNamespaces bool
	ReadOnly      bool
	Console       bool // the screen is in use, so a credential plugin must not write on it unasked
}

// Client reads and writes objects. It is safe for concurrent use.
type Client struct {
	Context    string   // the kubeconfig context in use
	Namespaces []string // from the flags or the context; none means all
	Options    Options

	Contexts []string // all that the kubeconfig has
	Plugin   *Plugin  // nil unless there is one, and this is for a console

	link     atomic.Pointer[link]
	renewing sync.Mutex
	renewed  time.Time
}

// link is a connection with one set of credentials.
type link struct {
	config   *rest.Config
	rest     *rest.RESTClient
	sessions tls.ClientSessionCache
}

// client-go would log over the screen.
var quiet = sync.OnceFunc(func() { klog.SetLogger(logr.Discard()) })

func loadingRules(path string) *clientcmd.ClientConfigLoadingRules {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath, rules.MigrationRules = path, nil
	return rules
}

// Contexts returns the names in the kubeconfig at that path, or in the usual one, if it can be read.
func Contexts(path string) []string {
	file, err := loadingRules(path).Load()
	if err != nil {
		return nil
	}
	return slices.Collect(maps.Keys(file.Contexts))
}

// Connect reads the kubeconfig. It makes no request.
func Connect(o Options) (*Client, error) {
	quiet()

	rules := loadingRules(o.Kubeconfig)
	overrides := &clientcmd.ConfigOverrides{CurrentContext: o.Context}
	overrides.AuthInfo.Impersonate, overrides.AuthInfo.ImpersonateGroups = o.As, o.AsGroups
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, overrides)
	file, err := loader.RawConfig()
	if err != nil {
		return nil, fmt.Errorf("cannot read the kubeconfig: %w; fix it, or name another with --kubeconfig", err)
	}
	c := &Client{Context: cmp.Or(o.Context, file.CurrentContext), Options: o, Contexts: slices.Sorted(maps.Keys(file.Contexts))}
	config, err := loader.ClientConfig()
	switch {
	case err != nil && len(file.Contexts) > 0 && file.Contexts[c.Context] == nil:
		return nil, fmt.Errorf("the kubeconfig has no context %q; choose one with --context: %s", c.Context, strings.Join(c.Contexts, ", "))
	case err != nil && len(file.Contexts) > 0 && file.Clusters[file.Contexts[c.Context].Cluster] == nil:
		return nil, fmt.Errorf("the context %s names the cluster %q, which the kubeconfig does not have", c.Context, file.Contexts[c.Context].Cluster)
	case clientcmd.IsEmptyConfig(err):
		return nil, fmt.Errorf("no kubeconfig names a cluster (looked in %s); set KUBECONFIG or pass --kubeconfig, or try `make demo` in a checkout",
			strings.Join(rules.GetLoadingPrecedence(), ", "))
	case err != nil:
		return nil, fmt.Errorf("cannot use the kubeconfig: %w", err)
	}

	if !o.AllNamespaces {
		c.Namespaces = o.Namespaces
		if current := file.Contexts[c.Context]; len(c.Namespaces) == 0 && current != nil && current.Namespace != "" {
			c.Namespaces = []string{current.Namespace}
		}
	}
	if c.Namespaces, err = CheckNamespaces(c.Namespaces); err != nil {
		return nil, err
	}
	c.Context = cmp.Or(c.Context, "in-cluster")
	return c, c.open(config)
}

// renew takes the credentials that the kubeconfig has now, if they are for the same server. It is for after a refusal.
func (c *Client) renew() {
	c.renewing.Lock()
	defer c.renewing.Unlock()
	if time.Since(c.renewed) < time.Second {
		return
	}
	o := c.Options
	o.Context, c.renewed = c.Context, time.Now()
	if fresh, err := Connect(o); err == nil && fresh.Server() == c.Server() {
		utilnet.CloseIdleConnectionsFor(c.link.Swap(fresh.link.Load()).rest.Client.Transport)
	}
}

// CheckNamespaces returns names sorted and without repeats, or says which cannot be a namespace.
func CheckNamespaces(names []string) ([]string, error) {
	var checked []string
	for _, name := range names {
		if name = strings.TrimSpace(name); len(validation.IsDNS1123Label(name)) > 0 {
			return nil, fmt.Errorf("%q cannot be a namespace: use lower-case letters, digits and hyphens", name)
		}
		checked = append(checked, name)
	}
	slices.Sort(checked)
	return slices.Compact(checked), nil
}

func (c *Client) open(config *rest.Config) (err error) {
	// Only the kinds that are listed in bulk: client-go's full scheme doubles the start-up time.
	scheme := runtime.NewScheme()
	kinds := runtime.NewSchemeBuilder(corev1.AddToScheme, appsv1.AddToScheme, batchv1.AddToScheme, networkingv1.AddToScheme)
	if err := kinds.AddToScheme(scheme); err != nil {
		return err
	}
	config.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	config.UserAgent = "kelpie"
	config.QPS = -1 // the server's own priority and fairness applies
	config.WarningHandler = rest.NoWarnings{}
	config.Dial = (&net.Dialer{Timeout: dialTimeout, KeepAlive: 30 * time.Second}).DialContext
	if u, err := url.Parse(config.Host); err == nil && net.ParseIP(u.Hostname()).IsLoopback() {
		config.DisableCompression = true // it costs both ends more than it saves
	}
	l := &link{config: config, sessions: tls.NewLRUClientSessionCache(1)}
	main := l.withSessions(writeOnly{l.sessions})
	if config.ExecProvider != nil && c.Options.Console {
		if c.Plugin, err = plugin(); err != nil {
			return err
		}
		main.Wrap(func(inner http.RoundTripper) http.RoundTripper { return counting{inner, c.Plugin, -1} })
		// client-go gives a plugin the stderr that it finds now, and has no other way to name one.
		defer func(own *os.File) { os.Stderr = own }(os.Stderr)
		os.Stderr = c.Plugin.stderr
	}
	if l.rest, err = rest.UnversionedRESTClientFor(main); err != nil {
		return fmt.Errorf("cannot use the kubeconfig: %w", err)
	} else if c.Plugin != nil {
		l.rest.Client.Transport = counting{l.rest.Client.Transport, c.Plugin, 1}
	}
	c.link.Store(l)
	return nil
}

// Server returns the address of the API server.
func (c *Client) Server() string { return c.link.Load().config.Host }

// Config returns what a port-forward needs to authenticate. Each has a connection of its own, so it resumes a TLS session to spare the handshake.
func (c *Client) Config() *rest.Config {
	l := c.link.Load()
	return l.withSessions(l.sessions)
}

// writeOnly gives the tunnels a session. The main connection resumes none, so that it always shows the current certificate.
type writeOnly struct{ tls.ClientSessionCache }

func (writeOnly) Get(string) (*tls.ClientSessionState, bool) { return nil, false }

func (l *link) withSessions(sessions tls.ClientSessionCache) *rest.Config {
	config := rest.CopyConfig(l.config)
	config.WrapTransport = transport.Wrappers(func(inner http.RoundTripper) http.RoundTripper {
		if settings, _ := utilnet.TLSClientConfig(inner); settings != nil { // plain HTTP has none
			settings.ClientSessionCache = sessions
		}
		return inner
	}, config.WrapTransport)
	return config
}

// URL returns the address of an object's subresource.
func (c *Client) URL(ref Ref, subresource string) *url.URL {
	return c.request("GET", ref).SubResource(subresource).URL()
}

// SignIn runs the kubeconfig's credential plugin, if it has one, while the plugin can prompt on the terminal.
func (c *Client) SignIn(stderr io.Writer) error {
	if c.Plugin == nil {
		return nil
	}
	defer c.Plugin.show(stderr)()
	ctx, cancel := context.WithTimeout(context.Background(), time.Second) // for the server; client-go gives a plugin all the time that it takes
	defer cancel()
	if _, err := c.Version(ctx); err != nil && strings.Contains(err.Error(), "credential plugin") {
		return err
	}
	return nil // the console reports any other fault, and retries
}
