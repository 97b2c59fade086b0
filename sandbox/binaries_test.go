package sandbox

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha512"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

// With no programs named and no micromamba, the sandbox comes from envtest's index. This one is local, and its programs lead to the real ones.
func TestItStartsFromADownloadAndLeavesNothing(t *testing.T) {
	installed, err := Start(t.Context(), Options{})
	if err != nil {
		t.Fatal(err)
	}
	programs := filepath.Dir(installed.env.ControlPlane.APIServer.Path)
	if err := installed.Stop(); err != nil {
		t.Fatal(err)
	}

	var archive bytes.Buffer
	zipped := gzip.NewWriter(&archive)
	files := tar.NewWriter(zipped)
	for _, name := range []string{"kube-apiserver", "etcd", "kubectl"} {
		script := fmt.Sprintf("#!/bin/sh\nexec '%s' \"$@\"\n", filepath.Join(programs, name))
		if err := files.WriteHeader(&tar.Header{Name: "envtest/" + name, Mode: 0o755, Size: int64(len(script))}); err != nil {
			t.Fatal(err)
		}
		fmt.Fprint(files, script)
	}
	files.Close()
	zipped.Close()
	index := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/archive" {
			_, _ = w.Write(archive.Bytes())
			return
		}
		fmt.Fprintf(w, "releases: {v%s: {envtest-v%[1]s-%s-%s.tar.gz: {hash: %x, selfLink: 'http://%s/archive'}}}",
			kubernetesVersion, runtime.GOOS, runtime.GOARCH, sha512.Sum512(archive.Bytes()), r.Host)
	}))
	defer index.Close()

	home, temp := t.TempDir(), t.TempDir()
	for name, value := range map[string]string{
		"ENVTEST_INDEX": index.URL, "PATH": home, "KUBEBUILDER_ASSETS": "", "HOME": home, "XDG_CACHE_HOME": home, "TMPDIR": temp,
		"KUBECONFIG": filepath.Join(home, "users"), "USE_EXISTING_CLUSTER": "true",
	} {
		t.Setenv(name, value)
	}
	var said strings.Builder
	cluster, err := Start(t.Context(), Options{Progress: &said})
	if err != nil {
		t.Fatal(err)
	}
	if path := cluster.env.ControlPlane.APIServer.Path; !strings.HasPrefix(path, home) || !strings.Contains(said.String(), "Fetching kube-apiserver and etcd") {
		t.Errorf("it runs %s, and said %q", path, said.String())
	}
	if err := cluster.Stop(); err != nil {
		t.Error(err)
	}
	left, _ := os.ReadDir(temp)
	if _, err := os.Stat(os.Getenv("KUBECONFIG")); len(left) > 0 || err == nil {
		t.Errorf("it left %v, or wrote the user's kubeconfig", left)
	}

	t.Setenv("KUBEBUILDER_ASSETS", temp)
	if _, err := Start(t.Context(), Options{}); err == nil || !strings.Contains(err.Error(), "without kube-apiserver") {
		t.Errorf("with an empty KUBEBUILDER_ASSETS: %v", err)
	}
}
