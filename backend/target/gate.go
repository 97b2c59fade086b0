package target

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/url"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kelpie-tui/kelpie/backend/fleet"
	"github.com/kelpie-tui/kelpie/backend/kube"
	"github.com/kelpie-tui/kelpie/backend/platform"
	"github.com/kelpie-tui/kelpie/inspector/auth"
	"github.com/kelpie-tui/kelpie/internal/words"
)

// NeedOf returns what a workload asks of a token. What cannot be read stays unknown.
func NeedOf(ctx context.Context, c *kube.Client, w *fleet.Spec) auth.Need {
	need := identity(w)
	need.Issuer, _ = platform.Issuer(ctx, c, w.Namespace)
	if operator, _ := platform.FindOperator(ctx, c); operator != nil {
		need.Domain = operator.Domain
	}
	return need
}

func identity(w *fleet.Spec) auth.Need {
	return auth.Need{Namespace: w.Namespace, Name: w.Name, ServiceAccount: cmp.Or(w.ServiceAccount, "default")}
}

// Need implements auth.Gate.
func (r *Route) Need(ctx context.Context) auth.Need { return NeedOf(ctx, r.client, r.workload) }

func (r *Route) end() (*fleet.Pod, int32) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.pod, r.port
}

// Complaint implements auth.Gate. The log has no request id, so with other callers it may be another's.
func (r *Route) Complaint(ctx context.Context, message string, since time.Time) (complaint string) {
	pod, _ := r.end()
	if pod.Sidecar == nil {
		return ""
	}
	log, err := r.client.Logs(ctx, pod.Namespace, pod.Name, kube.LogOptions{Container: pod.Sidecar.Container, Tail: 200, Within: time.Since(since) + time.Second})
	if err != nil {
		return ""
	}
	defer log.Close()
	for lines := bufio.NewScanner(log); lines.Scan(); {
		complaint = cmp.Or(auth.Complaint(lines.Text(), message), complaint)
	}
	return complaint
}

// Sidecar returns the name of the sidecar in the route's pod, or "".
func (r *Route) Sidecar() string {
	if pod, _ := r.end(); pod.Sidecar != nil {
		return pod.Sidecar.Container
	}
	return ""
}

// Skip is a way in which a route gets past a sidecar.
type Skip struct {
	Why    string // a clause; "" if it does not
	ForAll bool   // so does every caller in the cluster
}

// Skips says whether the route gets past the pod's sidecar.
func (r *Route) Skips() Skip {
	switch pod, port := r.end(); {
	case pod.Sidecar == nil:
	case !pod.Sidecar.Guarded:
		return Skip{Why: "its sidecar gets traffic by a redirect, which a port-forward skips"}
	case slices.Contains(pod.Sidecar.AppPorts, port):
		return Skip{fmt.Sprintf("its Service targets the app's own port %d, so every caller skips the sidecar", port), true}
	}
	return Skip{}
}

// Caution returns a sentence if a success on this target proves nothing about authentication, and else "".
func (t *Target) Caution() string {
	if t.route == nil || t.route.Skips().Why == "" {
		return ""
	}
	return words.Sentence(t.route.Skips().Why) + " A success here proves nothing about authentication."
}

// Route returns the way to a workload or the gateway, or nil for a URL.
func (t *Target) Route() *Route { return t.route }

// Port returns the Service's port that the route takes.
func (r *Route) Port() corev1.ServicePort { return r.servicePort }

// secure makes the URL and the settings fit a workload that speaks TLS. Its certificate must name its Service, or its SPIFFE ID.
func (r *Route) secure(u *url.URL, c *auth.Credentials) {
	port := r.servicePort
	if port.Name != "https" && *cmp.Or(port.AppProtocol, new("")) != "https" && (c.TLS == nil || c.TLS.Certificates == nil) {
		return
	}
	u.Scheme, c.TLS = "https", cmp.Or(c.TLS, new(tls.Config)).Clone()
	hosts, roots := fleet.Hosts(r.workload.Namespace, r.Service.Name), c.TLS.RootCAs
	c.TLS.ServerName, c.TLS.InsecureSkipVerify = hosts[0], true // crypto/tls would check one name only
	c.TLS.VerifyConnection = func(state tls.ConnectionState) error {
		leaf, options := state.PeerCertificates[0], x509.VerifyOptions{Roots: roots, Intermediates: x509.NewCertPool()}
		for _, cert := range state.PeerCertificates[1:] {
			options.Intermediates.AddCert(cert)
		}
		if !slices.ContainsFunc(leaf.URIs, func(id *url.URL) bool { return identity(r.workload).Accepts(id.String()) }) &&
			!slices.ContainsFunc(hosts, func(host string) bool { return leaf.VerifyHostname(host) == nil }) {
			options.DNSName = hosts[0] // for the error
		}
		_, err := leaf.Verify(options)
		return err
	}
}
