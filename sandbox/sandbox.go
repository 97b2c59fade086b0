// Package sandbox runs a throwaway cluster for the demo and the tests: a real kube-apiserver and etcd,
// with stand-ins for the kubelet, the workload controllers and the operator's network policy.
package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/go-logr/logr"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/kelpie-tui/kelpie/backend/fleet"
	"github.com/kelpie-tui/kelpie/backend/kube"
	"github.com/kelpie-tui/kelpie/backend/platform"
	"github.com/kelpie-tui/kelpie/internal/latch"
	"github.com/kelpie-tui/kelpie/sandbox/peers"
)

// Context is the name of the one context in the sandbox's kubeconfig.
const Context = "sandbox"

// Options choose what kind of cluster to start.
type Options struct {
	CRDs     []string // files or folders to install in place of the sandbox's own schemaless CRDs
	Progress io.Writer
}

// Cluster is a running sandbox.
type Cluster struct {
	client.WithWatch
	Kubeconfig string // the path of an administrator's kubeconfig
	Config     *rest.Config
	Authority  *Authority
	Issuer     *peers.Issuer

	env     *envtest.Environment
	dir     string
	kubelet *kubelet
	issuing *httptest.Server
	stop    context.CancelFunc
	running sync.WaitGroup
	changed latch.Latch // wakes the stand-ins

	operatorDown sync.Map // by namespace
	settled      sync.Map // the namespace/name of each workload whose pods have been made
}

var quiet = sync.OnceFunc(func() {
	log.SetLogger(logr.Discard())
	klog.SetLogger(logr.Discard())
})

// Start runs a new, empty cluster. It reads and writes no kubeconfig but its own.
func Start(ctx context.Context, o Options) (_ *Cluster, err error) {
	quiet()
	c := &Cluster{stop: func() {}, changed: latch.New(), env: &envtest.Environment{
		UseExistingCluster: new(false), CRDDirectoryPaths: o.CRDs, ErrorIfCRDPathMissing: true, ControlPlaneStartTimeout: 2 * time.Minute,
	}}
	if o.CRDs == nil {
		c.env.CRDs = schemalessCRDs()
	}
	if o.Progress == nil {
		o.Progress = os.Stderr
	}
	// envtest's range has room for only 254 Services. With no endpoint to advertise, it starts on a machine with no network.
	server := c.env.ControlPlane.GetAPIServer()
	server.Configure().Set("service-cluster-ip-range", "10.96.0.0/14").Set("advertise-address", "192.0.2.1").Set("endpoint-reconciler-type", "none").
		Set("shutdown-watch-termination-grace-period", "1s") // or an open watch holds up its end
	if err := provide(ctx, c.env, o.Progress); err != nil {
		return nil, err
	}
	if c.dir, err = os.MkdirTemp("", "kelpie-sandbox-"); err != nil {
		return nil, err
	}
	server.CertDir = c.dir // so that its keys outlast an Outage
	defer func() {
		if err != nil {
			err = errors.Join(err, c.Stop())
		}
	}()
	if c.Config, err = c.env.Start(); err != nil {
		return nil, fmt.Errorf("start the sandbox's API server: %w", err)
	}
	c.Config.WarningHandler = rest.NoWarnings{}
	if c.WithWatch, err = client.NewWithWatch(c.Config, client.Options{}); err != nil {
		return nil, err
	}
	if c.Kubeconfig, err = c.KubeconfigFor("on-call", "system:masters"); err != nil {
		return nil, err
	}
	if c.Authority, err = NewAuthority("example.org"); err != nil {
		return nil, err
	}
	c.issuing = httptest.NewUnstartedServer(nil)
	c.Issuer = peers.NewIssuer("http://" + c.issuing.Listener.Addr().String())
	c.issuing.Config.Handler = c.Issuer
	c.issuing.Start()
	if c.kubelet, err = startKubelet(ctx, c); err != nil {
		return nil, err
	}
	var lifetime context.Context
	lifetime, c.stop = context.WithCancel(context.WithoutCancel(ctx))
	c.running.Go(func() { c.control(lifetime) })
	return c, ctx.Err()
}

