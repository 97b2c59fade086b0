package e2e

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"

	"k8s.io/client-go/rest"
)

// behind returns the site as seen through a proxy, whose handler may pass each request on to the API server or not.
func (s *site) behind(handle func(w http.ResponseWriter, r *http.Request, server http.Handler)) (*site, *httptest.Server) {
	s.t.Helper()
	config := rest.CopyConfig(s.Config)
	config.NextProtos = []string{"http/1.1"} // which a port-forward needs
	transport, err := rest.TransportFor(config)
	s.must(err)
	address, err := url.Parse(config.Host)
	s.must(err)
	forward := &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(address) }, Transport: transport, FlushInterval: -1, ErrorLog: log.New(io.Discard, "", 0)}
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { handle(w, r, forward) }))
	s.t.Cleanup(func() { _ = proxy.Config.Close() })
	return s.at(proxy.URL), proxy
}

// at returns the site with a kubeconfig for that server.
func (s *site) at(server string) *site {
	return s.with(writeFile(s.t, "kubeconfig", fmt.Appendf(nil,
		"{apiVersion: v1, kind: Config, current-context: other, clusters: [{name: c, cluster: {server: %q}}], contexts: [{name: other, context: {cluster: c}}]}", server)))
}

// changesCluster reports whether a request is a real write.
func changesCluster(r *http.Request) bool {
	return r.Method != http.MethodGet && !r.URL.Query().Has("dryRun") && !strings.HasSuffix(r.URL.Path, "reviews") && !strings.HasSuffix(r.URL.Path, "/portforward")
}
