package sandbox

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"

	"sigs.k8s.io/controller-runtime/pkg/envtest"
)

// kubernetesVersion is the release that envtest downloads. conda-forge gives its latest.
const kubernetesVersion = "1.34.0"

// provide tells env where kube-apiserver and etcd are, and says what it has to fetch.
func provide(ctx context.Context, env *envtest.Environment, progress io.Writer) error {
	if dir := os.Getenv("KUBEBUILDER_ASSETS"); dir != "" {
		for _, program := range []string{"kube-apiserver", "etcd"} {
			if _, err := os.Stat(filepath.Join(dir, program)); err != nil {
				return fmt.Errorf("KUBEBUILDER_ASSETS names a folder without %s: %w", program, err)
			}
		}
		env.BinaryAssetsDirectory = dir
		return nil
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return err
	}
	cache = filepath.Join(cache, "kelpie-sandbox")

	if _, err := exec.LookPath("micromamba"); err != nil {
		env.DownloadBinaryAssets, env.DownloadBinaryAssetsVersion = true, kubernetesVersion
		env.DownloadBinaryAssetsIndexURL = os.Getenv("ENVTEST_INDEX") // empty means envtest's own
		env.BinaryAssetsDirectory = filepath.Join(cache, "envtest")
		if have, _ := filepath.Glob(filepath.Join(env.BinaryAssetsDirectory, kubernetesVersion+"-*", "etcd")); have == nil {
			fmt.Fprintf(progress, "Fetching kube-apiserver and etcd %s from envtest's releases into %s; this happens once.\n", kubernetesVersion, env.BinaryAssetsDirectory)
		}
		return nil
	}

	prefix := filepath.Join(cache, "conda")
	env.BinaryAssetsDirectory = filepath.Join(prefix, "bin")
	complete := filepath.Join(prefix, "complete") // an interrupted install leaves some programs behind
	if _, err := os.Stat(complete); err == nil {
		return nil
	}
	fmt.Fprintf(progress, "Fetching kubernetes-server and etcd from conda-forge into %s; this happens once.\n", prefix)
	if err := os.RemoveAll(prefix); err != nil {
		return err
	}
	install := exec.CommandContext(ctx, "micromamba", "create", "--yes", "--quiet", "--prefix", prefix, "--channel", "conda-forge", "kubernetes-server", "etcd")
	if output, err := install.CombinedOutput(); err != nil {
		return fmt.Errorf("micromamba: %w: %s", err, output)
	}
	return os.WriteFile(complete, nil, 0o600)
}