// KubeconfigFor returns the path of a kubeconfig for a user, who has only the rights of these groups.
func (c *Cluster) KubeconfigFor(name string, groups ...string) (string, error) {
	user, err := c.env.AddUser(envtest.User{Name: name, Groups: groups}, nil)
	if err != nil {
		return "", err
	}
	config, path := user.Config(), filepath.Join(c.dir, name+".kubeconfig")
	return path, clientcmd.WriteToFile(clientcmdapi.Config{
		CurrentContext: Context,
		Clusters:       map[string]*clientcmdapi.Cluster{Context: {Server: config.Host, CertificateAuthorityData: config.CAData}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {ClientCertificateData: config.CertData, ClientKeyData: config.KeyData}},
		Contexts:       map[string]*clientcmdapi.Context{Context: {Cluster: Context, AuthInfo: name}},
	}, path)
}

// Outage stops the API server, calls during, and starts it again at the same address.
func (c *Cluster) Outage(during func()) error {
	server := c.env.ControlPlane.GetAPIServer()
	if err := server.Stop(); err != nil {
		return err
	}
	during()
	return server.Start()
}

// Stop ends the cluster, and removes its files.
func (c *Cluster) Stop() error {
	c.stop()
	c.running.Wait()
	if c.issuing != nil {
		c.issuing.Close()
	}
	if c.kubelet != nil {
		c.kubelet.close()
	}
	return errors.Join(c.env.Stop(), os.RemoveAll(c.dir))
}

var (
	sandboxes      = kube.Resource{Group: fleet.Sandboxes.Group, Version: "v1alpha1", Kind: fleet.Sandboxes.Kind, Plural: fleet.Sandboxes.Plural}
	registrations  = kube.Resource{Group: "mcp.kuadrant.io", Version: "v1alpha1", Kind: "MCPServerRegistration", Plural: "mcpserverregistrations"}
	virtualServers = kube.Resource{Group: registrations.Group, Version: registrations.Version, Kind: "MCPVirtualServer", Plural: "mcpvirtualservers"}
	httpRoutes     = kube.Resource{Group: "gateway.networking.k8s.io", Version: "v1", Kind: "HTTPRoute", Plural: "httproutes"}
)

func schemalessCRDs() []*apiextensionsv1.CustomResourceDefinition {
	resources := []kube.Resource{sandboxes, registrations, virtualServers, httpRoutes}
	for _, spelling := range platform.Spellings {
		resources = append(resources, spelling.AgentCards(), spelling.AgentRuntimes())
	}
	var crds []*apiextensionsv1.CustomResourceDefinition
	for _, r := range resources {
		crds = append(crds, &apiextensionsv1.CustomResourceDefinition{
			// A group under k8s.io must say whether it is approved.
			ObjectMeta: metav1.ObjectMeta{Name: r.Plural + "." + r.Group, Annotations: map[string]string{"api-approved.kubernetes.io": "unapproved, a stand-in"}},
			Spec: apiextensionsv1.CustomResourceDefinitionSpec{
				Group: r.Group, Scope: apiextensionsv1.NamespaceScoped, Names: apiextensionsv1.CustomResourceDefinitionNames{Kind: r.Kind, Plural: r.Plural},
				Versions: []apiextensionsv1.CustomResourceDefinitionVersion{{
					Name: r.Version, Served: true, Storage: true,
					Subresources: &apiextensionsv1.CustomResourceSubresources{Status: &apiextensionsv1.CustomResourceSubresourceStatus{}},
					Schema:       &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: &apiextensionsv1.JSONSchemaProps{Type: "object", XPreserveUnknownFields: new(true)}},
				}},
			},
		})
	}
	return crds
}
